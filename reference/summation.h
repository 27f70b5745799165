#pragma once

// Sums of numbers that carry a bound.

#include "reference/operator.h"
#include "reference/precision.h"

namespace plumb::reference {

// Zeros, with room for a bound on each.
Value bounded_zeros(ElementType type, Shape shape);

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
};

// |x|^p
inline Estimate power_of_size(const Precision& precision, Estimate x, std::int64_t p) {
  x.value = std::abs(x.value);
  return p == 1   ? x
         : p == 2 ? precision.multiply(x, x)
                  : precision.power(x, static_cast<double>(p));
}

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
    const double division = precision.division_error() * terms.magnitude;
    return {terms.sum / count, (total(terms).bound + division) / count + precision.floor * count};
  }
};

// The attribute p of the Lp operators.
std::int64_t norm_order(const Node& node);

}  // namespace plumb::reference
