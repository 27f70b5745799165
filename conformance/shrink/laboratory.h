#pragma once

#include "conformance/runner/runner.h"
#include "conformance/shrink/shrinker.h"

namespace plumb {

// Shrinks failures on the device of a run, from any number of threads, until its time is spent.
class Laboratory {
 public:
  explicit Laboratory(RunOptions options);

  [[nodiscard]] bool out_of_time() const;

  // Both give nothing if the time is spent, or the device does not open.
  std::optional<Shrunk> shrink(const CaseResult& failure);
  std::optional<CaseResult> without(const CaseResult& failure, const Traits& traits);

  Validity vet(const std::string& id);

 private:
  using Clock = std::chrono::steady_clock;

  // How the trials of one search are run.
  struct Conditions {
    Worker::Seconds wait;
    bool fresh = false;  // Each in a process of its own.
  };

  Shrinker shrinker_for(const CaseResult& failure, const Conditions& conditions,
                        Clock::time_point start);
  CaseResult run(const std::string& id, const CaseResult& original, const Conditions& conditions);
  [[nodiscard]] std::unique_ptr<WorkerPool> open(const std::string& device,
                                                 Worker::Seconds wait) const;
  WorkerPool& pool(const std::string& device, Worker::Seconds wait);

  RunOptions options_;
  Clock::time_point started_ = Clock::now();
  std::mutex mutex_;
  // By device and wait. Those that vet have no device.
  std::map<std::pair<std::string, Worker::Seconds>, std::unique_ptr<WorkerPool>> pools_;
};

}  // namespace plumb
