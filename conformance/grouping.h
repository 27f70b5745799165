#pragma once

// From a run's failures to the few faults behind them.

#include <tuple>

#include "conformance/runner/runner.h"

namespace plumb {

// The smallest failures of each operator, type and kind, however many there are in all.
class FailureSample {
 public:
  void offer(const CaseRef& ref, const CaseResult& result);
  void withdraw(std::int64_t position);

  // The smallest first. It does not depend on the order in which they were offered.
  [[nodiscard]] std::vector<Failure> take();

 private:
  using Kind = std::tuple<std::string, std::string, Status, std::string, bool>;

  std::map<Kind, std::vector<Failure>> by_kind_;  // Each the smallest first.
  std::size_t held_ = 0;
  std::size_t most_of_a_kind_ = 64;
};

struct Grouping {
  // The caller sets the counts.
  std::vector<FailureGroup> groups;

  // Is asked about every failure of the run, sampled or not, and more than once. Answers with a
  // place in `groups` that counts from 1, or with 0 for none.
  std::function<int(const CaseResult&)> group_of;
};

// A finished run, whose device has closed.
struct Inquiry {
  CaseStream cases;
  std::span<const Failure> sample;  // Knows how to load the cases that their ids do not spell out.
  RunOptions options;
  std::function<std::string(const CaseResult&)> replay;
  std::filesystem::path reproducers;  // Empty for none.
};

Grouping group_failures(const Inquiry& inquiry);

}  // namespace plumb
