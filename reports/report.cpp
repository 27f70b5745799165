#include "reports/report.h"

#include <algorithm>
#include <numeric>

#include "models/text.h"
#include "reports/json.h"

namespace plumb {
namespace {

constexpr std::size_t most_slow_cases = 10;

void keep_if_slow(Timings& timings, double seconds, const std::string& id) {
  auto& slowest = timings.slowest;
  if (slowest.size() == most_slow_cases && seconds <= slowest.back().first) return;
  slowest.emplace_back(seconds, id);
  std::ranges::sort(slowest, std::greater());
  slowest.resize(std::min(slowest.size(), most_slow_cases));
}

std::map<std::string, std::string> digests_of(const Report& report) {
  std::map<std::string, std::string> digests = report.run.files;
  for (const auto& [key, value] : report.device.properties) {
    if (key.ends_with("code_digest")) digests["the device's code or kernels"] += valid_utf8(value);
  }
  return digests;
}

}  // namespace

std::int64_t Totals::total() const { return std::reduce(counts.begin(), counts.end()); }

std::int64_t Totals::failures() const {
  std::int64_t sum = 0;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    if (is_failure(static_cast<Status>(i))) sum += counts[i];
  }
  return sum;
}

void Tally::add(const StoredCase& stored) {
  totals.add(stored.status);
  if (stored.status == Status::passed) bound_used = std::max(bound_used, stored.bound_used);
}

void Tally::add(const Tally& other) {
  std::ranges::transform(totals.counts, other.totals.counts, totals.counts.begin(), std::plus());
  bound_used = std::max(bound_used, other.bound_used);
}

void Timings::add(const std::string& op, const std::string& id, double seconds) {
  by_operator[op] += seconds;
  keep_if_slow(*this, seconds, id);
}

void Timings::add(const Timings& other) {
  for (const auto& [op, seconds] : other.by_operator) by_operator[op] += seconds;
  for (const auto& [seconds, id] : other.slowest) keep_if_slow(*this, seconds, id);
}

void Report::count(const CaseStream& cases) {
  all = {};
  known_failures = 0;
  by_operator = by_version = by_type = {};
  for (FailureGroup& group : groups) group.count = group.known = 0;
  cases([&](const StoredCase& stored) {
    all.add(stored);
    by_operator[stored.op].add(stored);
    if (stored.opset != 0) by_version[stored.op + '-' + std::to_string(stored.opset)].add(stored);
    if (!stored.type.empty()) by_type[stored.type].add(stored);
    known_failures += stored.known ? 1 : 0;
    if (stored.group < 1 || stored.group > std::ssize(groups)) return;
    ++groups[stored.group - 1].count;
    groups[stored.group - 1].known += stored.known ? 1 : 0;
  });
}

std::string describe(const std::map<std::string, std::string>& config) {
  std::vector<std::string> settings;
  settings.reserve(config.size());
  for (const auto& [key, value] : config) settings.push_back(text("{}={}", key, value));
  return join(settings, " ");
}

std::string without_instance(const std::string& device) {
  const std::size_t dot = device.find_last_not_of("0123456789");
  return dot != std::string::npos && device[dot] == '.' ? device.substr(0, dot) : device;
}

std::vector<std::pair<std::string_view, std::string>> conditions(const Report& report) {
  const DeviceRecord& device = report.device;
  const RunRecord& run = report.run;
  return {{"device", without_instance(device.name)},
          {"hardware", device.hardware},
          {"driver", device.driver},
          {"emulated", device.emulated ? "true" : "false"},
          {"version", run.version},
          {"seed", std::to_string(run.seed)},
          {"level", run.level},
          {"profile", run.profile},
          {"configuration", describe(run.config)},
          {"selection", run.selection},
          {"time for each case", text("{}", run.timed_seconds)},
          {"second device", run.against}};
}

std::vector<Difference> differences(const Report& first, const Report& second) {
  const auto ones = conditions(first);
  const auto others = conditions(second);
  std::vector<Difference> found;
  for (std::size_t i = 0; i < ones.size(); ++i) {
    // As a file would hold them.
    Difference pair{ones[i].first, valid_utf8(ones[i].second), valid_utf8(others[i].second)};
    if (pair.first != pair.second) found.push_back(std::move(pair));
  }
  return found;
}

std::string mismatch(const Report& found, const Report& wanted) {
  const std::vector<Difference> all = differences(found, wanted);
  if (!all.empty()) return text("{} '{}', not '{}'", all[0].condition, all[0].first, all[0].second);
  // Not among the conditions, since a baseline is meant to come from other code.
  std::map<std::string, std::pair<std::string, std::string>> digests;
  for (const auto& [name, digest] : digests_of(found)) digests[name].first = digest;
  for (const auto& [name, digest] : digests_of(wanted)) digests[name].second = digest;
  for (const auto& [name, both] : digests) {
    if (both.first != both.second) return "run with another version of " + name;
  }
  return {};
}

}  // namespace plumb
