#pragma once

#include "conformance/judge/judge.h"
#include "conformance/runner/protocol.h"
#include "conformance/runner/shared_weights.h"

namespace plumb {

// Lays a case out in a worker's memory, with outputs poisoned and every tensor between guard
// zones, and afterwards finds what the device did to it.
class Staging {
 public:
  // See Job::timed_seconds. Weights that are `shared` already stay where they are.
  Staging(const Case& test, std::span<const reference::Evaluation> truth, double timed_seconds,
          const SharedWeights* shared);

  [[nodiscard]] const Job& job() const { return job_; }

  void fill(std::byte* memory) const;

  // Throws on a reply that does not answer the job. Large tensors are gone from `memory` after it.
  [[nodiscard]] std::vector<Observation> inspect(std::byte* memory, const JobReply& reply) const;

 private:
  struct Fence {
    std::string name;
    Placed place;
    std::size_t run;
    std::byte guard;
    Tensor contents;  // Without a type for an output.
  };

  Placed fence(std::string name, ElementType type, const Shape& shape, std::size_t run,
               Tensor contents);

  Job job_;
  std::size_t data_sets_;
  std::vector<Fence> fences_;
};

}  // namespace plumb
