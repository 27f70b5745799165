#pragma once

#include "conformance/runner/runner.h"
#include "conformance/shrink/shrinker.h"

namespace plumb {

// Shrinks failures on the device of a run, from any number of threads, until its time is spent.
class Laboratory {
 public:
  explicit Laboratory(RunOptions options);

  [[nodiscard]] bool out_of_time() const;

  // Nothing if the device does not open, or there is no time to wait for its hangs.
  std::optional<Shrunk> shrink(const CaseResult& failure);

  Validity vet(const std::string& id);

 private:
  using Clock = std::chrono::steady_clock;

  CaseResult run(const std::string& id, const std::string& instance);
  WorkerPool& pool(const std::string& device);

  RunOptions options_;
  Clock::time_point started_ = Clock::now();
  std::mutex mutex_;
  std::map<std::string, std::unique_ptr<WorkerPool>> pools_;  // Those that vet have no device.
};

}  // namespace plumb
