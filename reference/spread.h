#pragma once

#include "reference/value.h"

namespace plumb::reference {

// The size of some numbers, and how many bits they span.
struct Spread {
  double largest = 0;       // Magnitude. Infinite if any number is not finite.
  double grain = infinity;  // The largest power of two that divides every number.

  static Spread of(std::span<const double> numbers);

  // Of its reals, which need not be widened.
  static Spread of(const Value& x);

  // Whether every multiple of the grain up to `largest` is a normal number of the format.
  [[nodiscard]] bool fits(const FloatFormat& format) const;
};

}  // namespace plumb::reference
