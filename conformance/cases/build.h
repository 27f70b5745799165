#pragma once

#include "conformance/cases/case.h"
#include "conformance/cases/spec.h"

namespace plumb {

// The same id and seed give the same bytes on every machine. The outputs are left undeclared.
Case build_case(const CaseSpec& spec, std::uint64_t seed);

}  // namespace plumb
