#pragma once

#include "conformance/runner/pool.h"
#include "conformance/selection.h"

namespace plumb {

struct RunOptions {
  DeviceSettings device;
  const reference::Profile* profile = reference::profiles().data();
  std::uint64_t seed = 0;
  int jobs = core_count();
  Worker::Seconds timeout{60};
};

// Of the extra result that a run gets when its device does not close properly.
inline constexpr std::string_view closing_id = "(close)";

struct RunOutcome {
  std::vector<CaseResult> results;  // In the order of the cases, without those that never ran.
  std::string stopped;              // Why some never ran.
  std::string unreadable;           // The first complaint about a file.
};

// Runs cases on one device. Threads of this process build and judge them; the device itself only
// ever runs in worker processes.
class Runner {
 public:
  // Opens the device, or throws DeviceUnavailable.
  explicit Runner(RunOptions options);

  [[nodiscard]] DeviceRecord device() const;

  // `finished` is called for one result at a time, in the order in which they come.
  RunOutcome run(std::span<const CaseRef> cases,
                 const std::function<void(const CaseResult&)>& finished);

 private:
  std::optional<CaseResult> close_device();
  void rerun_failures(std::span<const CaseRef> cases, std::span<std::optional<CaseResult>> results);

  RunOptions options_;
  WorkerPool workers_;
};

DeviceRecord device_record(const std::string& name, Properties description);

}  // namespace plumb
