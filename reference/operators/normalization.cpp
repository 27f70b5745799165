#include <array>

#include "reference/accumulation.h"
#include "reference/indexing.h"

namespace plumb::reference {
namespace {

void softmax_line(const Call& call, const Value& x, const Lines& lines, std::int64_t line,
                  Value& y) {
  const std::int64_t first = lines.position(line, 0);
  const std::int64_t end = first + lines.length * lines.step;
  double peak = -infinity;
  double input_error = 0;
  for (std::int64_t i = first; i < end; i += lines.step) {
    peak = x.is_nan(i) ? infinity : std::max(peak, x.reals[i]);
    input_error = std::max(input_error, x.bound_at(i));
  }

  // exp is good to 4 units in the last place, and magnifies the rounding of its argument.
  const double roundoff = call.profile().roundoff(x.type);
  const auto exp_error = [&](std::int64_t i) {
    return roundoff * (8 + 3 * std::min(peak - x.reals[i], 1000.0)) + call.profile().function_error;
  };
  double sum = 0;
  double weighted_error = 0;
  for (std::int64_t i = first; i < end; i += lines.step) {
    y.reals[i] = std::exp(x.reals[i] - peak);
    sum += y.reals[i];
    weighted_error += y.reals[i] * exp_error(i);
  }

  // The worst case for the sum, since a peak can swallow every small term, then the division.
  const double shared_error = weighted_error / sum + worst_case_error(roundoff, lines.length + 5) +
                              call.profile().function_error + std::expm1(2 * input_error);
  // Fast exp functions clamp their argument near the bottom of the normal range.
  const double floor = 2 * flush_limit(x.type) + call.profile().accumulator(x.type).half_ulp(0);
  for (std::int64_t i = first; i < end; i += lines.step) {
    y.reals[i] /= sum;
    // Implementations disagree on a line whose peak is infinite or NaN.
    y.widen_bound(
        i, std::isfinite(peak) ? y.reals[i] * (exp_error(i) + shared_error) + floor : infinity);
  }
}

Outputs softmax(const Call& call) {
  const Value& x = call.input(0);
  const std::size_t axis = normalize_axis(call.node.integer("axis"), x.shape.size());
  // Before version 13, the axis and all those after it form one line.
  const auto lines =
      Lines::along(x.shape, axis, call.node.version() < 13 ? x.shape.size() : axis + 1);
  Value y = Value::zeros(x.type, x.shape);
  for (std::int64_t line = 0; line < lines.count; ++line) softmax_line(call, x, lines, line, y);
  return only(std::move(y));
}

}  // namespace

std::span<const Operator> normalization_operators() {
  static constexpr std::array table{
      Operator{"Softmax", 1, softmax},
  };
  return table;
}

}  // namespace plumb::reference
