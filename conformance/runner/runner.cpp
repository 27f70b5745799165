#include "conformance/runner/runner.h"

#include <algorithm>
#include <thread>

#include "conformance/runner/canary.h"
#include "conformance/runner/case_queue.h"
#include "conformance/runner/inquest.h"
#include "conformance/runner/interrupt.h"
#include "conformance/runner/trial.h"
#include "models/parse_number.h"
#include "reports/wording.h"

namespace plumb {
namespace {

using Clock = std::chrono::steady_clock;

// Each rerun starts a process, so thousands of failures cannot all have one.
constexpr std::chrono::seconds rerun_budget{3};

CaseResult labelled(CaseResult result, const CaseRef& ref) {
  result.id = ref.id;
  result.op = ref.op;
  if (ref.type != ElementType::undefined) result.type = info(ref.type).name;
  if (ref.opset != 0) result.opset = ref.opset;
  result.position = ref.position;
  return result;
}

CaseResult try_case(WorkerPool& workers, const RunOptions& options, const CaseRef& ref,
                    Bench bench) {
  const Trial trial{
      .workers = workers, .profile = *options.profile, .seed = options.seed, .bench = bench};
  return labelled(ref.run ? ref.run(trial) : trial.run(ref), ref);
}

std::vector<std::string> every_instance(const RunOptions& options) {
  Properties description = Worker(options.device, options.timeout).description();
  std::vector<std::string> numbers(std::max(leading_number(description["instances"], 1), 1));
  for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] = std::to_string(i);
  return numbers;
}

// What the threads of one run share.
class Shift {
 public:
  Shift(Runner& runner, const Runner::Observer& observer, std::deque<Inquest>& inquests)
      : runner_(runner), observer_(observer), inquests_(inquests), canaries_(inquests.size()) {}

  RunOutcome run(const CaseList& cases) {
    {
      std::vector<std::jthread> threads;
      guarded([&] {
        outcome_.extent = cases.for_each([&](CaseRef ref) {
          {
            const std::scoped_lock lock(mutex_);
            if (observer_.skips(ref)) return true;
          }
          if (std::ssize(threads) < runner_.options().jobs) {
            threads.emplace_back(
                [this, thread = threads.size()] { guarded([&] { work(thread); }); });
          }
          return queue_.push(std::move(ref));
        });
      });
      queue_.close();
    }
    if (thrown_) std::rethrow_exception(thrown_);
    return outcome_;
  }

 private:
  void guarded(const std::function<void()>& step) try { step(); } catch (...) {
    queue_.abandon();
    const std::scoped_lock lock(mutex_);
    if (!thrown_) thrown_ = std::current_exception();
  }

  void stop(const char* why) {
    queue_.abandon();
    const std::scoped_lock lock(mutex_);
    if (outcome_.stopped.empty()) outcome_.stopped = why;
  }

  void work(std::size_t thread) {
    Canary& canary = canaries_[thread % canaries_.size()];
    const Inquest::Run run = [&](const CaseRef& one) { return runner_.run_one(one, thread); };
    const Inquest::Revise revise = [&](const CaseRef& one, const CaseResult& result) {
      const std::scoped_lock lock(mutex_);
      observer_.revised(one, result);
    };
    while (const std::optional<CaseRef> ref = queue_.pop()) {
      Inquest::Turn turn(inquests_[thread % inquests_.size()], *ref);
      if (interruption() != 0) return stop("interrupted");
      const auto start = Clock::now();
      CaseResult result;
      try {
        result = canary.watch(*ref, run);
      } catch (const FileError& error) {
        result = labelled({.reason = error.what()}, *ref);
        const std::scoped_lock lock(mutex_);
        if (outcome_.unreadable.empty()) outcome_.unreadable = error.what();
      } catch (const std::exception& error) {
        return stop(interruption() != 0 ? "interrupted" : error.what());
      }
      // The interruption may be what ended the worker.
      if (interruption() != 0 && is_failure(result.status)) return stop("interrupted");
      const Worker::Seconds taken = Clock::now() - start;

      {
        const std::scoped_lock lock(mutex_);
        observer_.finished(*ref, result, taken);
      }
      if (broke(result) && canary.is_alive()) turn.explain(result, run, revise);
    }
  }

  Runner& runner_;
  const Runner::Observer& observer_;
  // One of each for each instance of the device.
  std::deque<Inquest>& inquests_;
  std::vector<Canary> canaries_;
  CaseQueue queue_;
  std::mutex mutex_;
  RunOutcome outcome_;
  std::exception_ptr thrown_;
};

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

Runner::Runner(RunOptions options) : options_(std::move(options)) {
  options_.device.timed = options_.against.timed = options_.timed_seconds > 0;
  options_.device.threads = std::max(core_count() / options_.jobs, 1);
  if (options_.instances.empty()) {
    instances_.emplace_back("", open("", options_.jobs));
  } else {
    open_instances();
  }
  if (options_.against.name.empty()) return;
  options_.against.threads = options_.device.threads;
  against_ = std::make_unique<WorkerPool>(options_.against, options_.timeout, options_.jobs);
}

void Runner::open_instances() {
  const std::string name = upper_case(options_.device.name);
  if (name.find_first_of(".:") != std::string::npos) {
    fail("--instances needs a plain device such as GPU, not {}", name);
  }
  std::vector<std::string>& numbers = options_.instances;
  if (std::ranges::contains(numbers, "all")) numbers = every_instance(options_);
  const int count = static_cast<int>(numbers.size());
  options_.jobs = std::max(options_.jobs, count);
  for (const std::string& number : numbers) {
    const std::string instance = text("{}.{}", name, number);
    if (std::ranges::contains(instances_, instance, &Instance::name)) {
      fail("--instances names {} twice", instance);
    }
    instances_.emplace_back(instance, open(instance, (options_.jobs + count - 1) / count));
    const std::string difference =
        mismatch({.device = device_record(name, instances_.back().workers->description())},
                 {.device = device()});
    if (!difference.empty()) {
      fail<DeviceUnavailable>("one report is of one kind of device, and {} has {}", instance,
                              difference);
    }
  }
}

std::unique_ptr<WorkerPool> Runner::open(const std::string& instance, int workers) const {
  DeviceSettings settings = options_.device;
  if (!instance.empty()) settings.name = instance;
  return std::make_unique<WorkerPool>(std::move(settings), options_.timeout, workers);
}

DeviceRecord Runner::device() const {
  return device_record(options_.device.name, instances_.front().workers->description());
}

std::string Runner::against() const {
  if (!against_) return {};
  const DeviceRecord record = device_record(options_.against.name, against_->description());
  return one_line(
      text("{} {} ({})", record.name, describe(options_.against.properties), describe(record)));
}

RunOutcome Runner::run(const CaseList& cases, const Observer& observer) {
  std::deque<Inquest> inquests;
  for (const Instance& instance : instances_) inquests.emplace_back(*instance.workers);
  const RunOutcome outcome = Shift(*this, observer, inquests).run(cases);
  // Or the reruns and the shrinking would not see those failures.
  options_.device.checks_damage |= std::ranges::any_of(inquests, &Inquest::found_damage);
  return outcome;
}

CaseResult Runner::run_one(const CaseRef& ref, std::size_t thread) {
  const Instance& instance = instances_[thread % instances_.size()];
  CaseResult result =
      try_case(*instance.workers, options_, ref, {options_.timed_seconds, against_.get()});
  if (is_failure(result.status)) result.instance = instance.name;
  return result;
}

// A corrupt heap, a double free or a leak checker's verdict often shows only here.
std::optional<CaseResult> Runner::close_device() {
  std::optional<CaseResult> result;
  for (const Instance& instance : instances_) {
    try {
      instance.workers->close();
    } catch (const WorkerLost& lost) {
      result = {.id = std::string(closing_id),
                .op = std::string(closing_id),
                .status = lost.status,
                .reason = text("in close: {}", lost.what()),
                .stage = "close",
                .instance = instance.name};
    }
  }
  return interruption() == 0 ? result : std::nullopt;
}

// A fresh process tells a fault of the case itself from one that needs what ran before.
void Runner::rerun_alone(std::span<Failure> failures) const {
  const auto deadline = Clock::now() + rerun_budget;
  for (auto& [ref, result] : failures) {
    if (Clock::now() > deadline) return;
    if (result.status != Status::failed && result.status != Status::crashed) continue;
    if (result.status_alone || !result.known.empty() || result.id == closing_id) continue;
    try {
      const Status alone =
          try_case(*open(result.instance, 1), options_, ref, {options_.timed_seconds}).status;
      if (interruption() != 0) return;
      result.status_alone = alone;
      if (is_failure(alone)) continue;
      result.notes.emplace_back(not_alone_note);
    } catch (const std::exception& error) {
      result.notes.push_back(text("could not be rerun alone: {}", error.what()));
      return;
    }
  }
}

}  // namespace plumb
