#pragma once

#include "reference/precision.h"
#include "reference/strips.h"

namespace plumb::reference {

// As std::logb, of a finite number that is not zero, but in a form that is vectorised.
inline double binary_exponent(double x) {
  const double raise = std::abs(x) < 0x1p-1022 ? 0x1p54 : 1;
  const std::uint64_t field = std::bit_cast<std::uint64_t>(std::abs(x) * raise) >> 52;
  return std::bit_cast<double>(field | std::bit_cast<std::uint64_t>(0x1p52)) - 0x1p52 -
         (raise > 1 ? 1023 + 54 : 1023);
}

// y = pow(x, p), as C defines it.
void raise(std::size_t count, const double* x, const double* p, double* y);

// Precision::power of each base.
Strip powers_of(const Precision& precision, std::size_t count, Strip bases, double exponent,
                StripScratch& room);

}  // namespace plumb::reference
