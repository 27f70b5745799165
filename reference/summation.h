#pragma once

// Sums, powers and logarithms of numbers that carry a bound.

#include "reference/estimate.h"
#include "reference/operator.h"

namespace plumb::reference {

// Zeros, with room for a bound on each.
Value bounded_zeros(ElementType type, Shape shape);

// The type whose arithmetic serves where the two meet. Only f64 asks for more than f32's.
inline ElementType narrower(ElementType a, ElementType b) { return a == ElementType::f64 ? b : a; }

// Single operations as a device does them on data of some type. The errors of functions are
// OpenCL's limits.
struct Precision {
  double roundoff;
  double function_error;
  double floor;    // What may be flushed to zero.
  double largest;  // Beyond it, an intermediate result overflows.

  Precision(const Call& call, ElementType type);

  [[nodiscard]] Estimate rounded(Estimate x, double relative) const {
    const double reach = finite_size(x.value) + x.bound;
    return {x.value, reach > largest ? infinity : x.bound + relative * reach + floor};
  }
  [[nodiscard]] Estimate add(Estimate a, Estimate b) const { return rounded(a + b, roundoff); }
  [[nodiscard]] Estimate multiply(Estimate a, Estimate b) const { return rounded(a * b, roundoff); }
  [[nodiscard]] Estimate divide(Estimate a, Estimate b) const {
    return rounded(a / b, 5 * roundoff + function_error);
  }

  // Of a base that cannot be negative.
  [[nodiscard]] Estimate power(Estimate base, double exponent) const;
  [[nodiscard]] Estimate log(Estimate x) const;
};

// The terms of a sum.
struct Terms {
  double sum = 0;
  double magnitude = 0;
  double inherited = 0;

  void add(Estimate term) {
    sum += term.value;
    magnitude += finite_size(term.value);
    inherited += term.bound;
  }

  // Adds |x|^p.
  void add_power(const Precision& precision, Estimate x, std::int64_t p) {
    x.value = std::abs(x.value);
    add(p == 1   ? x
        : p == 2 ? precision.multiply(x, x)
                 : precision.power(x, static_cast<double>(p)));
  }
};

// A sum of so many terms, in any order.
struct Summation {
  Precision precision;
  double count;
  double relative;

  Summation(const Call& call, ElementType type, std::int64_t terms);

  [[nodiscard]] Estimate total(const Terms& terms) const {
    const double reach = terms.magnitude + terms.inherited;
    const double error = terms.inherited + relative * reach + precision.floor * count;
    return {terms.sum, reach > precision.largest ? infinity : error};
  }

  // The division may come first, on each term. The mean of nothing is undefined.
  [[nodiscard]] Estimate mean(const Terms& terms) const {
    const double division = (5 * precision.roundoff + precision.function_error) * terms.magnitude;
    return {terms.sum / count, (total(terms).bound + division) / count + precision.floor * count};
  }
};

// The attribute p of the Lp operators.
std::int64_t norm_order(const Node& node);

}  // namespace plumb::reference
