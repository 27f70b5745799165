#include "conformance/runner/stopwatch.h"

#include <algorithm>

namespace plumb {
namespace {

using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

double median(std::vector<double> values) {
  if (values.empty()) return 0;
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

}  // namespace

void Stopwatch::note_first_result() { first_seconds_ = seconds_since(start_); }

RunLog Stopwatch::run(Executable& executable, std::span<const Tensor> inputs,
                      const OutputAllocator& allocate) {
  const auto start = Clock::now();
  RunLog log = executable.run(inputs, allocate, /*guard_bytes=*/0);
  total_seconds_ += seconds_.emplace_back(seconds_since(start));
  if (log.seconds) device_seconds_.push_back(*log.seconds);
  return log;
}

// A median needs a few runs, unless they are so long that noise hardly matters.
bool Stopwatch::wants_more() const {
  constexpr std::size_t least_runs = 5;
  constexpr double long_seconds = 1;
  return total_seconds_ < least_seconds_ ||
         (seconds_.size() < least_runs && total_seconds_ < long_seconds);
}

Timing Stopwatch::timing() const {
  if (seconds_.empty()) return {};
  return {.runs = std::ssize(seconds_),
          .seconds = median(seconds_),
          .fastest = std::ranges::min(seconds_),
          .device_seconds = median(device_seconds_),
          .first_seconds = first_seconds_};
}

}  // namespace plumb
