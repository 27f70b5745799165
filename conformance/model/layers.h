#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>

#include "conformance/model/walk.h"
#include "conformance/runner/shared_weights.h"
#include "conformance/runner/trial.h"

namespace plumb {

// A model's nodes as cases. Threads ask for them nearly in order, so one walk serves them all.
class Layers {
 public:
  explicit Layers(Case model);

  [[nodiscard]] const Case& whole() const { return whole_; }

  Case at(std::size_t index);

  // Large nodes take turns, so that memory does not grow with the number of threads.
  CaseResult judge_node(const Trial& trial, CaseRef ref, std::size_t index);

  // Waits for the nodes that other threads are still judging.
  CaseResult judge_model(const Trial& trial);

 private:
  class Turn;

  Case find(std::size_t index);
  [[nodiscard]] Trial sharing_weights(Trial trial) const;

  Case whole_;
  SharedWeights weights_;
  std::mutex mutex_;
  std::condition_variable turn_ended_;
  std::atomic<int> turns_ = 0;
  std::multiset<std::size_t> waiting_;
  std::int64_t elements_in_use_ = 0;
  std::optional<Walk> walk_;
  std::map<std::size_t, Case> kept_;
  std::set<std::size_t> failed_;  // The first few, which stay for their reruns and reproducers.
};

}  // namespace plumb
