#include "reports/dashboard.h"

#include <algorithm>
#include <future>
#include <set>

#include "models/error.h"
#include "reports/page.h"

namespace plumb {
namespace fs = std::filesystem;
namespace {

using Skipped = std::function<void(std::string_view)>;

// The day on which a run started, and how many of its series had started on that day before.
using Night = std::pair<std::string, int>;

// Runs are held against each other only if these agree. The first is the device's name.
using Traits = std::array<std::string, 5>;

Traits traits_of(const Report& report) {
  const DeviceRecord& device = report.device;
  return {device.name, device.emulated ? "emulated on " + device.hardware : device.hardware,
          report.run.level, report.run.profile, describe(report.run.config)};
}

// One device, night after night.
class Series {
 public:
  std::set<std::pair<std::string, fs::path>> runs;  // By start.
  std::map<Night, fs::path> by_night;
  Page::Column column;

  void assign_nights() {
    std::map<std::string, int> so_far;
    for (const auto& [started, path] : runs) {
      // It goes into a file's name.
      std::string day = started.substr(0, 10);
      if (day.size() < 10 || day.find_first_not_of("0123456789-") != std::string::npos)
        day = "undated";
      by_night.emplace(Night{day, so_far[day]++}, path);
    }
  }

  // Throws FileError if the report turns out to be damaged, and then changes nothing.
  void advance(const fs::path& path, std::size_t night, const std::string& label) {
    ReportFile file(path);
    FirstSeen seen;
    for (const FailureGroup& group : file.report().groups) {
      const auto earlier = first_seen_.find(group.title);
      seen.emplace(group.title, earlier == first_seen_.end() ? label : earlier->second);
    }
    const auto compare_cases = [&](const CaseStream& cases) {
      return last_ ? std::optional(compare(*last_, file.report(), cases)) : std::nullopt;
    };
    RunDigest digest = digest_run(file.report(), file.cases(), compare_cases, seen);
    column.run = std::move(digest.json);
    column.trend.emplace_back(night, std::move(digest.trend_point));
    // Against a run that stopped early, old failures would look new.
    if (!file.report().complete) return;
    first_seen_ = std::move(seen);
    last_ = std::move(file);
  }

 private:
  std::optional<ReportFile> last_;
  FirstSeen first_seen_;
};

std::map<Traits, Series> find_series(const fs::path& folder, const Skipped& skipped,
                                     const Skipped& damaged) {
  std::error_code error;
  const fs::recursive_directory_iterator files(folder, error);
  if (error) fail<FileError>("cannot read {}: {}", folder.string(), error.message());
  std::map<Traits, Series> all;
  std::size_t shards = 0;
  for (const fs::directory_entry& entry : files) {
    if (entry.path().extension() != ".json" || entry.is_directory()) continue;
    // A reproducer's own files.
    if (fs::exists(entry.path().parent_path() / "model.onnx")) continue;
    try {
      const ReportFile file(entry.path());
      if (file.report().run.shard.count > 1) {
        ++shards;
      } else {
        all[traits_of(file.report())].runs.emplace(file.report().run.started, entry.path());
      }
    } catch (const NotAReport& other) {
      skipped(other.what());
    } catch (const FileError& unreadable) {
      damaged(unreadable.what());
    }
  }
  if (shards > 0)
    skipped(text("the reports of single shards ({}): only merged ones are shown", shards));
  return all;
}

// The name, and whatever tells it from others of that name.
void label_columns(std::map<Traits, Series>& all) {
  for (auto& [traits, series] : all) {
    series.column.label = traits[0];
    for (std::size_t i = 1; i < traits.size(); ++i) {
      const auto differs = [&](const auto& other) {
        return other.first[0] == traits[0] && other.first[i] != traits[i];
      };
      if (!traits[i].empty() && std::ranges::any_of(all, differs))
        series.column.label += ", " + traits[i];
    }
  }
}

Page::Night describe_night(const Night& night) {
  const auto& [day, earlier] = night;
  if (earlier == 0) return {day, day + ".html"};
  return {text("{}, run {}", day, earlier + 1), text("{}-{}.html", day, earlier + 1)};
}

}  // namespace

DashboardSize write_dashboard(const fs::path& reports, const fs::path& site,
                              const Skipped& skipped) {
  std::size_t damaged_count = 0;
  const Skipped damaged = [&](std::string_view why) {
    ++damaged_count;
    skipped(why);
  };
  std::map<Traits, Series> all = find_series(reports, skipped, damaged);
  label_columns(all);
  std::set<Night> nights;
  for (auto& [traits, series] : all) {
    series.assign_nights();
    for (const auto& [night, path] : series.by_night) nights.insert(night);
  }
  Page page;
  page.nights.reserve(nights.size());
  for (const Night& night : nights) page.nights.push_back(describe_night(night));

  for (const Night& night : nights) {
    const Page::Night& name = page.nights[page.night];
    std::vector<std::future<void>> work;
    for (auto& [traits, series] : all) {
      const auto found = series.by_night.find(night);
      if (found == series.by_night.end()) continue;
      work.push_back(std::async(std::launch::async, &Series::advance, &series, found->second,
                                page.night, name.label));
    }
    for (std::future<void>& one : work) {
      try {
        one.get();
      } catch (const Error& error) {
        damaged(error.what());
      }
    }
    page.columns.clear();
    for (const auto& [traits, series] : all) {
      if (!series.column.run.empty()) page.columns.push_back(series.column);
    }
    page.write(site / name.link);
    if (page.night + 1 < nights.size()) ++page.night;
  }
  if (page.columns.empty()) fail("there is no report of a whole run in {}", reports.string());
  page.write(site / "index.html");
  return {nights.size(), page.columns.size(), damaged_count};
}

}  // namespace plumb
