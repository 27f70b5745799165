#include "conformance/judge/judge.h"

#include <algorithm>

#include "conformance/judge/compare.h"
#include "models/error.h"

namespace plumb {
namespace {

using reference::Evaluation;
using reference::Reading;

std::string label(const Case& test, std::size_t run) {
  const std::size_t set = run % test.data_sets.size();
  return text("{}data set {} ({})", run == set ? "" : "second run of ", set,
              test.data_sets[set].name);
}

// The verdict of the first run that fails, or else of all runs together.
Verdict compare_runs(const Judge& judge, std::span<const Evaluation> truth,
                     std::span<const Observation> runs) {
  Verdict overall{.meaningful = false};
  bool vague = false;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    const Evaluation& expected = truth[i % truth.size()];
    vague = vague || !expected.undecidable.empty();
    if (!expected.undecidable.empty()) continue;
    if (i >= truth.size() && runs[i].repeats(runs[i - truth.size()])) continue;
    Verdict verdict =
        Comparison{expected.outputs, runs[i].outputs, runs[i].poison, judge.channels_first}
            .verdict();
    if (!verdict.passed()) {
      verdict.reason = text("{}: {}", label(judge.test, i), verdict.reason);
      return verdict;
    }
    overall.bound_used = std::max(overall.bound_used, verdict.bound_used);
    overall.meaningful = overall.meaningful || verdict.meaningful;
  }
  overall.meaningful = overall.meaningful && !vague;
  return overall;
}

std::vector<const Reading*> other_readings(std::span<const Evaluation> truth) {
  std::vector<const Reading*> readings;
  for (const Evaluation& evaluation : truth) {
    for (const Reading* reading : evaluation.other_readings) {
      if (!std::ranges::contains(readings, reading)) readings.push_back(reading);
    }
  }
  return readings;
}

std::string why_inconclusive(std::span<const Evaluation> truth) {
  for (const Evaluation& evaluation : truth) {
    if (!evaluation.undecidable.empty()) return evaluation.undecidable;
  }
  return "too few elements have a narrow bound for a pass to mean anything";
}

}  // namespace

bool Observation::repeats(const Observation& earlier) const {
  return std::ranges::equal(outputs, earlier.outputs, [](const Tensor& a, const Tensor& b) {
    return a.data() != nullptr && a.data() == b.data();
  });
}

void Judge::check_stored_outputs() const {
  for (std::size_t set = 0; set < truth.size(); ++set) {
    const DataSet& data = test.data_sets[set];
    if (data.stored.empty() || !truth[set].undecidable.empty()) continue;
    const auto compare = [&](const Evaluation& evaluation) {
      return Comparison{.expected = evaluation.outputs,
                        .actual = data.stored,
                        .relative_slack = test.stored_tolerance.relative,
                        .absolute_slack = test.stored_tolerance.absolute}
          .verdict();
    };
    const Verdict verdict = compare(truth[set]);
    const auto explains = [&](const Reading* reading) {
      return reading->valid && compare(test.evaluate(profile, reading)[set]).passed();
    };
    if (verdict.passed() || std::ranges::any_of(truth[set].other_readings, explains)) continue;
    std::string message =
        text("the reference contradicts the outputs stored in {}: {}", data.name, verdict.reason);
    if (!verdict.examples.empty()) {
      const WrongElement& first = verdict.examples.front();
      message +=
          text("; {} holds {}, not {}", to_string(first.index), first.actual, first.expected);
    }
    throw Error(message);
  }
}

void Judge::decide(std::span<const Observation> runs, CaseResult& result) const {
  Verdict verdict = compare_runs(*this, truth, runs);
  for (const Reading* reading : other_readings(truth)) {
    if (verdict.passed()) break;
    const Verdict other = compare_runs(*this, test.evaluate(profile, reading), runs);
    if (!other.passed()) continue;
    result.notes.push_back(text("{}: {}", reading->valid ? "allowed" : "matches a known mistake",
                                reading->description));
    if (reading->valid) verdict = other;
  }
  for (const reference::Profile& other : reference::profiles()) {
    if (verdict.examples.empty() || &other == &profile) continue;
    const Verdict lenient = compare_runs(*this, test.evaluate(other), runs);
    if (lenient.passed() && lenient.meaningful) {
      result.notes.push_back(text("would pass with --profile {}", other.name));
    }
  }

  std::vector<std::string> reasons;
  const auto trespass =
      std::ranges::find_if(runs, [](const auto& run) { return !run.trespass.empty(); });
  if (trespass != runs.end()) {
    reasons.push_back(text("{}: {}", label(test, trespass - runs.begin()), trespass->trespass));
  }
  if (!verdict.passed()) reasons.push_back(verdict.reason);
  result.status = !reasons.empty()     ? Status::failed
                  : verdict.meaningful ? Status::passed
                                       : Status::inconclusive;
  result.reason =
      result.status == Status::inconclusive ? why_inconclusive(truth) : join(reasons, "; ");
  result.bound_used = verdict.bound_used;
  result.where = std::move(verdict.where);
  result.heat_map = std::move(verdict.heat_map);
  result.examples = std::move(verdict.examples);
}

}  // namespace plumb
