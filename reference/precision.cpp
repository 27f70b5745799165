#include "reference/precision.h"

namespace plumb::reference {

Precision::Precision(const Profile& profile, ElementType type)
    : roundoff(profile.roundoff(type)),
      function_error(profile.function_error),
      step_floor(flush_limit(type) + profile.accumulator(type).half_ulp(0)),
      floor(step_floor + flush_limit(type)),
      largest(profile.accumulator(type).max) {}

Estimate Precision::power(Estimate base, double exponent) const {
  if (exponent == 1) return base;
  const auto raised = [&](double x) {
    return exponent == 0.5    ? std::sqrt(x)
           : exponent == -0.5 ? 1 / std::sqrt(x)
                              : std::pow(x, exponent);
  };
  Estimate y{raised(base.value)};
  if (!std::isfinite(base.value)) return {y.value, base.bound < infinity ? 0 : infinity};
  const double change = std::abs(exponent) * base.bound / base.value;
  if (change >= 0 && std::max(change, base.bound / base.value) < 0x1p-12) {
    y.bound = y.value * change * (1 + 0x1p-10);
  } else if (base.bound != 0) {
    y.bound = std::max(std::abs(raised(std::max(base.value - base.bound, 0.0)) - y.value),
                       std::abs(raised(base.value + base.bound) - y.value));
  }
  // A square root is good to 3 units in the last place, and pow to 16. Taken as exp(p log x), it
  // also magnifies the rounding of p and of the logarithm.
  const double units = exponent == 0.5             ? 6
                       : exponent == -0.5          ? 11
                       : finite_size(y.value) == 0 ? 0
                                                   : 32 + 4 * std::abs(std::logb(y.value));
  return within(y, units * roundoff + function_error);
}

Estimate Precision::log(Estimate x) const {
  const double y = std::log(x.value);
  if (x.bound > 0 && x.bound >= std::abs(x.value)) return {y, infinity};
  if (!std::isfinite(y)) return {y, 0};
  // Three units in the last place. Near 1, fast logarithms keep only an absolute error.
  return within({y, -std::log1p(-x.bound / x.value) + 8 * roundoff + function_error},
                6 * roundoff + function_error);
}

}  // namespace plumb::reference
