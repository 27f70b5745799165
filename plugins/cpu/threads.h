#pragma once

#include <omp.h>

#include <algorithm>
#include <cstdint>

namespace plumb::cpu {

// Work is about the number of elements that are touched. Waking a thread costs as much as this.
inline constexpr std::int64_t least_for_threads = 32768;

// While it lives, OpenMP and the primitives that oneDNN makes use one thread, if the work is
// slight.
class ThreadsFor {
 public:
  explicit ThreadsFor(std::int64_t work)
      : before_(work < least_for_threads ? omp_get_max_threads() : 1) {
    if (before_ > 1) omp_set_num_threads(1);
  }
  ThreadsFor(const ThreadsFor&) = delete;
  ThreadsFor& operator=(const ThreadsFor&) = delete;
  ~ThreadsFor() {
    if (before_ > 1) omp_set_num_threads(before_);
  }

 private:
  int before_;
};

// The work of products that read and write so many elements.
inline std::int64_t work_of_products(double products, std::int64_t elements) {
  return static_cast<std::int64_t>(std::min(products / 32, 0x1p40)) + elements / 4;
}

// Calls run(first, end) in each thread for its share of `count` items. `run` must not throw.
template <class Run>
void share_out(std::int64_t count, std::int64_t work, Run run) {
  if (count < 2 || work < least_for_threads || omp_get_max_threads() == 1) return run(0, count);
#pragma omp parallel
  {
    const std::int64_t threads = omp_get_num_threads();
    const std::int64_t thread = omp_get_thread_num();
    const std::int64_t first = count * thread / threads;
    const std::int64_t end = count * (thread + 1) / threads;
    if (first < end) run(first, end);
  }
}

}  // namespace plumb::cpu
