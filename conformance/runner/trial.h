#pragma once

#include "conformance/judge/judge.h"
#include "conformance/runner/pool.h"
#include "conformance/selection.h"

namespace plumb {

class SharedWeights;

// What makes a run a benchmark.
struct Bench {
  double seconds = 0;  // For each case. 0 times nothing.
  WorkerPool* against = nullptr;
};

// One case from start to end: build, reference, device, verdict.
struct Trial {
  WorkerPool& workers;
  const reference::Profile& profile;
  std::uint64_t seed;
  std::vector<std::vector<Tensor>>* outputs = nullptr;  // If set, gets those of each run.
  Bench bench;
  const SharedWeights* weights = nullptr;
  std::filesystem::path file;  // The user's model, if the case is a part of one.

  // Throws only what concerns more than the case: FileError and DeviceUnavailable.
  [[nodiscard]] CaseResult run(const CaseRef& ref) const;

  // Runs the case on the device, and lets `decide` judge the runs unless it declined or broke.
  // In a benchmark, a pass also gets its speed.
  using Decide = std::function<void(std::span<const Observation>, CaseResult&)>;
  void examine(const Case& test, std::span<const reference::Evaluation> truth, const Decide& decide,
               CaseResult& result) const;

  // A case of the extension or api suite.
  [[nodiscard]] CaseResult run_check(const std::string& id, const std::string& op) const;
};

}  // namespace plumb
