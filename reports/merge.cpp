#include "reports/merge.h"

#include <algorithm>
#include <queue>
#include <set>
#include <utility>

#include "models/error.h"
#include "reports/stored_case.h"

namespace plumb {
namespace {

std::string label(const ReportFile& file) {
  const Shard& shard = file.report().run.shard;
  return text("shard {}/{} ({})", shard.index, shard.count, file.path().string());
}

std::string difference(const Report& found, const Report& wanted) {
  if (std::string words = mismatch(found, wanted); !words.empty()) return words;
  if (found.run.shard.count != wanted.run.shard.count) return "another number of shards";
  if (found.run.digest != wanted.run.digest) return "been cut from another list of cases";
  return {};
}

auto size_of(const FailureGroup& group) {
  return std::pair(group.shrunk.elements, group.shrunk.position);
}

auto key_of(const FailureGroup& group) { return std::pair(group.title, group.known == 0); }

}  // namespace

MergedShards::MergedShards(std::span<const std::filesystem::path> paths) {
  for (const std::filesystem::path& path : paths) shards_.emplace_back(path);
  expect_one_whole_run();
  join_headers();
  join_groups();
}

void MergedShards::expect_one_whole_run() const {
  for (const ReportFile& file : shards_) {
    if (!file.report().complete) fail("{} is incomplete: finish it with --resume", label(file));
    if (file.report().run.digest.empty())
      fail("{} does not say which shard it is", file.path().string());
  }
  const ReportFile& first = shards_.front();
  std::map<int, const ReportFile*> by_index;
  for (const ReportFile& file : shards_) {
    if (const std::string words = difference(file.report(), first.report()); !words.empty()) {
      fail("{} does not go with {}: it has {}", label(file), label(first), words);
    }
    const auto [earlier, is_new] = by_index.emplace(file.report().run.shard.index, &file);
    if (!is_new) fail("{} is repeated in {}", label(*earlier->second), file.path().string());
  }
  const int count = first.report().run.shard.count;
  std::vector<std::string> missing;
  for (int index = 1; index <= count && missing.size() < 100; ++index) {
    if (!by_index.contains(index)) missing.push_back(text("{}/{}", index, count));
  }
  if (missing.size() == 1) fail("shard {} is missing", missing.front());
  if (!missing.empty()) fail("shards {} are missing", join(missing, ", "));
}

void MergedShards::join_headers() {
  const Report& first = shards_.front().report();
  report_ = {.complete = true, .device = first.device, .run = first.run};
  RunRecord& run = report_.run;
  run.shard = {};
  run.seconds = 0;
  std::set<std::string> hosts;
  for (const ReportFile& file : shards_) {
    const Report& shard = file.report();
    if (shard.device.name != first.device.name)
      report_.device.name = without_instance(shard.device.name);
    run.started = std::min(run.started, shard.run.started);
    run.seconds += shard.run.seconds;
    hosts.insert(shard.run.host);
    report_.timings.add(shard.timings);
  }
  run.host = join(std::vector(hosts.begin(), hosts.end()), ",");
}

// Groups of one title are one group. It shows the smallest case, and what all have in common.
void MergedShards::join_groups() {
  std::vector<const FailureGroup*> all;
  for (const ReportFile& file : shards_) {
    for (const FailureGroup& group : file.report().groups) all.push_back(&group);
  }
  std::ranges::stable_sort(all, {}, [](const FailureGroup* group) { return size_of(*group); });
  std::map<std::pair<std::string, bool>, int> numbers;
  for (const FailureGroup* group : all) {
    const auto [entry, is_new] = numbers.emplace(key_of(*group), numbers.size() + 1);
    if (is_new) report_.groups.push_back(*group);
    std::erase_if(report_.groups[entry->second - 1].common, [&](const std::string& trait) {
      return !std::ranges::contains(group->common, trait);
    });
  }
  for (const ReportFile& file : shards_) {
    std::vector<int>& renumbered = group_numbers_.emplace_back(1, 0);
    for (const FailureGroup& group : file.report().groups)
      renumbered.push_back(numbers[key_of(group)]);
  }
}

CaseStream MergedShards::cases() const { return std::bind_front(&MergedShards::visit_cases, this); }

void MergedShards::visit_cases(const VisitStored& visit) const {
  using Head = std::tuple<std::int64_t, std::size_t, const StoredCase*>;
  std::priority_queue<Head, std::vector<Head>, std::greater<>> heads;
  std::vector<ReportFile::Cursor> cursors(shards_.begin(), shards_.end());
  const auto advance = [&](std::size_t shard) {
    if (const StoredCase* next = cursors[shard].next()) heads.emplace(next->position, shard, next);
  };
  for (std::size_t shard = 0; shard < cursors.size(); ++shard) advance(shard);

  std::int64_t count = 0;
  bool closed = false;
  while (!heads.empty()) {
    const auto [position, shard, stored] = heads.top();
    heads.pop();
    const bool closing = stored->id == closing_id;
    if (!closing && position != count++) {
      fail("the shards do not add up: {} has {} where case {} of the run should come",
           label(shards_[shard]), stored->id, count - 1);
    }
    const std::vector<int>& numbers = group_numbers_[shard];
    if (closing && std::exchange(closed, true)) {
      // A whole run closes once.
    } else if (stored->group > 0 && stored->group < std::ssize(numbers)) {
      const auto renumber = [&, group = stored->group](CaseResult& result) {
        result.group = numbers[group];
      };
      cursors[shard].pass_to([&](const StoredCase& one) { visit_amended(one, renumber, visit); });
    } else {
      cursors[shard].pass_to(visit);
    }
    advance(shard);
  }
  if (count != report_.run.listed) {
    fail("the shards do not add up: they have {} of {} cases", count, report_.run.listed);
  }
}

}  // namespace plumb
