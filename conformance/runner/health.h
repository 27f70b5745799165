#pragma once

#include "conformance/runner/channel.h"
#include "conformance/runner/checked_heap/checked_heap.h"
#include "conformance/runner/protocol.h"

namespace plumb {

// Notices when a job leaves the worker's process in a state that would harm the cases to come.
// The state in which the device was opened is the measure.
class Health {
 public:
  Health();

  // Marks the reply as the worker's last if so. Damage to a checked heap and a changed
  // floating-point mode also fail the case.
  void review(JobReply& reply) const;

  // Null if there is none, or the heap is not checked.
  [[nodiscard]] const char* heap_damage() const {
    return review_heap_ == nullptr ? nullptr : review_heap_();
  }

 private:
  [[nodiscard]] std::string growth() const;
  [[nodiscard]] std::int64_t private_bytes() const;
  [[nodiscard]] std::int64_t threads() const;

  Descriptor memory_file_;
  Descriptor thread_folder_;
  std::uint64_t float_mode_;
  std::int64_t most_bytes_;
  std::int64_t most_threads_;
  int most_descriptors_;
  decltype(&plumb_review_heap) review_heap_;
};

}  // namespace plumb
