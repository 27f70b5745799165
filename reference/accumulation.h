#pragma once

// The accuracy class of convolutions and matrix products.

#include <functional>

#include "reference/operator.h"

namespace plumb::reference {

// y = scale * sum(a b) + addend_scale * addend
struct SumOfProducts {
  const Value& a;
  const Value& b;
  Shape shape;
  std::int64_t terms;  // In the longest sum.

  // Adds the sums for two operands shaped like a and b to y. It is also run on magnitudes.
  std::function<void(const Reals& a, const Reals& b, Reals& y)> add_sums;

  const Value* addend = nullptr;  // Already of the result's shape.
  double scale = 1;
  double addend_scale = 1;
  bool convolution = false;
};

Value accumulate(const Call& call, const SumOfProducts& sum);

// The error of `roundings` roundings in any order, relative to the sum of the terms' magnitudes.
double worst_case_error(double roundoff, std::int64_t roundings);

// The same, or less where the call's data is random.
double accumulation_error(const Call& call, ElementType type, std::int64_t roundings);

// The size of some numbers, and how many bits they span.
struct Spread {
  double largest = 0;       // Magnitude. Infinite if any number is not finite.
  double grain = infinity;  // The largest power of two that divides every number.

  static Spread of(std::span<const double> numbers);

  // Whether every multiple of the grain up to `largest` is a normal number of the format.
  [[nodiscard]] bool fits(const FloatFormat& format) const;
};

}  // namespace plumb::reference
