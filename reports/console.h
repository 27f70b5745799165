#pragma once

// A run as a person reads it.

#include <chrono>
#include <ostream>

#include "reports/report.h"

namespace plumb {

// "Tesla, driver 580.1", with a warning if it is emulated.
std::string describe(const DeviceRecord& device);

// A bar that redraws itself on a terminal, and plain lines in a log.
class ProgressDisplay {
 public:
  ProgressDisplay(std::ostream& out, bool terminal, std::size_t total);

  void add(const CaseResult& result);
  void finish();

 private:
  std::ostream& out_;
  bool terminal_;
  std::int64_t total_;
  Totals totals_;
  std::chrono::steady_clock::time_point last_drawn_;
};

// The smallest failures in full, then a table by operator.
void print_summary(std::ostream& out, const Report& report);

}  // namespace plumb
