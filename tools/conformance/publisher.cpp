#include "tools/conformance/publisher.h"

#include <unistd.h>

#include <iostream>

#include "models/files.h"
#include "reports/console.h"
#include "reports/expectations_update.h"
#include "reports/json.h"
#include "reports/junit.h"
#include "reports/markdown.h"
#include "reports/page.h"
#include "reports/speed.h"
#include "reports/wording.h"
#include "tools/conformance/levels.h"

namespace plumb {
namespace fs = std::filesystem;
namespace {

// Not even the report may replace the baseline: a red run would become the standard, and a resumed
// one would be compared with itself.
void expect_distinct_files(const Arguments& arguments, const fs::path& report) {
  const auto place = [](const fs::path& path) {
    std::error_code ignored;
    return fs::weakly_canonical(fs::absolute(path), ignored);
  };
  std::map<fs::path, std::string_view> uses;
  for (const auto& [option, path] : {std::pair("--report", report),
                                     {"--junit", arguments.junit},
                                     {"--html", arguments.html},
                                     {"--markdown", arguments.markdown},
                                     {"--expect", arguments.expect},
                                     {"--baseline", arguments.baseline}}) {
    std::error_code ignored;
    if (path.empty() || fs::is_other(path, ignored)) continue;
    const auto [earlier, is_new] = uses.emplace(place(path), option);
    if (!is_new) fail("{} and {} both name {}", earlier->second, option, path.string());
  }
  for (const fs::path& input : arguments.reports) {
    const auto use = uses.find(place(input));
    if (use == uses.end() || use->second == "--report" || use->second == "--baseline") continue;
    fail("{} names {}, which is a report to merge", use->second, input.string());
  }
}

// A case that the baseline lacks could turn unsupported, or go missing, unseen.
void expect_whole(const ReportFile& baseline, const Report& report) {
  const std::string name = baseline.path().string();
  if (!baseline.report().complete) fail("the baseline {} is incomplete", name);
  if (const Shard& shard = baseline.report().run.shard;
      shard.count > 1 && shard != report.run.shard) {
    fail("the baseline {} is only shard {}/{}: merge the shards first", name, shard.index,
         shard.count);
  }
}

ExitStatus exit_status(const Report& report, bool failing, const std::string& stopped,
                       const std::string& unreadable) {
  const Totals& totals = report.all.totals;
  if (!unreadable.empty()) {
    complain(unreadable);
    return exit_unusable;
  }
  if (!report.complete) complain("the run is incomplete: " + stopped);
  if (failing) return exit_failed;
  if (!report.complete) return exit_unusable;
  if (totals.of(Status::passed) > 0) return exit_passed;
  complain(totals.total() == 0 ? "nothing was judged: no case fell to this shard"
           : totals.failures() > 0
               ? "nothing passed, although every failure was expected"
               : "nothing was judged: every case was unsupported or inconclusive");
  return exit_unusable;
}

}  // namespace

Publisher::Publisher(const Arguments& arguments, fs::path path, const Report& report)
    : arguments_(arguments), path_(std::move(path)), expectations_(read_expectations(arguments)) {
  expect_distinct_files(arguments, path_);
  if (!arguments.baseline.empty()) {
    const ReportFile& baseline = baseline_.emplace(arguments.baseline);
    expect_comparable(baseline, report);
    expect_whole(baseline, report);
    baseline.cases()([](const StoredCase&) {});
  }
  for (const fs::path& output : {path_, arguments.junit, arguments.html, arguments.markdown,
                                 arguments.update_expect ? arguments.expect : fs::path()}) {
    if (!output.empty()) expect_writable(output);
  }
}

void Publisher::update_expectations_file(const Report& report, const CaseStream& cases) {
  const auto existing = [&](const VisitId& visit) {
    if (report.run.selection.empty() && report.run.shard.count == 1) return;
    Selection whole = arguments_.selection;
    whole.filters = whole.types = whole.suites = {};
    whole.shard = {};
    whole.level = level_named(report.run.level).value_or(whole.level);
    CaseList(whole).for_each([&](const CaseRef& ref) {
      visit(ref.id, ref.op);
      return true;
    });
  };
  const ExpectationsUpdate update = update_expectations(expectations_, cases, existing);
  write_file(arguments_.expect, update.contents);
  expectations_ = Expectations(update.contents, arguments_.expect);
  std::cout << text("\nUpdated {}: {} added, {} removed\n", arguments_.expect.string(),
                    counted(static_cast<std::int64_t>(update.added), "line"),
                    update.removed.size());
  for (const std::string& line : update.removed)
    std::cout << "  removed: " << one_line(line) << '\n';
}

void Publisher::write_report(Report& report, const CaseStream& cases) {
  if (arguments_.update_expect && report.complete) update_expectations_file(report, cases);
  if (arguments_.update_expect && !report.complete)
    std::cout << "\nOnly a complete run updates the expectations.\n";
  report.count(cases);
  report.expectations = expectations_.audit(cases);
  // The summary comes first, so that a full disk does not take the results with it.
  print_summary(std::cout, report, wants_colour());
  if (report.run.timed_seconds > 0) print_speeds(std::cout, report, cases);
  std::cout << std::flush;
  plumb::write_report(path_, report, cases);
}

ExitStatus Publisher::conclude(const Report& report, const CaseStream& cases,
                               const std::string& stopped, const std::string& unreadable) {
  std::optional<Diff> diff;
  if (baseline_) {
    diff = compare(*baseline_, report, cases,
                   {.is_partial = report.run.shard.count > 1 || !report.complete});
    print_diff(std::cout, *diff, wants_colour());
  }
  if (!arguments_.junit.empty()) write_junit(arguments_.junit, report, cases);
  write_views(arguments_, report, cases, diff);
  const bool failing =
      diff ? diff->regressions() > 0 : report.all.totals.failures() > report.known_failures;
  const ExitStatus status = exit_status(report, failing, stopped, unreadable);
  std::cout << text("\nFinished in {:.1f} s.\nReport: {}\n", report.run.seconds, path_.string());
  return status;
}

Expectations read_expectations(const Arguments& arguments) {
  const fs::path& path = arguments.expect;
  if (path.empty() || (arguments.update_expect && !fs::exists(path))) return {};
  return {read_file(path), path};
}

void write_views(const Arguments& arguments, const Report& report, const CaseStream& cases,
                 const std::optional<Diff>& diff) {
  if (!arguments.markdown.empty()) {
    write_file(arguments.markdown, to_markdown(report, diff ? &*diff : nullptr));
  }
  if (arguments.html.empty()) return;
  const RunDigest digest = digest_run(report, cases, [&](const CaseStream&) { return diff; });
  Page{.columns = {{report.device.name, digest.json}}}.write(arguments.html);
}

bool wants_colour() {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return std::string_view(value == nullptr ? "" : value);
  };
  return isatty(STDOUT_FILENO) != 0 && variable("NO_COLOR").empty() && variable("TERM") != "dumb";
}

}  // namespace plumb
