#include <malloc.h>
#include <unistd.h>

#include <csignal>
#include <ctime>
#include <future>
#include <iostream>

#include "conformance/runner/interrupt.h"
#include "models/files.h"
#include "reports/console.h"
#include "tools/conformance/commands.h"

namespace plumb {
namespace {

std::string utc(std::time_t time, const char* format) {
  std::tm parts{};
  std::array<char, 32> buffer{};
  return {buffer.data(),
          std::strftime(buffer.data(), buffer.size(), format, gmtime_r(&time, &parts))};
}

// A new file for each run, so that none overwrites an earlier result.
std::filesystem::path report_path(const Arguments& arguments, std::time_t started) {
  if (!arguments.report.empty()) return arguments.report;
  return text("plumbline-reports/{}-{}-{}.json", upper_case(arguments.run.device.name),
              utc(started, "%Y%m%d-%H%M%S"), getpid());
}

ExitStatus conclude(const Report& report, const RunOutcome& outcome) {
  const Totals totals = report.totals();
  if (!outcome.unreadable.empty()) {
    complain(outcome.unreadable);
    return exit_unusable;
  }
  if (!report.complete) complain("the run is incomplete: " + outcome.stopped);
  if (totals.failures() > 0) return exit_failed;
  if (!report.complete) return exit_unusable;
  if (totals.of(Status::passed) > 0) return exit_passed;
  complain("nothing was judged: every case was unsupported or inconclusive");
  return exit_unusable;
}

}  // namespace

ExitStatus run_cases(const Arguments& arguments) {
  const auto start = std::chrono::steady_clock::now();
  const std::time_t started = std::time(nullptr);
  const RunOptions& options = arguments.run;
  // By default every thread would keep the memory of the largest case that it has met.
  mallopt(M_MMAP_THRESHOLD, 2 << 20);
  mallopt(M_TRIM_THRESHOLD, 8 << 20);

  // A driver takes a while to start, and the cases can be listed meanwhile.
  auto opening = std::async(std::launch::async, [&] { return std::make_unique<Runner>(options); });
  const std::vector<CaseRef> cases = arguments.selection.resolve();
  const std::unique_ptr<Runner> runner = opening.get();
  const std::filesystem::path path = report_path(arguments, started);
  expect_writable(path);
  catch_interrupts();
  // A reader of the output that goes away must not take the report with it.
  std::signal(SIGPIPE, SIG_IGN);

  Report report{.device = runner->device(),
                .run = {.version = PLUMB_VERSION,
                        .started = utc(started, "%FT%TZ"),
                        .seed = options.seed,
                        .level = std::string(
                            level_names[static_cast<std::size_t>(arguments.selection.level)]),
                        .profile = std::string(options.profile->name),
                        .config = options.device.properties}};
  std::cout << text("{}: {}\n{} case{}, level {}, profile {}, seed {}\n", report.device.name,
                    describe(report.device), cases.size(), cases.size() == 1 ? "" : "s",
                    report.run.level, report.run.profile, options.seed)
            << std::flush;

  ProgressDisplay progress(std::cout, isatty(STDOUT_FILENO) != 0, cases.size());
  RunOutcome outcome = runner->run(cases, [&](const CaseResult& result) { progress.add(result); });
  progress.finish();

  report.complete = outcome.stopped.empty();
  report.cases = std::move(outcome.results);
  report.run.seconds = Worker::Seconds(std::chrono::steady_clock::now() - start).count();
  for (CaseResult& result : report.cases) {
    if (!is_failure(result.status)) continue;
    result.replay =
        replay_command(arguments, result.id == closing_id ? cases.back().id : result.id);
  }
  // The summary comes first, so that a full disk does not take the results with it.
  print_summary(std::cout, report);
  std::cout << std::flush;
  write_file(path, to_json(report));
  const ExitStatus status = conclude(report, outcome);
  std::cout << text("\nFinished in {:.1f} s.\nReport: {}\n", report.run.seconds, path.string());
  return status;
}

}  // namespace plumb
