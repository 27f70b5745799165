// The subcommands that work on reports alone.

#include <iostream>

#include "conformance/kernel_proof.h"
#include "reports/console.h"
#include "reports/dashboard.h"
#include "reports/merge.h"
#include "reports/stored_case.h"
#include "reports/wording.h"
#include "tools/conformance/publisher.h"

namespace plumb {
namespace {

// No single shard is refused for want of a custom kernel, so the whole must be.
KernelProof proof_of(const Report& report, const CaseStream& cases) {
  KernelProof proof(report.device);
  if (!proof.is_wanted()) return proof;
  cases([&](const StoredCase& stored) {
    if (proof.concerns(stored.id)) proof.add(stored.whole());
  });
  return proof;
}

}  // namespace

ExitStatus merge_reports(const Arguments& arguments) {
  if (arguments.report.empty()) fail("merge needs --report, to name the merged report");
  const MergedShards shards(arguments.reports);
  Report report = shards.report();
  Publisher publisher(arguments, arguments.report, report);
  CaseStream cases = shards.cases();
  // Without a file of its own, the merge keeps what the shards knew.
  if (!arguments.expect.empty()) {
    cases = with_failures_amended(cases, std::bind_front(&Publisher::mark_if_known, &publisher));
  }
  const KernelProof proof = proof_of(report, cases);
  if (proof.any_ran()) std::cout << proof.summary();
  publisher.write_report(report, cases);
  const ExitStatus status = publisher.conclude(report, cases);
  if (status == exit_passed && proof.is_wanted() && !proof.any_ran()) fail("{}", proof.summary());
  return status;
}

ExitStatus diff_reports(const Arguments& arguments) {
  for (const std::filesystem::path& input :
       {arguments.reports.front(), arguments.reports.back(), arguments.expect}) {
    std::error_code ignored;
    if (equivalent(input, arguments.html, ignored) ||
        equivalent(input, arguments.markdown, ignored)) {
      fail("{} is to be read, and would be overwritten", input.string());
    }
  }
  const ReportFile before(arguments.reports.front());
  const ReportFile now(arguments.reports.back());
  Report report = now.report();
  CaseStream cases = now.cases();
  const Expectations expectations = read_expectations(arguments);
  if (!arguments.expect.empty()) {
    cases = with_failures_amended(cases, std::bind_front(&Expectations::mark, &expectations));
    report.count(cases);
    report.expectations = expectations.audit(cases);
  }
  DiffOptions options;
  if (arguments.list_changes) {
    options.each = [](Change change, const std::string& id) {
      std::cout << change_names[static_cast<std::size_t>(change)] << '\t' << one_line(id) << '\n';
    };
  }
  const Diff diff = compare(before, report, cases, options);
  if (!arguments.list_changes) print_diff(std::cout, diff, wants_colour());
  write_views(arguments, report, cases, diff);
  if (diff.regressions() > 0) return exit_failed;
  if (!report.complete) fail("{} is incomplete", now.path().string());
  if (const Totals& totals = report.all.totals; totals.of(Status::passed) + totals.failures() == 0)
    fail("nothing was judged in {}", now.path().string());
  return exit_passed;
}

void build_dashboard(const Arguments& arguments) {
  const std::filesystem::path& reports = arguments.reports.front();
  const std::filesystem::path& site =
      arguments.site.empty() ? reports / "dashboard" : arguments.site;
  const auto [nights, devices, damaged] = write_dashboard(
      reports, site, [](std::string_view why) { complain(text("left out: {}", why)); });
  std::cout << text("{}, {}\nDashboard: {}\n", counted(static_cast<std::int64_t>(nights), "night"),
                    counted(static_cast<std::int64_t>(devices), "device"),
                    (site / "index.html").string());
  if (damaged > 0) {
    fail("the dashboard lacks {}", counted(static_cast<std::int64_t>(damaged), "damaged report"));
  }
}

}  // namespace plumb
