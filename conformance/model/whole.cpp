#include "conformance/model/whole.h"

#include <algorithm>
#include <chrono>
#include <numeric>

#include "conformance/judge/compare.h"
#include "conformance/model/sensitivity.h"
#include "conformance/model/walk.h"
#include "conformance/runner/interrupt.h"
#include "models/error.h"

namespace plumb {
namespace {

constexpr std::chrono::minutes bisection_budget{5};
constexpr std::size_t most_nodes_named = 20;

// Where rounding could move the outputs far, a device that stays near them all the same is right.
bool agrees_closely(std::vector<reference::Value> expected, std::span<const Tensor> actual) {
  constexpr int most_halvings = 16;
  for (int i = 0; i < most_halvings; ++i) {
    for (reference::Value& output : expected) {
      for (double& bound : output.bound) bound /= 2;
    }
    const Verdict verdict = Comparison{expected, actual}.verdict();
    if (!verdict.passed() || verdict.meaningful) return verdict.passed();
  }
  return false;
}

// As where drawn inputs leave a function's domain. A wrong device gives the same NaNs.
bool is_mostly_nan(const reference::Value& output) {
  return 2 * std::ranges::count_if(output.reals, [](double x) { return std::isnan(x); }) >
         std::ssize(output.reals);
}

void decide(const reference::Evaluation& truth, std::span<const Observation> runs,
            CaseResult& result) {
  const auto settle = [&](Status status, const std::string& reason) {
    result.status = status;
    result.reason = reason;
  };
  result.status = Status::passed;
  for (const Observation& run : runs) {
    if (!run.trespass.empty()) return settle(Status::failed, run.trespass);
    if (!truth.undecidable.empty()) {
      settle(Status::inconclusive, truth.undecidable);
      continue;
    }
    Verdict verdict = Comparison{truth.outputs, run.outputs, run.poison}.verdict();
    result.bound_used = std::max(result.bound_used.value_or(0), verdict.bound_used);
    if (!verdict.passed()) {
      result.where = std::move(verdict.where);
      result.examples = std::move(verdict.examples);
      result.heat_map = std::move(verdict.heat_map);
      return settle(Status::failed, verdict.reason);
    }
    if (std::ranges::any_of(truth.outputs, is_mostly_nan)) {
      settle(Status::inconclusive,
             "most of an output is NaN on these inputs: give others with --input");
    } else if (!verdict.meaningful && !agrees_closely(truth.outputs, run.outputs)) {
      settle(Status::inconclusive,
             "rounding alone can move the outputs too far for a pass to mean anything");
    }
  }
}

CaseResult judge(const Trial& trial, Case test) {
  CaseResult result;
  const std::size_t outputs = test.model.graph.outputs.size();
  const reference::Evaluation truth = evaluate_with_sensitivity(test, trial.profile);
  if (const std::size_t open = outputs - truth.outputs.size(); open > 0) {
    result.notes.push_back(
        text("{} of its {} outputs have several right values, and are left out", open, outputs));
  }
  try {
    test.review_declared_outputs({&truth, 1});
  } catch (const Error& error) {
    fail<FileError>("cannot evaluate {}: {}", trial.file.string(), error.what());
  }
  test.declare_outputs({&truth, 1});
  trial.examine(test, {&truth, 1}, std::bind_front(decide, std::cref(truth)), result);
  return result;
}

// Drops runs of nodes, halving their length, for as long as the rest fails in the same way.
Case smallest_part(const Trial& trial, Case test, const CaseResult& failure) {
  const auto deadline = std::chrono::steady_clock::now() + bisection_budget;
  const auto count = [&] { return test.model.graph.nodes.size(); };
  for (std::size_t length = (count() + 1) / 2; count() > 1; length = (length + 1) / 2) {
    const std::size_t before = count();
    // From the back, where dropping takes no values from the nodes that go.
    for (std::size_t end = count(); end > 0 && count() > length; end -= std::min(end, length)) {
      if (std::chrono::steady_clock::now() > deadline || interruption() != 0) return test;
      std::vector<std::size_t> kept(count());
      std::ranges::iota(kept, 0);
      kept.erase(kept.begin() + (end - std::min(end, length)), kept.begin() + end);
      Case part = Walk(test, {&trial.profile}).part(kept);
      if (part.model.graph.outputs.empty()) continue;
      const CaseResult result = judge(trial, part);
      if (result.status == failure.status && result.stage == failure.stage) test = std::move(part);
    }
    if (length == 1 && count() == before) break;
  }
  return test;
}

}  // namespace

CaseResult judge_whole(const Trial& trial, const Case& whole) {
  CaseResult result = judge(trial, whole);
  if (!is_failure(result.status) || result.status == Status::timed_out) return result;
  Trial untimed = trial;
  untimed.bench = {};
  const std::vector<Node> nodes = smallest_part(untimed, whole, result).model.graph.nodes;
  std::vector<std::string> labels;
  for (const Node& node : std::span(nodes).first(std::min(nodes.size(), most_nodes_named))) {
    labels.push_back(node.name.empty() ? text("{} -> '{}'", node.label(), node.outputs.at(0))
                                       : node.label());
  }
  result.notes.push_back(text("the smallest subgraph that shows it has {} of the {} nodes: {}{}",
                              nodes.size(), whole.model.graph.nodes.size(), join(labels, ", "),
                              nodes.size() > labels.size() ? ", ..." : ""));
  return result;
}

}  // namespace plumb
