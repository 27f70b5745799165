#pragma once

#include <deque>

#include "conformance/runner/runner.h"

namespace plumb {

// Finds out whether a case broke because an earlier one had damaged the device's process. Only
// proof of that moves the blame: a case that breaks now and then stays a failure.
class Inquest {
 public:
  using Run = std::function<CaseResult(const CaseRef&)>;
  using Revise = std::function<void(const CaseRef&, const CaseResult&)>;

  // Held from a case's start until its result is recorded. None overlaps an examination.
  class Turn {
   public:
    Turn(Inquest& inquest, const CaseRef& ref);
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn() { end(); }

    // For a case that broke. Revises the culprits first, so that no stop leaves a run green.
    void explain(const CaseResult& broken, const Run& run, const Revise& revise);

   private:
    void end();

    Inquest& inquest_;
    const CaseRef& ref_;
    bool running_ = true;
    int culprits_before_;
  };

  explicit Inquest(WorkerPool& workers) : workers_(workers) {}

  [[nodiscard]] bool found_damage() const { return culprits_ > 0; }

 private:
  using Clock = std::chrono::steady_clock;

  bool breaks_only_after_others(const CaseRef& ref, const Run& run);
  void examine(bool blames_breaks, const Run& run, const Revise& revise);

  WorkerPool& workers_;
  std::mutex mutex_;
  std::condition_variable changed_;
  int running_ = 0;
  int examiners_ = 0;  // At work, or waiting for the running cases.
  std::deque<CaseRef> suspects_;
  int culprits_ = 0;
  int vain_examinations_ = 0;
  Clock::time_point started_ = Clock::now();
  Clock::duration vain_tries_{};
};

}  // namespace plumb
