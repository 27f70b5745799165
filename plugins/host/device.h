#pragma once

#include <memory>
#include <optional>

#include "models/onnx_io.h"
#include "plugins/common/marshal.h"
#include "plugins/common/settings.h"

namespace plumb {

// What a device tells of one run.
struct RunLog {
  std::vector<std::string> kernels;
  std::vector<std::string> faults;  // Stray accesses that only the device itself can see.
  std::optional<double> seconds;    // Of its kernels, if it was opened with PROFILING=true.
};

class Executable {
 public:
  virtual ~Executable() = default;

  // With guard bytes, see plumb_run_arguments.
  virtual RunLog run(std::span<const Tensor> inputs, const OutputAllocator& allocate,
                     std::size_t guard_bytes) = 0;
};

// An open device. Its calls throw Error with the device's own message.
class Device {
 public:
  virtual ~Device() = default;

  [[nodiscard]] virtual Properties describe() const = 0;
  [[nodiscard]] virtual std::vector<Declined> query(const EncodedModel& model) const = 0;

  // The executable keeps alive all that it needs.
  [[nodiscard]] virtual std::shared_ptr<Executable> compile(const EncodedModel& model) const = 0;
};

}  // namespace plumb
