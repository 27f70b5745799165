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
  std::vector<std::string> instances;  // Numbers of the device to spread over, or "all".
  Worker::Seconds shrink_budget{20};   // For all failures together.
  double timed_seconds = 0;            // See Bench.
  DeviceSettings against;
};

inline constexpr std::string_view not_alone_note =
    "does not fail alone: it depends on earlier cases, or is a race";

struct Failure {
  CaseRef ref;
  CaseResult result;
};

struct RunOutcome {
  CaseList::Extent extent;
  std::string stopped;     // Why some cases never ran.
  std::string unreadable;  // The first complaint about a file.
};

// Runs cases on one device. Threads of this process build and judge them; the device itself only
// ever runs in worker processes.
class Runner {
 public:
  // No two calls of these overlap. What one of them throws ends the run, and is thrown on.
  struct Observer {
    // In the order of the list. True if the case needs no run.
    std::function<bool(const CaseRef&)> skips;

    // In the order in which results come.
    std::function<void(const CaseRef&, CaseResult, Worker::Seconds)> finished;

    // For a finished case that has proved to damage the device's process, or to suffer from that.
    std::function<void(const CaseRef&, CaseResult)> revised;
  };

  // Opens the device, or throws DeviceUnavailable.
  explicit Runner(RunOptions options);

  [[nodiscard]] DeviceRecord device() const;

  // The device that a benchmark compares with, in words. Empty without one.
  [[nodiscard]] std::string against() const;
  [[nodiscard]] const RunOptions& options() const { return options_; }

  // Holds a few thousand cases at a time, however long the list is.
  RunOutcome run(const CaseList& cases, const Observer& observer);

  // Throws FileError and DeviceUnavailable.
  CaseResult run_one(const CaseRef& ref, std::size_t thread = 0);

  // A result if the device crashes or hangs as it closes.
  std::optional<CaseResult> close_device();

  // In fresh processes, from the first on, for as long as a small budget of time lasts.
  void rerun_alone(std::span<Failure> failures) const;

 private:
  struct Instance {
    std::string name;  // Empty unless the run is spread.
    std::unique_ptr<WorkerPool> workers;
  };

  void open_instances();
  [[nodiscard]] std::unique_ptr<WorkerPool> open(const std::string& instance, int workers) const;

  RunOptions options_;
  std::vector<Instance> instances_;
  std::unique_ptr<WorkerPool> against_;
};

DeviceRecord device_record(const std::string& name, Properties description);

}  // namespace plumb
