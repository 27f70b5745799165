#pragma once

#include <chrono>

#include "plugins/host/device.h"
#include "reports/report.h"

namespace plumb {

// Times one model inside the worker. It is made just before the model is compiled.
class Stopwatch {
 public:
  explicit Stopwatch(double least_seconds) : least_seconds_(least_seconds) {}

  void note_first_result();
  RunLog run(Executable& executable, std::span<const Tensor> inputs,
             const OutputAllocator& allocate);

  [[nodiscard]] bool wants_more() const;
  [[nodiscard]] Timing timing() const;

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  double least_seconds_;
  double first_seconds_ = 0;
  double total_seconds_ = 0;
  std::vector<double> seconds_;
  std::vector<double> device_seconds_;
};

}  // namespace plumb
