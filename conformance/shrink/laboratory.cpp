#include "conformance/shrink/laboratory.h"

#include "conformance/runner/interrupt.h"
#include "conformance/runner/trial.h"
#include "conformance/shrink/symptom.h"

namespace plumb {
namespace {

// One stubborn failure must leave time for the others.
constexpr Worker::Seconds longest_search{10};

// An edit can make a loop endless.
constexpr Worker::Seconds longest_vetting{2};

}  // namespace

Laboratory::Laboratory(RunOptions options) : options_(std::move(options)) {}

bool Laboratory::out_of_time() const {
  return interruption() != 0 || Clock::now() - started_ >= options_.shrink_budget;
}

std::optional<Shrunk> Laboratory::shrink(const CaseResult& failure) try {
  // A shorter wait than the user's would take a slow case for a hang.
  if (failure.status == Status::timed_out && 4 * options_.timeout > longest_search) {
    return std::nullopt;
  }
  const auto start = Clock::now();
  const Shrinker shrinker{
      .vet = [&](const std::string& id) { return vet(id); },
      .run = [&](const std::string& id) { return run(id, failure.instance); },
      .out_of_time = [&] { return out_of_time() || Clock::now() - start > longest_search; },
      .seed = options_.seed};
  const CaseResult again = shrinker.run(failure.id);
  if (!is_failure(again.status) || !Symptom::of(failure).persists_in(Symptom::of(again))) {
    return Shrunk{.result = failure, .recurred = is_failure(again.status)};
  }
  Shrunk shrunk = shrinker.shrink(again);
  shrunk.seconds = Worker::Seconds(Clock::now() - start).count();
  return shrunk;
} catch (const std::exception&) {
  // The failure stands as the run found it, even if the device no longer opens.
  return std::nullopt;
}

CaseResult Laboratory::run(const std::string& id, const std::string& instance) {
  const CaseSpec spec = CaseSpec::parse(id);
  WorkerPool& workers = pool(instance.empty() ? options_.device.name : instance);
  CaseResult result = Trial{workers, *options_.profile, options_.seed}.run({id, spec.operators()});
  result.type = name_of(spec.type());
  result.opset = spec.opset;
  result.instance = instance;
  return result;
}

// In a process of its own. The moves make cases that no generator would, and one of those must not
// be able to end the run or hold it up.
Validity Laboratory::vet(const std::string& id) {
  WorkerPool::Lease worker(pool(""));
  try {
    return worker->perform({.memory_size = sizeof(Progress), .vet = id, .seed = options_.seed})
        .validity;
  } catch (const WorkerLost&) {
    worker.retire();
    return {};
  }
}

WorkerPool& Laboratory::pool(const std::string& device) {
  const std::scoped_lock lock(mutex_);
  std::unique_ptr<WorkerPool>& found = pools_[device];
  if (!found) {
    DeviceSettings settings = options_.device;
    settings.name = device;
    const auto timeout =
        device.empty() ? longest_vetting : std::min(options_.timeout, longest_search);
    found = std::make_unique<WorkerPool>(settings, timeout, options_.jobs);
  }
  return *found;
}

}  // namespace plumb
