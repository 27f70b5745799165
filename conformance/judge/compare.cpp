#include "conformance/judge/compare.h"

#include <algorithm>

#include "conformance/judge/explain.h"
#include "models/text.h"
#include "reference/frequencies.h"
#include "reference/profile.h"

namespace plumb {
namespace {

using reference::Value;

// The share of its bound that an element uses, and whether it is right.
struct Score {
  double used;
  bool right;
};

// A real is right if some number within the bound rounds to it.
Score score_real(const Value& expected, std::size_t i, double actual) {
  const FloatFormat& format = info(expected.type).format;
  const double value = expected.reals[i];
  const double bound = expected.bound_at(i);
  if (bound == infinity) return {0, true};
  if (actual < expected.lowest || actual > expected.highest) return {infinity, false};
  if (std::isnan(value) || std::isnan(actual)) {
    return std::isnan(value) && std::isnan(actual) ? Score{0, true} : Score{infinity, false};
  }
  if (expected.verbatim && actual == value) {
    const bool same_sign = std::signbit(actual) == std::signbit(value);
    return {same_sign ? 0 : infinity, same_sign};
  }
  if (!expected.verbatim && actual == 0 &&
      std::abs(value) - bound < reference::flush_limit(expected.type)) {
    return {0, true};
  }
  const bool right = format.round(value - bound) <= actual && actual <= format.round(value + bound);
  if (std::isinf(actual) || std::isinf(value)) return {right ? 0 : infinity, right};
  const double used = std::abs(actual - value) / (bound + format.half_ulp(std::abs(value) + bound));
  return {right ? std::min(used, 1.0) : used, right};
}

// The largest share of a bound that these elements use, from `first` on, if all are well inside.
std::optional<double> plainly_right_piece(const Value& expected, std::size_t first,
                                          std::span<const double> actual) {
  const FloatFormat format = info(expected.type).format;
  double most = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const double value = expected.reals[first + i];
    if (actual[i] == value) {
      if (expected.verbatim && std::signbit(actual[i]) != std::signbit(value)) return std::nullopt;
      continue;
    }
    if (actual[i] < expected.lowest || actual[i] > expected.highest) return std::nullopt;
    const double bound = expected.bound_at(first + i);
    const double error = std::abs(actual[i] - value);
    // Under the bound plus the gap on the narrower side, some number in the bound rounds to it.
    if (!(error < bound + format.half_ulp(std::max(std::abs(value) - bound, 0.0)))) {
      return std::nullopt;
    }
    const double allowed = bound + format.half_ulp(std::abs(value) + bound);
    if (error > most * allowed) most = error / allowed;
  }
  return most;
}

// That settles most outputs, and needs only a cache-sized piece of them widened at a time.
std::optional<double> plainly_right(const Value& expected, const Tensor& actual) {
  if (expected.choice || !is_numeric(expected.type)) return std::nullopt;
  constexpr std::int64_t piece_size = 4096;
  const std::int64_t size = actual.size();
  double most = 0;
  for (std::int64_t first = 0; first < size; first += piece_size) {
    const Tensor piece = Tensor::view(actual.type(), {std::min(piece_size, size - first)},
                                      actual.data() + first * info(actual.type()).bits / 8);
    if (is_real(expected.type)) {
      const std::optional<double> used = plainly_right_piece(expected, first, piece.reals());
      if (!used) return std::nullopt;
      most = std::max(most, *used);
    } else if (!std::ranges::equal(piece.integers(),
                                   std::span(expected.integers).subspan(first, piece.size()))) {
      return std::nullopt;
    }
  }
  return most;
}

double number_at(const Value& value, std::size_t i) {
  if (value.type == ElementType::string) return not_a_number;
  return is_real(value.type) ? value.reals[i]
                             : static_cast<double>(number_of(value.type, value.integers[i]));
}

// The median of a sample of the magnitudes that are neither zero nor infinite.
double typical_magnitude(const Value& value) {
  std::vector<double> sample;
  for (std::size_t i = 0; i < value.size(); i += (value.size() / 256) | 1) {
    const double magnitude = std::abs(number_at(value, i));
    if (magnitude > 0 && magnitude < infinity) sample.push_back(magnitude);
  }
  if (sample.empty()) return 0;
  const auto middle = sample.begin() + std::ssize(sample) / 2;
  std::ranges::nth_element(sample, middle);
  return *middle;
}

// A pass means little if most bounds come near the size of the values themselves.
bool is_meaningful(const Value& expected) {
  if (expected.bound.empty()) return true;
  const double negligible = 0x1p30 * reference::flush_limit(expected.type);
  const double typical = std::max(typical_magnitude(expected), negligible);
  std::size_t wide = 0;
  for (std::size_t i = 0; i < expected.bound.size(); ++i) {
    const double own = expected.reals.empty() ? 0 : std::abs(expected.reals[i]);
    if (4 * expected.bound[i] > std::max(typical, own) || expected.bound[i] == infinity) ++wide;
  }
  return 2 * wide <= expected.bound.size();
}

// Turns each valid answer to an open choice into the reference's own.
void settle_choices(std::span<const Value> expected, std::vector<Value>& answers) {
  std::map<const reference::Choice*, std::vector<Value*>> groups;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (!expected[i].choice) continue;
    std::vector<Value*>& group = groups[expected[i].choice.get()];
    group.resize(std::max(group.size(), expected[i].choice_slot + 1));
    if (group[expected[i].choice_slot] == nullptr) {
      group[expected[i].choice_slot] = &answers[i];
    } else {
      // The graph gives out one value twice.
      std::vector<Value*> alone(expected[i].choice_slot + 1);
      alone.back() = &answers[i];
      (*expected[i].choice)(alone);
    }
  }
  for (const auto& [choice, group] : groups) (*choice)(group);
}

// An integer is right if it is no further off than the bound.
Score score_integer(const Value& expected, std::size_t i, std::int64_t actual) {
  const WideInteger error =
      number_of(expected.type, actual) - number_of(expected.type, expected.integers[i]);
  if (error == 0) return {0, true};
  const double used = std::abs(static_cast<double>(error)) / expected.bound_at(i);
  return {used, used <= 1};
}

void compare_elements(const Comparison& comparison, const Compared& compared, Verdict& verdict) {
  const auto& [name, expected, actual, answer] = compared;
  verdict.meaningful = verdict.meaningful && is_meaningful(expected);
  for (std::size_t i = 0; i < expected.items.size(); ++i) {
    compare_elements(
        comparison,
        {text("{} item {}", name, i), expected.items[i], actual.items()[i], answer.items[i]},
        verdict);
  }
  std::vector<std::int64_t> wrong;
  std::vector<double> excess;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const Score score = is_real(expected.type) ? score_real(expected, i, answer.reals[i])
                                               : score_integer(expected, i, answer.integers[i]);
    const double slack =
        comparison.absolute_slack + comparison.relative_slack * std::abs(number_at(answer, i));
    if (slack > 0 && slack < infinity &&
        std::abs(number_at(answer, i) - number_at(expected, i)) <= slack)
      continue;
    verdict.bound_used = std::max(verdict.bound_used, score.used);
    if (score.right) continue;
    wrong.push_back(static_cast<std::int64_t>(i));
    excess.push_back(score.used);
  }
  if (!wrong.empty() && verdict.passed())
    explain_wrong(comparison, compared, wrong, excess, verdict);
}

}  // namespace

Verdict Comparison::verdict() const {
  Verdict verdict{.meaningful = !expected.empty()};
  std::vector<Value> answers;  // Without a type where the output is plainly right.
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (const std::string mismatch = structure_mismatch(expected[i], actual[i]);
        !mismatch.empty()) {
      return {.bound_used = infinity, .reason = text("output {} {}", i, mismatch)};
    }
    const std::optional<double> used = plainly_right(expected[i], actual[i]);
    answers.push_back(used ? Value() : Value::of(actual[i]));
    if (!used) continue;
    verdict.bound_used = std::max(verdict.bound_used, *used);
    verdict.meaningful = verdict.meaningful && is_meaningful(expected[i]);
  }
  try {
    settle_choices(expected, answers);
  } catch (const reference::WrongAnswer& wrong) {
    return {.bound_used = infinity, .reason = wrong.what()};
  }
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (answers[i].type == ElementType::undefined) continue;
    compare_elements(*this, {text("output {}", i), expected[i], actual[i], answers[i]}, verdict);
  }
  return verdict;
}

}  // namespace plumb
