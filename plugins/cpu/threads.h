#pragma once

#include <omp.h>

#include <cstdint>

namespace plumb::cpu {

// Calls run(first, end) in each thread for its share of `count` items. `work` is about the number
// of elements that all of them touch: threads do not pay for a few. `run` must not throw.
template <class Run>
void share_out(std::int64_t count, std::int64_t work, Run run) {
  constexpr std::int64_t least_for_threads = 16384;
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
