#pragma once

// A run as a person reads it.

#include <atomic>
#include <chrono>
#include <ostream>

#include "reports/diff.h"

namespace plumb {

// A bar that redraws itself on a terminal, and plain lines in a log.
class ProgressDisplay {
 public:
  ProgressDisplay(std::ostream& out, bool terminal);

  // From any thread. The cases are counted while the first ones run.
  void set_total(std::int64_t total) { total_ = total; }

  void add(const CaseResult& result);
  void add_earlier(const StoredCase& stored);
  void finish();

 private:
  std::ostream& out_;
  bool terminal_;
  std::atomic<std::int64_t> total_ = 0;
  std::int64_t done_ = 0;
  std::int64_t failing_ = 0;
  std::chrono::steady_clock::time_point last_drawn_;
};

// The smallest case of each failure group in full, then a table by operator.
void print_summary(std::ostream& out, const Report& report, bool colour = false);

// Each kind of change with its operators, and last a line with the verdict.
void print_diff(std::ostream& out, const Diff& diff, bool colour = false);

}  // namespace plumb
