#pragma once

// Changes cases as they stream past.

#include "reports/report.h"

namespace plumb {

void visit_amended(const StoredCase& stored, const std::function<void(CaseResult&)>& amend,
                   const VisitStored& visit);

// The same cases, with each failure passed through `amend`.
CaseStream with_failures_amended(CaseStream cases, std::function<void(CaseResult&)> amend);

}  // namespace plumb
