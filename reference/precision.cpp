#include "reference/precision.h"

namespace plumb::reference {

Precision::Precision(const Profile& profile, ElementType type)
    : roundoff(profile.roundoff(type)),
      function_error(profile.function_error),
      step_floor(flush_limit(type) + profile.accumulator(type).half_ulp(0)),
      floor(step_floor + flush_limit(type)),
      largest(profile.accumulator(type).max) {}

Estimate Precision::log(Estimate x) const {
  const double y = std::log(x.value);
  if (x.bound > 0 && x.bound >= std::abs(x.value)) return {y, infinity};
  if (!std::isfinite(y)) return {y, 0};
  // Three units in the last place. Near 1, fast logarithms keep only an absolute error.
  return within({y, -std::log1p(-x.bound / x.value) + 8 * roundoff + function_error},
                6 * roundoff + function_error);
}

}  // namespace plumb::reference
