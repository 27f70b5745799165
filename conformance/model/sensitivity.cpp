#include "conformance/model/sensitivity.h"

#include <algorithm>
#include <utility>

#include "conformance/cases/random.h"
#include "conformance/model/walk.h"
#include "models/captures.h"
#include "models/error.h"
#include "reference/indexing.h"

namespace plumb {
namespace {

using reference::Evaluation;
using reference::Value;

constexpr double margin = 4;

// Errors that lean one way, as those of a long sum of equal terms do. They never average out.
constexpr double lean = 0x1p-15;

// One seed in both directions tips every near tie, whichever side of it the reference is on.
void disturb(Value& value, Random& random, double direction) {
  for (Value& item : value.items) disturb(item, random, direction);
  if (value.verbatim || value.reals.empty()) return;
  const FloatFormat format = info(value.type).format;
  std::uint64_t signs = 0;
  for (std::size_t i = 0; i < value.reals.size(); ++i) {
    signs = i % 64 == 0 ? random.bits() : signs >> 1;
    double& x = value.reals[i];
    const double bound = value.bound_at(i);
    if (!std::isfinite(x + bound) || x == 0 || (bound == 0 && format.round(x) == x)) continue;
    const double scatter = bound / 8 + 4 * format.half_ulp(x);
    const double leaning = std::copysign(std::min(4 * bound, lean * std::abs(x)), x);
    const double error = direction * (leaning + ((signs & 1) != 0 ? scatter : -scatter));
    x = std::clamp(x + error, std::max(value.lowest, -format.max),
                   std::min(value.highest, format.max));
  }
}

// A quantised number may be any step off that the judge allows.
void disturb_steps(Value& value, double direction) {
  for (std::size_t i = 0; i < value.bound.size() && !value.integers.empty(); ++i) {
    if (value.bound[i] < 1 || value.bound[i] == infinity) continue;
    const auto [min, max] = range_of(value.type);
    value.integers[i] = static_cast<std::int64_t>(
        std::clamp(number_of(value.type, value.integers[i]) + (direction > 0 ? 1 : -1), min, max));
  }
}

// One element may stay put by chance, so each is allowed what the furthest of its like has moved:
// those of its channel, row or column, and those that are not much larger.
reference::Reals spread_over_likes(const Value& exact, const reference::Reals& moves) {
  constexpr std::size_t least_likes = 32;
  constexpr int much_larger = 4;  // Binary orders of magnitude.
  const auto order = [&](std::size_t i) {
    const double size = exact.reals.empty() ? 0 : std::abs(exact.reals[i]);
    return std::bit_cast<std::uint64_t>(size) >> 52;
  };
  std::vector<double> by_order(2048 + much_larger);
  std::vector<std::size_t> counts(by_order.size());
  for (std::size_t i = 0; i < moves.size(); ++i) {
    by_order[order(i)] = std::max(by_order[order(i)], moves[i]);
    counts[order(i)] += order(i) > 0 ? 1 : 0;
  }
  std::size_t least_order = by_order.size() - 1;
  for (std::size_t i = 1; i < by_order.size(); ++i) {
    by_order[i] = std::max(by_order[i], by_order[i - 1]);
    counts[i] += counts[i - 1];
    if (counts[i] >= std::max(least_likes, moves.size() / 16))
      least_order = std::min(least_order, i);
  }
  reference::Reals allowed(moves.size());
  for (std::size_t i = 0; i < moves.size(); ++i) {
    allowed[i] = by_order[std::max<std::size_t>(order(i) + much_larger, least_order)];
  }
  for (std::size_t axis = 0; axis < exact.shape.size() && !moves.empty(); ++axis) {
    const auto lines = reference::Lines::along(exact.shape, axis, axis + 1);
    if (std::cmp_less(lines.count, least_likes)) continue;
    reference::Reals by_slice(lines.length);
    const auto slice = [&](std::size_t i) -> double& {
      return by_slice[i / lines.step % lines.length];
    };
    for (std::size_t i = 0; i < moves.size(); ++i) slice(i) = std::max(slice(i), moves[i]);
    for (std::size_t i = 0; i < moves.size(); ++i) allowed[i] = std::min(allowed[i], slice(i));
  }
  return allowed;
}

// Widens the bounds of `exact` to cover `moved`. False if they differ in more than their numbers.
bool cover(Value& exact, const Value& moved) {
  if (exact.shape != moved.shape || exact.items.size() != moved.items.size()) return false;
  exact.verbatim = false;
  for (std::size_t i = 0; i < exact.items.size(); ++i) {
    if (!cover(exact.items[i], moved.items[i])) return false;
  }
  reference::Reals moves(exact.size());
  for (std::size_t i = 0; i < exact.reals.size(); ++i) {
    const double distance = std::abs(moved.reals[i] - exact.reals[i]);
    if (std::isfinite(distance)) {
      moves[i] = distance;
    } else if (moved.reals[i] != exact.reals[i] && moved.is_nan(i) != exact.is_nan(i)) {
      exact.leave_undefined(i);
    }
  }
  // Narrow integers are quantised numbers. Others are indices or labels, and have no near miss.
  const bool quantized = is_integer(exact.type) && info(exact.type).bits <= 16;
  for (std::size_t i = 0; i < exact.integers.size(); ++i) {
    if (quantized) {
      moves[i] = static_cast<double>(std::abs(moved.integers[i] - exact.integers[i]));
    } else if (moved.integers[i] != exact.integers[i]) {
      exact.leave_undefined(i);
    }
  }
  const reference::Reals allowed = spread_over_likes(exact, moves);
  exact.bound.resize(exact.size());
  for (std::size_t i = 0; i < allowed.size(); ++i)
    exact.bound[i] = std::max(exact.bound[i], margin * allowed[i]);
  return true;
}

// Follows a walk, and notes each value that has, or follows from one with, several right answers.
struct Doubts {
  std::map<std::string, std::string> reasons;

  void operator()(const Node& node, const Evaluation& evaluation) {
    const bool open = std::ranges::any_of(evaluation.outputs, [](const Value& output) {
      return output.choice || std::ranges::contains(output.bound, infinity);
    });
    std::string reason =
        open ? node.label() + " has several right answers" : evaluation.undecidable;
    for (const std::string& name : operands_of(node)) {
      if (const auto found = reasons.find(name); found != reasons.end()) reason = found->second;
    }
    if (reason.empty()) return;
    for (const std::string& name : node.outputs) reasons[name] = reason;
  }
};

}  // namespace

Evaluation evaluate_with_sensitivity(Case& test, const reference::Profile& profile) {
  const reference::Options options{&profile, /*independent_data=*/true};
  Doubts doubts;
  const std::vector<Tensor> outputs = Walk(test, options).finish(std::ref(doubts));
  std::vector<ValueInfo>& declared = test.model.graph.outputs;
  const auto is_open = [&](const ValueInfo& output) {
    return doubts.reasons.contains(output.name);
  };
  Evaluation result;
  if (!declared.empty() && std::ranges::all_of(declared, is_open))
    result.undecidable = doubts.reasons.at(declared[0].name);
  std::int64_t fewest = std::numeric_limits<std::int64_t>::max();
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (result.undecidable.empty() && is_open(declared[i])) continue;
    result.outputs.push_back(Value::of(outputs[i]));
    fewest = std::min(fewest, outputs[i].size());
  }
  if (result.undecidable.empty()) std::erase_if(declared, is_open);
  // A small output shows little of the spread in one run.
  const std::uint64_t seeds = fewest < 16 ? 4 : 1;
  for (std::uint64_t run = 0; run < 2 * seeds && result.undecidable.empty(); ++run) {
    Random random(run / 2);
    const double direction = run % 2 == 0 ? 1 : -1;
    try {
      const auto moved = Walk(test, options).finish([&](const Node&, Evaluation& evaluation) {
        for (Value& output : evaluation.outputs) {
          disturb(output, random, direction);
          disturb_steps(output, direction);
        }
      });
      for (std::size_t i = 0; i < moved.size(); ++i) {
        if (!cover(result.outputs[i], Value::of(moved[i])))
          fail("the shape of output {} changes", i);
      }
    } catch (const Error& error) {
      result.undecidable = text("with rounding errors, {}", error.what());
    }
  }
  return result;
}

}  // namespace plumb
