#include "reference/arithmetic.h"

#include <functional>

namespace plumb::reference {
namespace {

// The rule for reals also tells how the bounds of integers are passed on.
template <class OnReals, class OnIntegers>
Value combine(const Value& a, const Value& b, OnReals on_reals, OnIntegers on_integers) {
  const auto exact = [on_reals](double x, double y) {
    return on_reals(Estimate{x}, Estimate{y}).value;
  };
  if (std::optional<Value> y = combine_plain(a, b, a.type, exact)) return std::move(*y);
  if (is_real(a.type)) return combine_reals(a, b, on_reals);
  return combine_integers(a, b, on_integers,
                          [&](Estimate x, Estimate y) { return on_reals(x, y).bound; });
}

// In f64 the reference rounds too. A device that fuses this step with the next does not, so the
// part that was rounded away is the bound. It is too small to admit a neighbouring number.
constexpr auto f64_sum = [](Estimate a, Estimate b) {
  Estimate y = a + b;
  const double from_b = y.value - a.value;
  const double lost = (a.value - (y.value - from_b)) + (b.value - from_b);
  if (std::isfinite(lost)) y.bound += std::abs(lost);
  return y;
};

constexpr auto f64_product = [](Estimate a, Estimate b) {
  Estimate y = a * b;
  if (std::isfinite(y.value)) y.bound += std::abs(std::fma(a.value, b.value, -y.value));
  // Among the subnormal numbers, the value and the bound are both rounded to a fixed grid.
  const double size = y.value == 0 ? infinity : std::abs(y.value);
  const double grid = a.bound + b.bound > 0 ? 0x1p-1073 : 0;
  y.bound += size < 0x1p-1022 ? grid : 0;
  return y;
};

}  // namespace

Value add(const Value& a, const Value& b) {
  if (a.type == ElementType::f64) return combine_reals(a, b, f64_sum);
  return combine(a, b, std::plus(), std::plus());
}

Value subtract(const Value& a, const Value& b) {
  if (a.type != ElementType::f64) return combine(a, b, std::minus(), std::minus());
  return combine_reals(a, b, [](Estimate x, Estimate y) { return f64_sum(x, -y); });
}

Value multiply(const Value& a, const Value& b) {
  if (a.type == ElementType::f64) return combine_reals(a, b, f64_product);
  return combine(a, b, std::multiplies(), checked_product);
}

// Integers are truncated. The reciprocal of a huge divisor is subnormal, and may be flushed.
Value divide(const Profile& profile, const Value& a, const Value& b) {
  if (!is_real(a.type)) {
    // Below 2^53, rounding never lifts a quotient to a whole number.
    const auto whole = [](double x, double y) { return std::trunc(x / y); };
    if (std::optional<Value> y = combine_plain(a, b, a.type, whole)) return std::move(*y);
    return combine_integers(
        a, b, [](WideInteger x, WideInteger y) { return y == 0 ? no_integer : x / y; },
        [](Estimate x, Estimate y) { return std::ceil((x / y).bound); });
  }
  const double relative = Precision(profile, a.type).division_error();
  const double huge = 1 / flush_limit(a.type);
  return combine_reals(a, b, [=](Estimate x, Estimate y) {
    Estimate quotient = x / y;
    if (!std::isfinite(quotient.value)) return quotient;
    const double reach = std::abs(quotient.value) + quotient.bound;
    const bool exact = y.bound == 0 && is_power_of_two(y.value);
    quotient.bound += std::abs(y.value) > huge ? reach : exact ? 0 : relative * reach;
    return quotient;
  });
}

Value maximum(const Value& a, const Value& b) {
  return combine(
      a, b, [](Estimate x, Estimate y) { return maximum(x, y); },
      [](WideInteger x, WideInteger y) { return std::max(x, y); });
}

Value minimum(const Value& a, const Value& b) {
  return combine(
      a, b, [](Estimate x, Estimate y) { return minimum(x, y); },
      [](WideInteger x, WideInteger y) { return std::min(x, y); });
}

}  // namespace plumb::reference
