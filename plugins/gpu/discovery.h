#pragma once

#include "plugins/gpu/opencl.h"
#include "plugins/sdk/device.h"

namespace plumb::gpu {

struct FoundDevice {
  cl_device_id id;
  std::string name;
  std::string platform;
  std::string driver;
  bool emulated;
  std::size_t instances;
  int compute_units;
  bool has_tensor_cores;  // Those of kernels/tensor/instructions.cl.

  [[nodiscard]] bool is_oclgrind() const { return platform == "Oclgrind"; }
};

// Asks the ICD loader for its devices, and picks the one that the options mean.
FoundDevice find_device(const sdk::OpenOptions& options);

// One for all who open the device in this process: a GPU takes a third of a second to make one.
using SharedContext = std::shared_ptr<Context::element_type>;
SharedContext shared_context(cl_device_id device);

}  // namespace plumb::gpu
