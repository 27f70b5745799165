#pragma once

#include <sys/types.h>

#include "conformance/runner/channel.h"
#include "conformance/runner/protocol.h"
#include "models/error.h"
#include "reports/report.h"

namespace plumb {

// The worker crashed, hung or was interrupted. It is of no further use.
struct WorkerLost : Error {
  WorkerLost(Status how, const std::string& reason) : Error(reason), status(how) {}

  Status status;
};

// The device cannot be opened, so no further case can run.
struct DeviceUnavailable : Error {
  using Error::Error;
};

// The harness's handle on a process that holds one open device.
class Worker {
 public:
  using Seconds = std::chrono::duration<double>;

  // Throws DeviceUnavailable.
  Worker(const DeviceSettings& settings, Seconds timeout);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  [[nodiscard]] const Properties& description() const { return description_; }

  void set_spinning(bool spins) { channel_.spins = spins; }

  // Valid until the next call.
  std::byte* memory(std::size_t size);

  // Throws WorkerLost.
  JobReply perform(Job job);

  // In two steps, so that several workers can close at once. The second throws WorkerLost.
  void ask_to_close();
  void await_close();

  // The device has leaked too much, or left the process unfit in another way.
  [[nodiscard]] bool is_spent() const { return spent_; }

  // How far the last job got.
  [[nodiscard]] Stage stage() const;

 private:
  using SocketPair = std::pair<Descriptor, Descriptor>;

  Worker(const DeviceSettings& settings, Seconds timeout, SocketPair sockets);
  std::string exchange(std::string message, Seconds timeout);
  [[nodiscard]] bool has_ended() const;
  [[nodiscard]] bool wait_for_end(Seconds timeout) const;
  int end();

  Seconds timeout_;
  SharedMemory memory_;
  Channel channel_;
  pid_t process_ = 0;  // Of its keeper.
  bool spent_ = false;
  Properties description_;
};

}  // namespace plumb
