#pragma once

#include <mutex>
#include <vector>

#include "plugins/gpu/opencl.h"

namespace plumb::gpu {

// Adds up how long commands took on the device, by their events.
class Stopwatch {
 public:
  explicit Stopwatch(bool on) : on_(on) {}

  [[nodiscard]] bool is_on() const { return on_; }

  // Takes a clEnqueue... function and its arguments before the events.
  template <class Function, class... Arguments>
  cl_int enqueue(Function function, Arguments... arguments) {
    cl_event event = nullptr;
    const cl_int status = function(arguments..., 0, nullptr, on_ ? &event : nullptr);
    if (event != nullptr) events_.emplace_back(event);
    return status;
  }

  // The seconds of the commands that `work` queues and waits for.
  double time(const auto& work) {
    const std::scoped_lock lock(mutex_);
    events_.clear();
    work();
    cl_ulong nanoseconds = 0;
    for (const Event& event : events_) {
      nanoseconds +=
          time_of(event, CL_PROFILING_COMMAND_END) - time_of(event, CL_PROFILING_COMMAND_START);
    }
    return 1e-9 * static_cast<double>(nanoseconds);
  }

 private:
  static cl_ulong time_of(const Event& event, cl_profiling_info moment) {
    cl_ulong time = 0;
    check(clGetEventProfilingInfo(event.get(), moment, sizeof(time), &time, nullptr),
          "clGetEventProfilingInfo");
    return time;
  }

  bool on_;
  std::mutex mutex_;
  std::vector<Event> events_;
};

}  // namespace plumb::gpu
