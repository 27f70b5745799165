// The text as a report, with all that is made from one, and as the journal of a run to resume.

#include <sstream>

#include "fuzz/target.h"
#include "models/files.h"
#include "reports/console.h"
#include "reports/journal.h"
#include "reports/junit.h"
#include "reports/markdown.h"
#include "reports/merge.h"
#include "reports/page.h"
#include "reports/testing.h"

namespace plumb::fuzz {
namespace {

Report header() { return {.device = {"CPU", "A processor"}, .run = {.level = "smoke"}}; }

std::vector<CaseResult> sample_cases() {
  return {{.id = "Relu-14/X=f32:2/fill=ints",
           .op = "Relu",
           .status = Status::passed,
           .bound_used = 0.5,
           .type = "f32",
           .opset = 14,
           .position = 0},
          {.id = "a \"folder\"",
           .op = "Add",
           .status = Status::failed,
           .reason = "2 of 4 are wrong",
           .where = {"the last row"},
           .examples = {{{1, 0}, "1", "2", 0.5}},
           .status_alone = Status::passed,
           .replay = "conformance",
           .position = 1,
           .group = 1,
           .heat_map = {"rows", "columns", {"00", "99"}}}};
}

std::vector<std::string> seeds(const Folder& folder) {
  const std::vector<CaseResult> cases = sample_cases();
  Report report = header();
  Journal journal(folder / "seed.json", report, /*resume=*/false);
  for (const CaseResult& result : cases) journal.add(result, 0.25);
  const std::string unfinished = read_file(folder / "seed.json.journal");
  report.complete = true;
  report.run.listed = 2;
  report.run.digest = "1";
  report.groups = {{"Add is wrong", {"f32"}, cases.back()}};
  report.expectations = {{1, "Relu", "failed", "A reason", 1, 0, 1, {cases.front().id}}};
  const CaseStream stream = journal.finish(report);
  report.count(stream);
  write_report(folder / "seed.json", report, stream);
  return {unfinished, read_file(folder / "seed.json")};
}

void publish(Report report, const CaseStream& cases, const Folder& folder) {
  report.count(cases);
  const Diff diff = compare(ReportFile(folder / "seed.json"), report, cases);
  std::ostringstream out;
  print_summary(out, report);
  print_diff(out, diff);
  to_markdown(report, &diff);
  digest_run(report, cases, [&](const CaseStream&) { return std::optional(diff); });
  write_junit("/dev/null", report, cases);
}

bool run_report(std::string_view input, const Folder& folder) {
  const std::filesystem::path file = put(folder / "report.json", input);
  std::optional<ReportFile> found;
  if (!accepts(file.string(), [&] { found.emplace(file).cases()([](const StoredCase&) {}); })) {
    return false;
  }
  accepts("", [&] { publish(found.value().report(), found.value().cases(), folder); });
  accepts("", [&] {
    const MergedShards merged({&file, 1});
    merged.cases()([](const StoredCase&) {});
  });
  return true;
}

bool run_journal(std::string_view input, const Folder& folder) {
  put(folder / "resumed.json.journal", input);
  return accepts("", [&] {
    Report report = header();
    Journal journal(folder / "resumed.json", report, /*resume=*/true);
    for (const CaseResult& result : sample_cases()) {
      if (journal.earlier(result.position, result.id) == nullptr) journal.add(result, 0);
    }
    const CaseStream cases = journal.finish(report);
    publish(report, cases, folder);
  });
}

bool run(std::string_view input, const Folder& folder) {
  return run_report(input, folder) || run_journal(input, folder);
}

}  // namespace

Target reports_target() { return {"reports", seeds, run}; }

}  // namespace plumb::fuzz
