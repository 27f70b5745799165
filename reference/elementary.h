#pragma once

// The commonest functions without branches or calls, so that loops over them are vectorised. Unlike
// the C library's, they give the same bits on every processor. elementary_test.cpp holds each to
// its error, of at most 2.5 units in the last place.

#include <array>
#include <numbers>

#include "models/float_format.h"

namespace plumb::reference::elementary {
namespace detail {

// ln 2 in two parts. The first has so few bits that its product with any exponent is exact.
inline constexpr double ln2_high = 0x1.62e42fee00000p-1;  // NOLINT(modernize-use-std-numbers)
inline constexpr double ln2_low = 0x1.a39ef35793c76p-33;

// Adding this rounds to a whole number, and leaves that in the low bits.
inline constexpr double shifter = 0x1.8p52;

// The coefficients start with the constant. The even and the odd ones form two short chains.
template <std::size_t N>
double polynomial(double x, const std::array<double, N>& coefficients) {
  double upper = coefficients[N - 1];
  double lower = coefficients[N - 2];
#pragma GCC unroll 32
  for (std::size_t k = 3; k <= N; ++k) {
    const double next = std::fma(upper, x * x, coefficients[N - k]);
    upper = lower;
    lower = next;
  }
  return std::fma(upper, x, lower);
}

// Changes the sign if the top bit is set.
inline double flipped(double x, std::uint64_t bits) {
  return std::bit_cast<double>(std::bit_cast<std::uint64_t>(x) ^ (bits & std::uint64_t{1} << 63));
}

inline double two_to_the(double whole) {
  return std::bit_cast<double>((std::bit_cast<std::uint64_t>(whole + shifter) + 1023) << 52);
}

// A NaN stays one.
inline double clamped(double x, double low, double high) {
  const double raised = x < low ? low : x;
  return raised > high ? high : raised;
}

// exp(x + beyond) = 2^k (1 + r + tail), where |r| <= ln 2 / 2. The polynomial interpolates at
// Chebyshev's nodes, as do those of erf.
struct Reduced {
  std::uint64_t exponents;  // Its low bits hold k with twice the bias.
  double k;
  double r;
  double tail;

  explicit Reduced(double x, double beyond = 0) {
    constexpr double biased_shifter = shifter + 2 * 1023;
    const double shifted = std::fma(x, std::numbers::log2e, biased_shifter);
    exponents = std::bit_cast<std::uint64_t>(shifted);
    k = shifted - biased_shifter;
    const double high = std::fma(k, -ln2_high, x);
    const double low = std::fma(k, -ln2_low, beyond);
    r = high + low;
    const double lost = (high - r) + low;
    const double from3 = polynomial(
        r, std::array{0x1.5555555555556p-3, 0x1.5555555555555p-5, 0x1.11111111109b0p-7,
                      0x1.6c16c16c167e0p-10, 0x1.a01a01a7c6560p-13, 0x1.a01a01a47c4a2p-16,
                      0x1.71de0da5c30dbp-19, 0x1.27e4e1ef97653p-22, 0x1.af38be34c9e9cp-26,
                      0x1.1f66eb38288bfp-29});
    tail = std::fma(r * r, 0.5, std::fma(r, std::fma(r * r, from3, lost), lost));
  }
};

// large + small + tail, with what the first sum rounds away.
inline double careful_sum(double large, double small, double tail) {
  const double sum = large + small;
  return sum + (((large - sum) + small) + tail);
}

// Of the sum of x and a number far below it.
inline double exp_of_sum(double x, double beyond) {
  const Reduced e(clamped(x, -746, 710), beyond);
  // Two factors reach the subnormal numbers and infinity.
  const std::uint64_t half = e.exponents >> 1;
  return careful_sum(1, e.r, e.tail) * std::bit_cast<double>(half << 52) *
         std::bit_cast<double>((e.exponents - half) << 52);
}

// A normal x as 2^k (1 + f), with 1 + f near 1. The logarithm of that is 2 atanh(f / (2 + f)).
struct Binade {
  double k;
  double f;

  explicit Binade(double x) {
    constexpr auto root_of_half = std::bit_cast<std::uint64_t>(0x1.6a09e667f3bcdp-1);
    const std::uint64_t moved =
        std::bit_cast<std::uint64_t>(x) + (std::bit_cast<std::uint64_t>(1.0) - root_of_half);
    k = std::bit_cast<double>(moved >> 52 | std::bit_cast<std::uint64_t>(0x1p52)) - (0x1p52 + 1023);
    f = std::bit_cast<double>((moved << 12 >> 12) + root_of_half) - 1;
  }
};

// (2 atanh(s) - 2 s - 2 s^3 / 3) / s^5, of the square of s.
inline double atanh_from5(double z) {
  return polynomial(z, std::array{2.0 / 5, 2.0 / 7, 2.0 / 9, 2.0 / 11, 2.0 / 13, 2.0 / 15, 2.0 / 17,
                                  2.0 / 19, 2.0 / 21, 2.0 / 23, 2.0 / 25});
}

// log(2^exponent x) + correction, for a normal x.
inline double log_of_normal(double x, double exponent, double correction) {
  const auto [own, f] = Binade(x);
  const double k = own + exponent;
  const double s = f / (2 + f);
  const double z = s * s;
  const double half_square = 0.5 * f * f;
  const double series = std::fma(z, std::fma(z, atanh_from5(z), 2.0 / 3), half_square);
  return careful_sum(k * ln2_high, f,
                     std::fma(s, series, std::fma(k, ln2_low, correction)) - half_square);
}

// The logarithm of a normal x to 63 bits, as the sum of two numbers.
inline std::array<double, 2> long_log(double x) {
  const auto [k, f] = Binade(x);
  const double divisor = 2 + f;
  const double inverse = 1 / divisor;
  const double s = f * inverse;
  const double s_low = (std::fma(-s, divisor, f) - s * ((2 - divisor) + f)) * inverse;
  const double z = s * s;
  const double cube = z * s;
  const double cube_low = std::fma(std::fma(s, s, -z), s, std::fma(z, s, -cube));
  constexpr double two_thirds = 2.0 / 3;
  constexpr double two_thirds_low = 0x1.5555555555555p-55;
  const double third = cube * two_thirds;
  const double third_low = std::fma(cube_low, two_thirds, std::fma(cube, two_thirds, -third));
  const double leading = 2 * s + third;
  const double high = k * ln2_high + leading;
  const double lost = ((2 * s - leading) + third) + ((k * ln2_high - high) + leading);
  const double small = std::fma(2 * s_low, std::fma(z, 1 + z, 1), third_low + lost);
  const double low =
      std::fma(cube, std::fma(z, atanh_from5(z), two_thirds_low), std::fma(k, ln2_low, small));
  const double sum = high + low;
  return {sum, (high - sum) + low};
}

}  // namespace detail

inline double exp(double x) { return detail::exp_of_sum(x, 0); }

inline double expm1(double x) {
  using namespace detail;
  const auto [exponents, k, r, tail] = Reduced(clamped(x, -40, 710));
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

// NaN unless x and the result are well inside the normal range. Then ask the C library.
inline double pow(double x, double p) {
  const double size = std::abs(x);
  const auto [log_high, log_low] = detail::long_log(size);
  const double high = p * log_high;
  const double y = detail::exp_of_sum(high, std::fma(p, log_low, std::fma(p, log_high, -high)));
  const double of_whole = std::rint(0.5 * p) == 0.5 * p ? y : -y;
  const double of_negative = std::rint(p) == p ? of_whole : not_a_number;
  const double of_normal = std::abs(high) < 700 ? (x < 0 ? of_negative : y) : not_a_number;
  return detail::clamped(size, 0x1p-1022, 0x1p1023) == size ? of_normal : not_a_number;
}

// Within 6 units in the last place, since it only serves beside 1.
inline double erfc(double x) {
  const double size = detail::clamped(std::abs(x), 0, 28);
  const double inverse = 1 / (size + 4);
  const double scaled = detail::polynomial(
      std::fma(2 * size, inverse, -1),
      std::array{0x1.18932bf08e154p+0,   -0x1.f3fe31ecb49bfp-1,  0x1.8be202d26c708p-1,
                 -0x1.14eacb1ad034dp-1,  0x1.52cac23710042p-2,   -0x1.645fd8a4bb724p-3,
                 0x1.38dbd2c8e9f9cp-4,   -0x1.b00c052c86320p-6,  0x1.908f471cb90dbp-8,
                 -0x1.269b51767caf1p-12, -0x1.dd2840d02b324p-12, 0x1.72cda104e3b5ap-13,
                 -0x1.e7f621ea58416p-19, -0x1.3c6e378e110f4p-16, 0x1.3b22565df4e28p-18,
                 0x1.7e40f266e8abdp-20,  -0x1.c8079bd21d2e5p-21, -0x1.45146d27d8c3dp-24,
                 0x1.1452436b3c1a3p-23,  0x1.d34614f2ae226p-30,  -0x1.481c3669b1b87p-26,
                 -0x1.f78317d688d5ep-31, 0x1.37ba1b9041732p-29,  0x1.082e8044ea406p-31});
  const double square = size * size;
  const double y = scaled * inverse * detail::exp_of_sum(-square, std::fma(-size, size, square));
  return x < 0 ? 2 - y : y;
}

inline double erf(double x) {
  const double size = detail::clamped(std::abs(x), 0, 6);
  const double beyond_one = detail::polynomial(
      size * size, std::array{0x1.06eba8214db69p-3, -0x1.812746b0379e6p-2, 0x1.ce2f21a042b30p-4,
                              -0x1.b82ce31284e00p-6, 0x1.565bcd0dbaa38p-8, -0x1.c02db3dac435fp-11,
                              0x1.f9a321d5b8e1ep-14, -0x1.f4d1e3183f7aep-17, 0x1.b9df224ca4b97p-20,
                              -0x1.5f1ecb6f0764cp-23, 0x1.f7b4bf3b13964p-27, -0x1.389d4f2641625p-30,
                              0x1.05ffd737fb32ep-34});
  return std::copysign(size < 1 ? std::fma(size, beyond_one, size) : 1 - erfc(size), x);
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
