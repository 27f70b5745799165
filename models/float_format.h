#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

namespace plumb {

inline constexpr double infinity = std::numeric_limits<double>::infinity();
inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

// 2^exponent, for the exponent of a normal double.
constexpr double power_of_two(int exponent) {
  return std::bit_cast<double>(static_cast<std::uint64_t>(exponent + 1023) << 52);
}

// A binary floating-point type, described well enough to round to it and to encode it.
struct FloatFormat {
  enum class Specials : std::uint8_t {
    ieee,                  // Infinities and NaNs take the top exponent.
    nan_is_all_ones,       // No infinity.
    nan_is_negative_zero,  // No infinity and one zero.
    none,                  // Every code is a number.
    exponent_only,         // Unsigned powers of two, no zero; all ones is NaN.
  };

  int bits = 0;
  int fraction_bits = 0;
  int min_exponent = 0;  // Of a normal number.
  double max = 0;
  Specials specials = Specials::ieee;

  [[nodiscard]] constexpr double min_normal() const { return power_of_two(min_exponent); }

  // The largest relative error of rounding to nearest.
  [[nodiscard]] constexpr double unit_roundoff() const { return power_of_two(-fraction_bits - 1); }

  // Half the gap between the numbers of this format around `x`.
  [[nodiscard]] double half_ulp(double x) const {
    const auto binade = std::bit_cast<double>(std::bit_cast<std::uint64_t>(x) & (0x7ffULL << 52));
    return std::max(binade, min_normal()) * unit_roundoff();
  }

  // To nearest, ties to even, in one step. Beyond the range the result is infinite.
  [[nodiscard]] double round(double x) const {
    if (bits == 64) return x;
    // Adding a number whose last place is the gap makes the processor do the rounding.
    const double shifter = half_ulp(std::min(std::abs(x), max)) * 0x1p53;
    const double rounded = (std::abs(x) + shifter) - shifter;
    return std::copysign(rounded > max ? infinity : rounded, x);
  }

  // Rounds first. Without an infinity, overflow gives NaN, or failing that the largest number.
  [[nodiscard]] std::uint64_t encode(double x) const;
  [[nodiscard]] double decode(std::uint64_t code) const;
};

}  // namespace plumb
