#pragma once

// What the console, Markdown and JUnit say alike.

#include "reports/diff.h"

namespace plumb {

// "1 case", "2 cases".
std::string counted(std::int64_t count, std::string_view noun);

// "Tesla, driver 580.1", with a warning if it is emulated.
std::string describe(const DeviceRecord& device);

// An operator's row in a table. Models of more than one operator share a row.
std::string row_label(std::string_view op);

// All that is known of a failure but its id and its replay command, a line each.
std::vector<std::string> details_of(const CaseResult& result);

// Unexpected passes, and entries of --expect that expect in vain, a line each.
std::vector<std::string> stale_expectations(const Report& report);

// The operators with the most changes first, no more than `most`.
std::vector<std::pair<std::string, const Diff::OfOperator*>> most_changed(const Diff::OfKind& kind,
                                                                          std::size_t most);

}  // namespace plumb
