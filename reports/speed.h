#pragma once

// The times of a benchmark, for people.

#include <iosfwd>

#include "reports/report.h"

namespace plumb {

// All zero for a case that was not timed.
Speed speed_of(const StoredCase& stored);

// "12.3 us"
std::string written_time(double seconds);

// A row for each operator, and then the slowest cases.
void print_speeds(std::ostream& out, const Report& report, const CaseStream& cases);

}  // namespace plumb
