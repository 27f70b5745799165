#pragma once

// Arithmetic on numbers that carry a bound, for operators that are made of several steps.

#include "models/error.h"
#include "reference/profile.h"
#include "reference/value.h"

namespace plumb::reference {

// An exact value, and how far from it a right implementation may be.
struct Estimate {
  double value = 0;
  double bound = 0;

  [[nodiscard]] double low() const { return value - bound; }
  [[nodiscard]] double high() const { return value + bound; }
  [[nodiscard]] bool sign_is_open() const { return sign_doubt() > 0; }

  // The bound if it reaches across zero, and otherwise nothing.
  [[nodiscard]] double sign_doubt() const {
    const double size = std::isnan(value) ? 0 : std::abs(value);
    return bound >= size ? bound : 0;
  }
};

// An infinity or a NaN decides a result without any rounding, so it has no size here.
inline double finite_size(double x) { return std::abs(x) < infinity ? std::abs(x) : 0; }

inline Estimate estimate_at(const Value& x, std::size_t i) { return {x.reals[i], x.bound_at(i)}; }

// For an element of any numeric type. Past 2^53 an integer is rounded.
inline Estimate number_at(const Value& x, std::size_t i) {
  if (!x.reals.empty()) return estimate_at(x, i);
  return {static_cast<double>(number_of(x.type, x.integers[i])), x.bound_at(i)};
}

inline Estimate one_number(const Value& x, std::string_view name) {
  if (x.size() != 1) fail("{} must be one number, not {}", name, to_string(x.shape));
  return number_at(x, 0);
}

// Into an element that has no bound yet.
inline void store(Value& y, std::size_t i, Estimate estimate) {
  y.reals[i] = estimate.value;
  if (estimate.bound == 0) return;
  if (y.bound.empty()) y.bound.resize(y.reals.size());
  y.bound[i] = std::isnan(estimate.bound) ? infinity : estimate.bound;
}

// An operand below the normal range may be read as zero.
inline Estimate flushed(Estimate x, double limit) {
  return {x.value, std::abs(x.value) < limit ? x.bound + std::abs(x.value) : x.bound};
}

// Infinite between NaN and a number.
inline double distance(double a, double b) {
  const double gap = std::abs(b - a);
  const double from_nan = std::isnan(b) ? 0 : infinity;
  const double from_number = a == b ? 0 : std::isnan(gap) ? infinity : gap;
  return std::isnan(a) ? from_nan : from_number;
}

// How far a function can move, given its values at the ends of the operand's interval.
inline double farthest(double value, double one_end, double other_end) {
  return std::max(distance(value, one_end), distance(value, other_end));
}

// An integer whose bound reaches past its type may have wrapped.
inline double within_type(double bound, WideInteger integer, const IntegerRange& range) {
  const auto room = static_cast<double>(std::min(integer - range.min, range.max - integer));
  return bound > room ? infinity : bound;
}

// What finite operands pass on to their product, and to a quotient by one whose sign is certain.
inline double product_error(Estimate a, Estimate b) {
  return std::abs(a.value) * b.bound + std::abs(b.value) * a.bound + a.bound * b.bound;
}
inline double quotient_error(Estimate a, Estimate b) {
  return (a.bound + std::abs(a.value / b.value) * b.bound) / (std::abs(b.value) - b.bound);
}

// These pass the operands' bounds on, and add none of their own. They choose between numbers, one
// condition at a time, which is the form that the compiler can vectorise.

inline Estimate operator-(Estimate x) { return {-x.value, x.bound}; }
inline Estimate operator+(Estimate a, Estimate b) { return {a.value + b.value, a.bound + b.bound}; }
inline Estimate operator-(Estimate a, Estimate b) { return a + -b; }

inline Estimate operator*(Estimate a, Estimate b) {
  const double y = a.value * b.value;
  const double passed = product_error(a, b);
  const double of_infinite = a.sign_doubt() + b.sign_doubt() > 0 ? infinity : 0;
  const double bound = std::abs(y) < infinity ? passed : of_infinite;
  return {y, a.bound == infinity ? infinity : b.bound == infinity ? infinity : bound};
}

inline Estimate operator/(Estimate a, Estimate b) {
  const double y = a.value / b.value;
  const double passed = quotient_error(a, b);
  const double of_infinite = a.sign_doubt() > 0 ? infinity : 0;
  const double bound = std::abs(y) < infinity ? passed : of_infinite;
  const double doubt = b.sign_doubt() + (a.bound == infinity ? 1 : 0);
  return {y, doubt > 0 ? infinity : bound};
}

// The standard does not say what a selection makes of NaN.
inline Estimate maximum(Estimate a, Estimate b) {
  if (std::isnan(a.value) || std::isnan(b.value)) return {not_a_number, infinity};
  const double y = std::max(a.value, b.value);
  if (a.bound == 0 && b.bound == 0) return {y};
  if (a.bound == infinity || b.bound == infinity) return {y, infinity};
  // The bound of the loser counts as far as it reaches past the winner.
  const auto reach = [y](Estimate x) { return x.value == y ? x.bound : x.bound - (y - x.value); };
  return {y, std::max(reach(a), reach(b))};
}

inline Estimate minimum(Estimate a, Estimate b) { return -maximum(-a, -b); }

}  // namespace plumb::reference
