#pragma once

#include "reference/estimate.h"

namespace plumb::reference {

// The steps of a device that works on data of some type, each with its own rounding. The errors of
// functions are OpenCL's limits.
struct Precision {
  double roundoff;
  double function_error;
  double step_floor;  // What one operation may flush to zero.
  double floor;       // The same for a function, or a product and a sum.
  double largest;     // Beyond it, an intermediate result overflows.

  Precision(const Profile& profile, ElementType type);

  // 2.5 units in the last place, which also cover a product with the reciprocal.
  [[nodiscard]] double division_error() const { return 5 * roundoff + function_error; }

  [[nodiscard]] Estimate rounded(Estimate x) const { return step(x, roundoff); }
  [[nodiscard]] Estimate add(Estimate a, Estimate b) const { return rounded(a + b); }
  [[nodiscard]] Estimate subtract(Estimate a, Estimate b) const { return rounded(a - b); }
  [[nodiscard]] Estimate multiply(Estimate a, Estimate b) const { return rounded(a * b); }
  [[nodiscard]] Estimate divide(Estimate a, Estimate b) const {
    return step(a / b, division_error());
  }

  // The result of several steps that together have this relative error.
  [[nodiscard]] Estimate within(Estimate x, double relative) const {
    return {x.value, widened(x, relative, floor)};
  }

  // Of a base that cannot be negative.
  [[nodiscard]] Estimate power(Estimate base, double exponent) const;
  [[nodiscard]] Estimate log(Estimate x) const;

 private:
  // After a step that may overflow, nothing is certain.
  [[nodiscard]] double widened(Estimate x, double relative, double least) const {
    const double reach = finite_size(x.value) + x.bound;
    return reach > largest ? infinity : x.bound + relative * reach + least;
  }

  // One operation keeps an exact zero, and does not round what is not finite.
  [[nodiscard]] Estimate step(Estimate x, double relative) const {
    const double size = std::abs(x.value);
    const double bound = size + x.bound == 0 ? 0 : widened(x, relative, step_floor);
    return {x.value, size < infinity ? bound : x.bound};
  }
};

// The type whose arithmetic serves where the two meet. Only f64 asks for more than f32's.
inline ElementType narrower(ElementType a, ElementType b) { return a == ElementType::f64 ? b : a; }

}  // namespace plumb::reference
