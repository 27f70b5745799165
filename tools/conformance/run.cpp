#include <malloc.h>
#include <unistd.h>

#include <csignal>
#include <ctime>
#include <future>
#include <iostream>

#include "conformance/grouping.h"
#include "conformance/kernel_proof.h"
#include "conformance/runner/interrupt.h"
#include "models/files.h"
#include "reference/time_limit.h"
#include "reports/console.h"
#include "reports/journal.h"
#include "reports/stored_case.h"
#include "reports/wording.h"
#include "tools/conformance/fingerprint.h"
#include "tools/conformance/levels.h"
#include "tools/conformance/publisher.h"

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

// Beside the report. There is none beside a pipe or /dev/null.
std::filesystem::path reproducer_folder(std::filesystem::path report) {
  if (std::filesystem::is_other(report)) return {};
  return report.replace_extension() += "-faults";
}

RunRecord run_record(const Arguments& arguments, std::time_t started) {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  const Selection& selection = arguments.selection;
  return {.version = PLUMB_VERSION,
          .started = utc(started, "%FT%TZ"),
          .seed = arguments.run.seed,
          .level = std::string(name_of(selection.level)),
          .profile = std::string(arguments.run.profile->name),
          .config = arguments.run.device.properties,
          .host = host.data(),
          .selection = selection_options(arguments),
          .shard = selection.shard,
          .timed_seconds = arguments.run.timed_seconds};
}

void announce(const Report& report, const Journal& journal) {
  const RunRecord& run = report.run;
  std::cout << text("{}: {}\nLevel {}, profile {}, seed {}", report.device.name,
                    describe(report.device), run.level, run.profile, run.seed);
  if (run.shard.count > 1) std::cout << text(", shard {}/{}", run.shard.index, run.shard.count);
  if (journal.resumed() > 0) std::cout << text("\nResumed: {} cases are done", journal.resumed());
  std::cout << '\n' << std::flush;
}

// Failures that look alike are one fault in the summary, but a model's user needs every node.
void list_bad_nodes(const CaseStream& results) {
  std::vector<CaseResult> bad;
  results([&](const StoredCase& stored) {
    if (stored.id == whole_model_id && !is_failure(stored.status) &&
        stored.status != Status::passed) {
      std::cout << text("\nThe whole model is {}: {}\n", name_of(stored.status),
                        one_line(stored.whole().reason));
    }
    if (is_failure(stored.status) && stored.status != Status::error && stored.id != whole_model_id)
      bad.push_back(stored.whole());
  });
  if (bad.empty()) return;
  std::cout << text("\n{} {} alone:\n", bad.size(), bad.size() == 1 ? "node fails" : "nodes fail");
  for (const CaseResult& result : bad) {
    std::cout << text("  {}\n    {}\n    {}\n", one_line(result.id), one_line(result.reason),
                      result.replay);
  }
}

// One run, from the first case to the last failure group.
class Session {
 public:
  Session(const Arguments& arguments, Publisher& publisher, Runner& runner, Journal& journal)
      : arguments_(arguments),
        publisher_(publisher),
        runner_(runner),
        journal_(journal),
        proof_(runner.device()) {}

  [[nodiscard]] const KernelProof& proof() const { return proof_; }

  RunOutcome run(const CaseList& cases) {
    const std::jthread counter([&](const std::stop_token& stop) { count(cases, stop); });
    const RunOutcome outcome = runner_.run(
        cases, {std::bind_front(&Session::skips, this), std::bind_front(&Session::finished, this),
                std::bind_front(&Session::revised, this)});
    progress_.finish();
    if (std::optional<CaseResult> closing = runner_.close_device()) {
      record(
          {.id = closing->id, .op = closing->op, .run = [](const Trial&) { return CaseResult(); }},
          *closing, {});
    }
    return outcome;
  }

  // Reruns and groups the failures. Returns the cases with what that has shown.
  CaseStream explain_failures(Report& report, const std::filesystem::path& reproducers) {
    std::vector<Failure> sample = sample_.take();
    if (report.complete) runner_.rerun_alone(sample);
    std::map<std::int64_t, CaseResult> sampled;
    for (const auto& [ref, result] : sample) sampled.emplace(result.position, result);
    const CaseStream cases = with_failures_amended(
        journal_.finish(report), [this, sampled = std::move(sampled)](CaseResult& result) {
          if (const auto found = sampled.find(result.position); found != sampled.end()) {
            result = found->second;
          }
          publisher_.mark_if_known(result);
        });
    const auto start = std::chrono::steady_clock::now();
    Grouping grouping = group_failures(
        {cases, sample, runner_.options(), std::bind_front(&Session::replay, this), reproducers});
    report.run.seconds += Worker::Seconds(std::chrono::steady_clock::now() - start).count();
    report.groups = std::move(grouping.groups);
    return with_failures_amended(cases,
                                 [group_of = std::move(grouping.group_of)](CaseResult& result) {
                                   result.group = group_of(result);
                                 });
  }

 private:
  // The run lists the same cases, and reports whatever goes wrong in that.
  void count(const CaseList& cases, const std::stop_token& stop) try {
    std::int64_t total = 0;
    cases.for_each([&](const CaseRef&) {
      ++total;
      return !stop.stop_requested();
    });
    progress_.set_total(total);
  } catch (const std::exception&) {
    return;
  }

  bool skips(const CaseRef& ref) {
    last_id_ = ref.id;
    const StoredCase* earlier = journal_.earlier(ref.position, ref.id);
    if (earlier == nullptr) return false;
    progress_.add_earlier(*earlier);
    if (proof_.concerns(ref.id)) proof_.add(earlier->whole());
    if (is_failure(earlier->status)) {
      CaseResult result = earlier->whole();
      publisher_.mark_if_known(result);
      sample_.offer(ref, result);
    }
    return true;
  }

  void finished(const CaseRef& ref, CaseResult result, Worker::Seconds taken) {
    record(ref, result, taken);
    progress_.add(result);
    if (proof_.concerns(ref.id)) proof_.add(result);
  }

  void revised(const CaseRef& ref, CaseResult result) {
    sample_.withdraw(ref.position);
    record(ref, result, {});
  }

  void record(const CaseRef& ref, CaseResult& result, Worker::Seconds taken) {
    if (is_failure(result.status)) {
      result.replay = replay(result);
      publisher_.mark_if_known(result);
    }
    journal_.add(result, taken.count());
    sample_.offer(ref, result);
  }

  [[nodiscard]] std::string replay(const CaseResult& result) const {
    Arguments alone = arguments_;
    if (!result.instance.empty()) alone.run.device.name = result.instance;
    alone.run.device.checks_damage |= shows_damage(result);
    return replay_command(alone, result.id == closing_id ? last_id_ : result.id);
  }

  const Arguments& arguments_;
  Publisher& publisher_;
  Runner& runner_;
  Journal& journal_;
  KernelProof proof_;
  ProgressDisplay progress_{std::cout, isatty(STDOUT_FILENO) != 0};
  FailureSample sample_;
  std::string last_id_;
};

}  // namespace

ExitStatus run_cases(const Arguments& arguments) {
  const std::time_t started = std::time(nullptr);
  // By default every thread would keep the memory of the largest case that it has met.
  // In a model most cases are large, and fresh pages for each would take half of the time.
  const int kept_bytes = (arguments.model.file.empty() ? 2 : 32) << 20;
  mallopt(M_MMAP_THRESHOLD, kept_bytes);
  mallopt(M_TRIM_THRESHOLD, 4 * kept_bytes);
  reference::limit_time(arguments.run.timeout);

  // A driver takes a while to start, and the selection can be checked meanwhile.
  auto opening =
      std::async(std::launch::async, [&] { return std::make_unique<Runner>(arguments.run); });
  const CaseList cases(arguments.selection);
  std::map<std::string, std::string> files = fingerprint(arguments, cases);
  const std::unique_ptr<Runner> runner = opening.get();
  Report report{.device = runner->device(), .run = run_record(arguments, started)};
  report.run.files = std::move(files);
  report.run.against = runner->against();
  const std::filesystem::path path = report_path(arguments, started);
  Publisher publisher(arguments, path, report);
  Journal journal(path, report, arguments.resume);
  catch_interrupts();
  // A reader of the output that goes away must not take the report with it.
  std::signal(SIGPIPE, SIG_IGN);
  announce(report, journal);

  Session session(arguments, publisher, *runner, journal);
  const RunOutcome outcome = session.run(cases);
  const KernelProof& proof = session.proof();
  if (proof.any_ran()) std::cout << proof.summary();
  report.complete = outcome.stopped.empty();
  if (report.complete) {
    report.run.listed = outcome.extent.count;
    report.run.digest = text("{:016x}", outcome.extent.digest);
  }
  const CaseStream results = session.explain_failures(report, reproducer_folder(path));
  publisher.write_report(report, results);
  journal.remove();
  if (!arguments.model.file.empty()) list_bad_nodes(results);
  // One shard of many need not hold the kernel's operator.
  const bool unproven = proof.is_missing() && arguments.selection.shard.count == 1;
  const ExitStatus status =
      publisher.conclude(report, results, outcome.stopped, outcome.unreadable);
  if (!unproven || status == exit_failed || !report.complete) return status;
  complain(proof.summary());
  return exit_unusable;
}

}  // namespace plumb
