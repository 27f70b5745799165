#pragma once

// The commonest functions without branches or calls, so that loops over them are vectorised. Unlike
// the C library's, they give the same bits on every processor. Each errs by less than one unit in
// the last place, and the hyperbolic ones by less than 2.5, much as the library's do.

#include <numbers>

#include "models/float_format.h"

namespace plumb::reference::elementary {
namespace detail {

// ln 2 in two parts. The first has so few bits that its product with any exponent is exact.
inline constexpr double ln2_high = 0x1.62e42fee00000p-1;  // NOLINT(modernize-use-std-numbers)
inline constexpr double ln2_low = 0x1.a39ef35793c76p-33;

// Adding this rounds to a whole number, and leaves that in the low bits.
inline constexpr double shifter = 0x1.8p52;

inline double nearest_whole(double x) { return (x + shifter) - shifter; }

inline double two_to_the(double whole) {
  return std::bit_cast<double>((std::bit_cast<std::uint64_t>(whole + shifter) + 1023) << 52);
}

// A NaN stays one.
inline double clamped(double x, double low, double high) {
  const double raised = x < low ? low : x;
  return raised > high ? high : raised;
}

// exp(x) = 2^k (1 + r + tail), by Taylor's series on |r| <= ln 2 / 2.
struct Reduced {
  double k;
  double r;
  double tail;

  explicit Reduced(double x) : k(nearest_whole(x * std::numbers::log2e)) {
    const double high = x - k * ln2_high;
    const double low = k * ln2_low;
    r = high - low;
    const double r2 = r * r;
    const double r4 = r2 * r2;
    const double from3 = (1.0 / 6 + r * (1.0 / 24)) + r2 * (1.0 / 120 + r * (1.0 / 720));
    const double from7 =
        (1.0 / 5040 + r * (1.0 / 40320)) + r2 * (1.0 / 362880 + r * (1.0 / 3628800));
    const double from11 = (1.0 / 39916800 + r * (1.0 / 479001600)) + r2 * (1.0 / 6227020800);
    const double lost = (high - r) - low;
    tail = 0.5 * r2 + (lost + r * (lost + r2 * (from3 + r4 * (from7 + r4 * from11))));
  }
};

// large + small + tail, with what the first sum rounds away.
inline double careful_sum(double large, double small, double tail) {
  const double sum = large + small;
  return sum + (((large - sum) + small) + tail);
}

// log(2^exponent x) + correction, for a normal x. It is 2 atanh((m - 1) / (m + 1)) for an m near 1.
inline double log_of_normal(double x, double exponent, double correction) {
  constexpr auto root_of_half = std::bit_cast<std::uint64_t>(0x1.6a09e667f3bcdp-1);
  const std::uint64_t moved =
      std::bit_cast<std::uint64_t>(x) + (std::bit_cast<std::uint64_t>(1.0) - root_of_half);
  const double k = std::bit_cast<double>(moved >> 52 | std::bit_cast<std::uint64_t>(0x1p52)) -
                   (0x1p52 + 1023) + exponent;
  const double f = std::bit_cast<double>((moved << 12 >> 12) + root_of_half) - 1;
  const double s = f / (2 + f);
  const double z = s * s;
  const double z2 = z * z;
  const double z4 = z2 * z2;
  const double from3 = (2.0 / 3 + z * (2.0 / 5)) + z2 * (2.0 / 7 + z * (2.0 / 9));
  const double from11 = (2.0 / 11 + z * (2.0 / 13)) + z2 * (2.0 / 15 + z * (2.0 / 17));
  const double series = z * (from3 + z4 * (from11 + z4 * (2.0 / 19 + z * (2.0 / 21))));
  const double half_square = 0.5 * f * f;
  return careful_sum(k * ln2_high, f,
                     (s * (half_square + series) + (k * ln2_low + correction)) - half_square);
}

}  // namespace detail

inline double exp(double x) {
  using namespace detail;
  const auto [k, r, tail] = Reduced(clamped(x, -746, 710));
  // Two factors reach the subnormal numbers and infinity.
  const double half = nearest_whole(0.5 * k);
  return careful_sum(1, r, tail) * two_to_the(half) * two_to_the(k - half);
}

inline double expm1(double x) {
  using namespace detail;
  const auto [k, r, tail] = Reduced(clamped(x, -40, 710));
  // Of half the result, which cannot overflow on the way.
  const double power = two_to_the(k - 1);
  const double base = power - 0.5;
  const double lost = k > 0 ? (power - base) - 0.5 : 0;
  return std::abs(x) < 0x1p-54 ? x : 2 * careful_sum(base, power * r, power * tail + lost);
}

inline double tanh(double x) {
  const double t = expm1(2 * detail::clamped(std::abs(x), 0, 22));
  return std::copysign(t / (t + 2), x);
}

inline double log(double x) {
  const bool tiny = x < 0x1p-1022;
  const double y = detail::log_of_normal(tiny ? x * 0x1p54 : x, tiny ? -54 : 0, 0);
  const double of_positive = x < infinity ? y : x;
  return x < 0 ? not_a_number : x == 0 ? -infinity : of_positive;
}

// For an x that is not negative.
inline double log1p(double x) {
  const double sum = 1 + x;
  const double y = detail::log_of_normal(sum, 0, (x - (sum - 1)) / sum);
  return x < infinity ? y : x;
}

// Near the end of the range exp(x) overflows, but half of it does not.
inline double cosh(double x) {
  const double size = std::abs(x);
  const double e = exp(size > 700 ? 0.5 * size : size);
  return size > 700 ? 0.5 * e * e : 0.5 * e + 0.5 / e;
}

inline double sinh(double x) {
  const double size = std::abs(x);
  const double t = expm1(size > 700 ? 0.5 * size : size);
  return std::copysign(size > 700 ? 0.5 * t * t : 0.5 * (t + t / (t + 1)), x);
}

// Where the square could overflow, this and the next are log(2x).
inline double asinh(double x) {
  const double size = std::abs(x);
  const double square = size * size;
  const double y = log1p(size > 0x1p60 ? size : size + square / (1 + std::sqrt(1 + square)));
  return std::copysign(y + (size > 0x1p60 ? std::numbers::ln2 : 0), x);
}

inline double acosh(double x) {
  const double t = x - 1;
  const double y = log1p(x > 0x1p60 ? x : t + std::sqrt(2 * t + t * t));
  return x < 1 ? not_a_number : y + (x > 0x1p60 ? std::numbers::ln2 : 0);
}

inline double atanh(double x) {
  const double size = std::abs(x);
  const double y = 0.5 * log1p(2 * size + 2 * size * size / (1 - size));
  return size > 1 ? not_a_number : std::copysign(y, x);
}

}  // namespace plumb::reference::elementary
