#pragma once

#include <deque>

#include "conformance/runner/canary.h"
#include "conformance/runner/runner.h"

namespace plumb {

// Finds out whether a case broke because an earlier one had damaged the device's process. Only
// proof of that moves the blame: a case that breaks now and then stays a failure.
class Inquest {
 public:
  using Run = std::function<CaseResult(const CaseRef&)>;

  explicit Inquest(WorkerPool& workers) : workers_(workers) {}

  // Runs a case. From the first proof on, the workers check every case for damage.
  CaseResult watch(const CaseRef& ref, const Run& run);

  // The cases that had passed, and then proved to do damage. Only once no case is running.
  [[nodiscard]] const std::vector<Failure>& culprits() const { return culprits_; }

 private:
  using Clock = std::chrono::steady_clock;

  CaseResult run_and_remember(const CaseRef& ref, const Run& run);
  bool breaks_again(const CaseRef& ref, const Run& run);
  void examine(const std::deque<CaseRef>& suspects, const Run& run);

  WorkerPool& workers_;
  Canary canary_;
  std::mutex mutex_;  // No case starts while the suspects are examined.
  std::deque<CaseRef> recent_;
  std::vector<Failure> culprits_;
  bool proven_ = false;
  int examinations_ = 0;
  Clock::time_point started_ = Clock::now();
  Clock::duration spent_{};
};

}  // namespace plumb
