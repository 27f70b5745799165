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
  [[nodiscard]] bool sign_is_open() const { return bound > 0 && !(bound < std::abs(value)); }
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

// How far a function can move, given its values at the ends of the operand's interval.
inline double farthest(double value, double one_end, double other_end) {
  const auto distance = [value](double end) {
    if (end == value || (std::isnan(end) && std::isnan(value))) return 0.0;
    return std::isnan(end - value) ? infinity : std::abs(end - value);
  };
  return std::max(distance(one_end), distance(other_end));
}

// These pass the operands' bounds on, and add none of their own.

inline Estimate operator-(Estimate x) { return {-x.value, x.bound}; }
inline Estimate operator+(Estimate a, Estimate b) { return {a.value + b.value, a.bound + b.bound}; }
inline Estimate operator-(Estimate a, Estimate b) { return a + -b; }

inline Estimate operator*(Estimate a, Estimate b) {
  const double y = a.value * b.value;
  if (a.bound == 0 && b.bound == 0) return {y};
  if (a.bound == infinity || b.bound == infinity) return {y, infinity};
  if (!std::isfinite(y)) return {y, a.sign_is_open() || b.sign_is_open() ? infinity : 0};
  return {y, std::abs(a.value) * b.bound + std::abs(b.value) * a.bound + a.bound * b.bound};
}

inline Estimate operator/(Estimate a, Estimate b) {
  const double y = a.value / b.value;
  if (a.bound == 0 && b.bound == 0) return {y};
  if (a.bound == infinity || b.sign_is_open()) return {y, infinity};
  if (!std::isfinite(y)) return {y, a.sign_is_open() ? infinity : 0};
  return {y, (a.bound + std::abs(y) * b.bound) / (std::abs(b.value) - b.bound)};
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

// The steps of a device that works on data of some type, each with its own rounding.
class Arithmetic {
 public:
  Arithmetic(const Profile& profile, ElementType type)
      : roundoff_(profile.roundoff(type)),
        // 2.5 units in the last place are OpenCL's limit, and cover a product with the reciprocal.
        division_error_(5 * roundoff_ + profile.function_error),
        floor_(flush_limit(type) + profile.accumulator(type).half_ulp(0)),
        largest_(profile.accumulator(type).max) {}

  [[nodiscard]] Estimate rounded(Estimate x) const { return within(x, roundoff_); }
  [[nodiscard]] Estimate add(Estimate a, Estimate b) const { return rounded(a + b); }
  [[nodiscard]] Estimate subtract(Estimate a, Estimate b) const { return rounded(a - b); }
  [[nodiscard]] Estimate multiply(Estimate a, Estimate b) const { return rounded(a * b); }
  [[nodiscard]] Estimate divide(Estimate a, Estimate b) const {
    return within(a / b, division_error_);
  }

  [[nodiscard]] double division_error() const { return division_error_; }

 private:
  [[nodiscard]] Estimate within(Estimate x, double relative) const {
    const double reach = std::abs(x.value) + x.bound;
    if (reach == 0 || !std::isfinite(x.value)) return x;
    // After a step that may overflow, nothing is certain.
    return {x.value, reach > largest_ ? infinity : x.bound + relative * reach + floor_};
  }

  double roundoff_;
  double division_error_;
  double floor_;
  double largest_;
};

}  // namespace plumb::reference
