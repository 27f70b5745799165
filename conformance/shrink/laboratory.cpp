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

// Each trial that hangs costs the whole wait. So the search waits only briefly, and takes the
// longer wait if its result then proves to be merely slow.
constexpr std::array<Worker::Seconds, 2> waits_for_hang{Worker::Seconds(0.2), Worker::Seconds(1)};
constexpr Worker::Seconds proof_of_hang{3};

bool fails_alike(const CaseResult& failure, const CaseResult& again) {
  return is_failure(again.status) && Symptom::of(failure).persists_in(Symptom::of(again));
}

}  // namespace

Laboratory::Laboratory(RunOptions options) : options_(std::move(options)) {}

bool Laboratory::out_of_time() const {
  return interruption() != 0 || Clock::now() - started_ >= options_.shrink_budget;
}

std::optional<Shrunk> Laboratory::shrink(const CaseResult& failure) try {
  if (out_of_time()) return std::nullopt;
  const auto start = Clock::now();
  const bool hang = failure.status == Status::timed_out;
  const Conditions alone{std::min(options_.timeout, hang ? proof_of_hang : longest_search), true};
  // What one trial leaves in a cache can fail the next. Then the search is repeated without that.
  std::array<Conditions, 2> attempts{{{alone.wait}, alone}};
  for (std::size_t i = 0; hang && i < attempts.size(); ++i) {
    attempts[i] = {std::min(alone.wait, waits_for_hang[i])};
  }
  for (const Conditions& conditions : attempts) {
    const Shrinker shrinker = shrinker_for(failure, conditions, start);
    const CaseResult first = shrinker.run(failure.id);
    Shrunk shrunk = fails_alike(failure, first)
                        ? shrinker.shrink(first)
                        : Shrunk{.result = failure, .recurred = is_failure(first.status)};
    shrunk.seconds = Worker::Seconds(Clock::now() - start).count();
    if (hang && !shrunk.recurred) continue;
    if (shrunk.result.id == failure.id) {
      shrunk.result = failure;
      return shrunk;
    }
    const CaseResult again = run(shrunk.result.id, failure, alone);
    if (!fails_alike(shrunk.result, again)) continue;
    shrunk.result = again;
    return shrunk;
  }
  return Shrunk{.result = failure};
} catch (const std::exception&) {
  // The failure stands as the run found it, even if the device no longer opens.
  return std::nullopt;
}

std::optional<CaseResult> Laboratory::without(const CaseResult& failure, const Traits& traits) try {
  if (out_of_time()) return std::nullopt;
  const Conditions conditions{failure.status == Status::timed_out
                                  ? waits_for_hang.front()
                                  : std::min(options_.timeout, longest_search)};
  return shrinker_for(failure, conditions, Clock::now()).without(failure, traits);
} catch (const std::exception&) {
  return std::nullopt;
}

Shrinker Laboratory::shrinker_for(const CaseResult& failure, const Conditions& conditions,
                                  Clock::time_point start) {
  return {
      .vet = [this](const std::string& id) { return vet(id); },
      .run = [&](const std::string& id) { return run(id, failure, conditions); },
      .out_of_time = [=, this] { return out_of_time() || Clock::now() - start > longest_search; },
      .seed = options_.seed};
}

CaseResult Laboratory::run(const std::string& id, const CaseResult& original,
                           const Conditions& conditions) {
  const CaseSpec spec = CaseSpec::parse(id);
  const std::string& device = original.instance.empty() ? options_.device.name : original.instance;
  const auto own = conditions.fresh ? open(device, conditions.wait) : nullptr;
  WorkerPool& workers = own ? *own : pool(device, conditions.wait);
  CaseResult result = Trial{workers, *options_.profile, options_.seed}.run({id, spec.operators()});
  result.type = name_of(spec.type());
  result.opset = spec.opset;
  result.instance = original.instance;
  // A brief wait may end in a slow compilation.
  if (result.status == Status::timed_out && result.stage != original.stage) {
    result.status = Status::inconclusive;
  }
  return result;
}

// In a process of its own. The moves make cases that no generator would, and one of those must not
// be able to end the run or hold it up.
Validity Laboratory::vet(const std::string& id) {
  WorkerPool::Lease worker(pool("", longest_vetting));
  try {
    return worker->perform({.memory_size = sizeof(Progress), .vet = id, .seed = options_.seed})
        .validity;
  } catch (const WorkerLost&) {
    worker.retire();
    return {};
  }
}

std::unique_ptr<WorkerPool> Laboratory::open(const std::string& device,
                                             Worker::Seconds wait) const {
  DeviceSettings settings = options_.device;
  settings.name = device;
  return std::make_unique<WorkerPool>(settings, wait, options_.jobs);
}

WorkerPool& Laboratory::pool(const std::string& device, Worker::Seconds wait) {
  const std::scoped_lock lock(mutex_);
  std::unique_ptr<WorkerPool>& found = pools_[{device, wait}];
  if (!found) found = open(device, wait);
  return *found;
}

}  // namespace plumb
