#include "conformance/runner/runner.h"

#include <algorithm>
#include <atomic>
#include <numeric>
#include <thread>

#include "conformance/runner/interrupt.h"
#include "conformance/runner/trial.h"

namespace plumb {
namespace {

// Each rerun starts a process, so thousands of failures cannot all have one.
constexpr std::chrono::seconds rerun_budget{3};

// Large cases are listed together. Spread out, they neither hold memory all at once nor leave the
// device idle. Neighbours stay together in fours, since near twins expose an incomplete cache key.
std::vector<std::size_t> running_order(std::size_t count) {
  constexpr std::size_t together = 4;
  constexpr std::size_t passes = 64;
  std::vector<std::size_t> order(count);
  std::ranges::iota(order, 0);
  std::ranges::stable_sort(order, {}, [](std::size_t i) { return i / together % passes; });
  return order;
}

RunOptions with_thread_share(RunOptions options) {
  options.device.threads = std::max(core_count() / options.jobs, 1);
  return options;
}

}  // namespace

DeviceRecord device_record(const std::string& name, Properties description) {
  const auto take = [&](const char* key) {
    const auto entry = description.extract(key);
    return entry ? entry.mapped() : std::string();
  };
  DeviceRecord record{upper_case(name), take("hardware"), take("driver"),
                      take("emulated") == "true"};
  record.properties = std::move(description);
  return record;
}

Runner::Runner(RunOptions options)
    : options_(with_thread_share(std::move(options))),
      workers_(options_.device, options_.timeout, options_.jobs) {}

DeviceRecord Runner::device() const {
  return device_record(options_.device.name, workers_.description());
}

RunOutcome Runner::run(std::span<const CaseRef> cases,
                       const std::function<void(const CaseResult&)>& finished) {
  const Trial trial{workers_, *options_.profile, options_.seed};
  std::vector<std::optional<CaseResult>> results(cases.size());
  const std::vector<std::size_t> order = running_order(cases.size());
  RunOutcome outcome;
  std::atomic<std::size_t> next = 0;
  std::mutex mutex;

  const auto work = [&] {
    for (std::size_t turn = next++; turn < order.size() && interruption() == 0; turn = next++) {
      const std::size_t i = order[turn];
      CaseResult result;
      try {
        result = trial.run(cases[i]);
      } catch (const FileError& error) {
        result = {.id = cases[i].id, .op = cases[i].op, .reason = error.what()};
        const std::scoped_lock lock(mutex);
        if (outcome.unreadable.empty()) outcome.unreadable = error.what();
      } catch (const std::exception& error) {
        const std::scoped_lock lock(mutex);
        outcome.stopped = error.what();
        next = cases.size();
        return;
      }
      // The interruption may be what ended the worker.
      if (interruption() != 0 && is_failure(result.status)) return;
      const std::scoped_lock lock(mutex);
      finished(results[i].emplace(std::move(result)));
    }
  };
  {
    std::vector<std::jthread> threads(std::min<std::size_t>(options_.jobs, cases.size()));
    for (std::jthread& thread : threads) thread = std::jthread(work);
  }

  const std::optional<CaseResult> closing = close_device();
  if (outcome.stopped.empty()) rerun_failures(cases, results);
  for (auto& result : results) {
    if (result) outcome.results.push_back(std::move(*result));
  }
  if (interruption() != 0 && outcome.results.size() < cases.size()) outcome.stopped = "interrupted";
  if (closing) outcome.results.push_back(*closing);
  return outcome;
}

// A corrupt heap, a double free or a leak checker's verdict often shows only here.
std::optional<CaseResult> Runner::close_device() try {
  workers_.close();
  return std::nullopt;
} catch (const WorkerLost& lost) {
  if (interruption() != 0) return std::nullopt;
  return CaseResult{.id = std::string(closing_id),
                    .op = std::string(closing_id),
                    .status = lost.status,
                    .reason = text("in close: {}", lost.what()),
                    .stage = "close"};
}

// A fresh process tells a fault of the case itself from one that needs what ran before.
void Runner::rerun_failures(std::span<const CaseRef> cases,
                            std::span<std::optional<CaseResult>> results) {
  std::vector<std::pair<const CaseRef*, CaseResult*>> failures;
  for (std::size_t i = 0; i < results.size(); ++i) {
    std::optional<CaseResult>& result = results[i];
    if (result && (result->status == Status::failed || result->status == Status::crashed)) {
      failures.emplace_back(&cases[i], &*result);
    }
  }
  std::ranges::stable_sort(failures, {}, [](const auto& entry) { return entry.second->elements; });
  const auto deadline = std::chrono::steady_clock::now() + rerun_budget;
  for (const auto& [ref, result] : failures) {
    if (std::chrono::steady_clock::now() > deadline) return;
    try {
      WorkerPool fresh(options_.device, options_.timeout, 1);
      const Status alone = Trial{fresh, *options_.profile, options_.seed}.run(*ref).status;
      if (interruption() != 0) return;
      result->status_alone = alone;
      if (is_failure(alone)) continue;
      result->notes.emplace_back("does not fail alone: it depends on earlier cases, or is a race");
    } catch (const std::exception& error) {
      result->notes.push_back(text("could not be rerun alone: {}", error.what()));
      return;
    }
  }
}

}  // namespace plumb
