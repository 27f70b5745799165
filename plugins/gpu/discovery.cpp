#include "plugins/gpu/discovery.h"

#include <CL/cl_ext.h>

#include <cstdlib>
#include <functional>
#include <mutex>

#include "models/files.h"
#include "plugins/gpu/custom/oclgrind.h"
#include "plugins/gpu/selection.h"

namespace plumb::gpu {
namespace {

// The loader and PoCL read only the environment, and only once. The user's own settings win.
void configure_drivers(int threads) {
  const auto vendors = path_of_this_binary().parent_path() / "opencl-vendors";
  setenv("OPENCL_VENDOR_PATH", vendors.c_str(), 0);
  if (threads > 0) setenv("POCL_CPU_MAX_CU_COUNT", std::to_string(threads).c_str(), 0);
}

// A driver that fails here simply has nothing to offer; selection then says what is missing.
template <class Id, class List>
std::vector<Id> listed(List list) {
  cl_uint count = 0;
  if (list(0, nullptr, &count) != CL_SUCCESS) return {};
  std::vector<Id> ids(count);
  if (count > 0 && list(count, ids.data(), nullptr) != CL_SUCCESS) return {};
  return ids;
}

Candidate describe(cl_platform_id platform, cl_device_id device) {
  // A simulator such as Oclgrind claims every type at once.
  const auto type = device_info<cl_device_type>(device, CL_DEVICE_TYPE);
  return {info_text(clGetPlatformInfo, platform, CL_PLATFORM_NAME),
          info_text(clGetPlatformInfo, platform, CL_PLATFORM_VENDOR),
          info_text(clGetDeviceInfo, device, CL_DEVICE_NAME),
          device_info<cl_uint>(device, CL_DEVICE_VENDOR_ID),
          (type & CL_DEVICE_TYPE_GPU) != 0 && (type & CL_DEVICE_TYPE_CPU) == 0};
}

// PoCL can drive an NVIDIA card too, but takes no inline PTX.
bool has_tensor_cores(cl_device_id device, const Candidate& candidate) {
  return candidate.platform == "NVIDIA CUDA" &&
         device_info<cl_uint>(device, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV) >= 8;
}

}  // namespace

FoundDevice find_device(const sdk::OpenOptions& options) {
  configure_drivers(options.threads);
  std::vector<cl_device_id> ids;
  std::vector<Candidate> candidates;
  for (cl_platform_id platform : listed<cl_platform_id>(clGetPlatformIDs)) {
    const auto list = std::bind_front(clGetDeviceIDs, platform, CL_DEVICE_TYPE_ALL);
    for (cl_device_id device : listed<cl_device_id>(list)) {
      ids.push_back(device);
      candidates.push_back(describe(platform, device));
    }
  }
  // The program `oclgrind` puts its simulator in the place of every driver.
  const bool simulated = candidates.size() == 1 && candidates[0].platform == "Oclgrind";
  const std::vector<std::size_t> chosen =
      simulated ? std::vector<std::size_t>{0}
                : select_devices(candidates, find_device_nodes("/dev"),
                                 options.property("OPENCL_PLATFORM"));
  options.expect_instances(chosen.size());
  const std::size_t index = chosen[options.instance];
  if (candidates[index].platform == "Oclgrind") custom::listen_to_oclgrind();
  return {ids[index],
          one_line(candidates[index].name),
          candidates[index].platform,
          info_text(clGetDeviceInfo, ids[index], CL_DRIVER_VERSION),
          !candidates[index].real_gpu,
          chosen.size(),
          static_cast<int>(device_info<cl_uint>(ids[index], CL_DEVICE_MAX_COMPUTE_UNITS)),
          has_tensor_cores(ids[index], candidates[index])};
}

SharedContext shared_context(cl_device_id device) {
  static std::mutex mutex;
  static std::map<cl_device_id, SharedContext::weak_type> contexts;
  const std::scoped_lock lock(mutex);
  SharedContext context = contexts[device].lock();
  if (context) return context;
  context =
      create<Context>("clCreateContext", clCreateContext, nullptr, 1, &device, nullptr, nullptr);
  contexts[device] = context;
  return context;
}

}  // namespace plumb::gpu
