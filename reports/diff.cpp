#include "reports/diff.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

#include "models/error.h"
#include "reports/speed.h"

namespace plumb {
namespace {

constexpr std::size_t most_examples = 3;

struct Before {
  std::size_t id_hash;
  float bound_used;  // NaN if there is none.
  Status status;
  float seconds;  // These two are 0 unless it was timed.
  float device_seconds;
  bool seen = false;
};

class BaselineIndex {
 public:
  explicit BaselineIndex(const ReportFile& file) {
    // The summary is not checked until the last case is read.
    cases_.reserve(std::clamp<std::int64_t>(file.report().all.totals.total(), 0, 1 << 22));
    file.cases()([&](const StoredCase& stored) {
      constexpr double none = std::numeric_limits<double>::quiet_NaN();
      const double used = stored.status == Status::passed ? stored.bound_used.value_or(none) : none;
      const Timing timing = speed_of(stored).own;
      cases_.push_back({hash_(stored.id), static_cast<float>(used), stored.status,
                        static_cast<float>(timing.seconds),
                        static_cast<float>(timing.device_seconds)});
    });
    std::ranges::sort(cases_, {}, &Before::id_hash);
  }

  std::span<Before> find(const std::string& id) {
    return std::ranges::equal_range(cases_, hash_(id), {}, &Before::id_hash);
  }

  [[nodiscard]] bool all_seen() const { return std::ranges::all_of(cases_, &Before::seen); }

 private:
  std::hash<std::string> hash_;
  std::vector<Before> cases_;
};

// A tenth of the bound, or a doubling that is more than noise.
bool has_drifted(double before, double after) {
  const double step = std::abs(after - before);
  return step >= 0.1 || (step >= 0.02 && step >= std::min(before, after));
}

// The times before and now, if they are further apart than noise would put them. A busy machine
// delays some runs, but seldom all.
std::optional<std::pair<double, double>> slowdown(const Before& before, const Timing& now) {
  const auto exceeds = [](double seconds, double earlier) {
    return earlier > 0 && seconds > 1.25 * earlier + 5e-6;
  };
  if (exceeds(now.fastest, before.seconds)) return {{before.seconds, now.seconds}};
  if (exceeds(now.device_seconds, before.device_seconds)) {
    return {{before.device_seconds, now.device_seconds}};
  }
  return std::nullopt;
}

// The ids of a model's nodes, or of folders, do not tell how large they are: the selection does.
bool is_same_work(const Report& before, const Report& now) {
  return before.run.timed_seconds > 0 && before.run.selection == now.run.selection &&
         before.device.hardware == now.device.hardware &&
         without_instance(before.device.name) == without_instance(now.device.name);
}

std::optional<Change> classify(const Before* before, const StoredCase& now, bool has_expectations) {
  const bool failed_before = before != nullptr && is_failure(before->status);
  if (is_failure(now.status) && !failed_before) {
    return now.known ? Change::newly_known : Change::new_failure;
  }
  if (before == nullptr) return Change::added;
  if (before->status == now.status) return std::nullopt;
  // An entry excuses only the kinds that it names: a wrong value must not hide a later crash.
  if (has_expectations && is_failure(now.status) && !now.known) return Change::new_failure;
  if (now.status == Status::passed) return failed_before ? Change::fixed : Change::newly_passing;
  if (now.status == Status::unsupported) return Change::newly_unsupported;
  return before->status == Status::passed ? Change::newly_inconclusive : Change::other_status;
}

class Collector {
 public:
  Collector(Diff& diff, const DiffOptions& options) : diff_(diff), options_(options) {}

  void add(Change change, const StoredCase& stored, std::string_view before, std::string_view after,
           double rank) {
    if (options_.each) options_.each(change, stored.id);
    Diff::OfKind& kind = diff_.changes[static_cast<std::size_t>(change)];
    ++kind.count;
    auto& [count, examples] = kind.by_operator[stored.op];
    ++count;
    if (examples.size() == most_examples && rank >= examples.back().rank) return;
    ChangedCase example{
        .id = stored.id, .transition = text("{} -> {}", before, after), .rank = rank};
    if (stored.status != Status::passed && after != "absent") {
      CaseResult result = stored.whole();
      example.reason = std::move(result.reason);
      example.replay = std::move(result.replay);
    }
    examples.insert(std::ranges::upper_bound(examples, rank, {}, &ChangedCase::rank),
                    std::move(example));
    examples.resize(std::min(examples.size(), most_examples));
  }

 private:
  Diff& diff_;
  const DiffOptions& options_;
};

std::vector<std::string> notes_on(const Report& before, const Report& now) {
  std::vector<std::string> notes;
  for (const auto& [name, was, is] : differences(before, now)) {
    notes.push_back(text("{}: '{}' -> '{}'", name, was, is));
  }
  if (!before.complete) notes.emplace_back("the earlier run is incomplete");
  if (const Shard& shard = before.run.shard; shard.count > 1 && shard != now.run.shard) {
    notes.push_back(text("the earlier run is only shard {}/{}", shard.index, shard.count));
  }
  if (!now.complete) notes.emplace_back("this run is incomplete");
  return notes;
}

}  // namespace

std::int64_t Diff::regressions() const {
  std::int64_t sum = 0;
  for (std::size_t i = 0; is_regression(static_cast<Change>(i)); ++i) sum += changes[i].count;
  return sum;
}

void expect_comparable(const ReportFile& baseline, const Report& report) {
  const DeviceRecord& real = baseline.report().device;
  if (real.emulated || !report.device.emulated) return;
  fail("the baseline {} is from real hardware ({}), but this run is emulated (on {})",
       baseline.path().string(), real.hardware, report.device.hardware);
}

Diff compare(const ReportFile& baseline, const Report& report, const CaseStream& cases,
             const DiffOptions& options) {
  expect_comparable(baseline, report);
  const RunRecord& earlier = baseline.report().run;
  Diff diff{.baseline = earlier.started, .notes = notes_on(baseline.report(), report)};
  const bool same_data = earlier.seed == report.run.seed && earlier.profile == report.run.profile;
  if (!same_data) diff.notes.emplace_back("drift is not measured across seeds or profiles");
  const bool same_work = is_same_work(baseline.report(), report);
  if (report.run.timed_seconds > 0 && !same_work) {
    diff.notes.emplace_back(
        "times are compared only with a benchmark of the same selection, device and hardware");
  }
  BaselineIndex index(baseline);
  Collector collector(diff, options);
  cases([&](const StoredCase& now) {
    const std::span<Before> found = index.find(now.id);
    for (Before& twin : found) twin.seen = true;
    const Before* before = found.empty() ? nullptr : found.data();
    if (const std::optional<Change> change = classify(before, now, !report.expectations.empty())) {
      collector.add(*change, now, before == nullptr ? "absent" : name_of(before->status),
                    name_of(now.status), static_cast<double>(now.elements));
    } else if (before != nullptr && same_data && now.bound_used &&
               has_drifted(before->bound_used, *now.bound_used)) {
      collector.add(Change::drift, now, text("{:.2f}", before->bound_used),
                    text("{:.2f}", *now.bound_used), before->bound_used - *now.bound_used);
    }
    if (before == nullptr || !same_work) return;
    if (const auto times = slowdown(*before, speed_of(now).own)) {
      collector.add(Change::slower, now, written_time(times->first), written_time(times->second),
                    times->first / times->second);
    }
  });
  if (options.is_partial) {
    diff.notes.emplace_back("missing cases are not looked for in a part of a run");
  } else if (!index.all_seen()) {
    baseline.cases()([&](const StoredCase& gone) {
      if (index.find(gone.id).front().seen) return;
      collector.add(gone.id == closing_id ? Change::fixed : Change::missing, gone,
                    name_of(gone.status), "absent", static_cast<double>(gone.elements));
    });
  }
  return diff;
}

}  // namespace plumb
