#pragma once

// OpenCL 1.2's C interface with owners for its handles. Khronos's C++ header would add seconds to
// the build of every file here.

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <memory>
#include <string>
#include <type_traits>

#include "models/error.h"

namespace plumb::gpu {

inline void check(cl_int status, std::string_view call) {
  if (status != CL_SUCCESS) fail("{} failed with OpenCL error {}", call, status);
}

template <auto release>
struct Releaser {
  void operator()(auto* handle) const { release(handle); }
};

template <class Handle, auto release>
using Owner = std::unique_ptr<std::remove_pointer_t<Handle>, Releaser<release>>;

using Context = Owner<cl_context, clReleaseContext>;
using Queue = Owner<cl_command_queue, clReleaseCommandQueue>;
using Memory = Owner<cl_mem, clReleaseMemObject>;
using Program = Owner<cl_program, clReleaseProgram>;
using Event = Owner<cl_event, clReleaseEvent>;
using Kernel = Owner<cl_kernel, clReleaseKernel>;

// For the functions that return a handle, and put their status in a last argument.
template <class Owned, class Function, class... Arguments>
Owned create(std::string_view call, Function function, Arguments... arguments) {
  cl_int status = CL_SUCCESS;
  Owned handle(function(arguments..., &status));
  check(status, call);
  return handle;
}

inline Memory create_buffer(cl_context context, std::size_t bytes,
                            cl_mem_flags flags = CL_MEM_READ_WRITE) {
  return create<Memory>("clCreateBuffer", clCreateBuffer, context, flags, bytes, nullptr);
}

// For the clGet...Info functions.
template <class Function, class... Arguments>
std::string info_text(Function function, Arguments... arguments) {
  std::size_t size = 0;
  check(function(arguments..., 0, nullptr, &size), "a query");
  std::string value(size, '\0');
  check(function(arguments..., size, value.data(), nullptr), "a query");
  return value.substr(0, value.find('\0'));
}

template <class T>
T device_info(cl_device_id device, cl_device_info name) {
  T value{};
  check(clGetDeviceInfo(device, name, sizeof(value), &value, nullptr), "clGetDeviceInfo");
  return value;
}

}  // namespace plumb::gpu
