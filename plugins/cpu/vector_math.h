#pragma once

// The functions of neural networks for f32, without branches or calls so that loops over them
// vectorise. Each is good to about 3 units in the last place.

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>

#define VECTOR_FUNCTIONS(X) \
  X(exp) X(expm1) X(tanh) X(log) X(log1p) X(erf) X(erfc) X(atan) X(asin) X(acos)

namespace plumb::cpu::math {

// The coefficients come lowest first.
template <class... Rest>
[[gnu::always_inline]] inline float polynomial(float x, float first, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return first;
  } else {
    return first + x * polynomial(x, rest...);
  }
}

// ln 2 in two parts, of which the first has few digits.
inline constexpr float ln2_high = 355.0F / 512;
inline constexpr auto ln2_low = static_cast<float>(std::numbers::ln2 - ln2_high);

// exp(x) = (1 + rest) * first * second. Two powers of two reach both ends of the range.
struct Exponential {
  [[gnu::always_inline]] explicit Exponential(float x) {
    const float limited = x < -104 ? -104 : x > 89 ? 89 : x;
    const float n = std::rint((x == x ? limited : 0) * std::numbers::log2e_v<float>);
    const float r = limited - n * ln2_high - n * ln2_low;
    rest =
        r +
        r * r * polynomial(r, 1.0F / 2, 1.0F / 6, 1.0F / 24, 1.0F / 120, 1.0F / 720, 1.0F / 5040);
    const auto whole = static_cast<std::int32_t>(n);
    first = std::bit_cast<float>((127 + (whole >> 1)) << 23);
    second = std::bit_cast<float>((127 + whole - (whole >> 1)) << 23);
  }

  float rest;
  float first;
  float second;
};

[[gnu::always_inline]] inline float exp(float x) {
  const Exponential e(x);
  return (1 + e.rest) * e.first * e.second;
}

[[gnu::always_inline]] inline float expm1(float x) {
  const Exponential e(x);
  const float scale = e.first * e.second;
  return x > 32 ? (1 + e.rest) * e.first * e.second : e.rest * scale + (scale - 1);
}

[[gnu::always_inline]] inline float tanh(float x) {
  const float t = expm1(-2 * std::fabs(x));
  return std::copysign(t / (t + 2), x);
}

// The one function of f64 whose library form is far behind. It goes as that of f32.
[[gnu::always_inline]] inline double tanh(double x) {
  // NOLINTNEXTLINE(modernize-use-std-numbers): only its first bits, and ln 2 = high + low.
  constexpr double high = 0x1.62e42ffp-1;
  constexpr auto low = static_cast<double>(std::numbers::ln2_v<long double> - high);
  const double power = std::fabs(x) > 32 ? -64 : -2 * std::fabs(x);
  const double n = std::rint((x == x ? power : 0) * std::numbers::log2e);
  const double r = power - n * high - n * low;
  double series = 1;
#pragma GCC unroll 12
  for (int k = 14; k > 2; --k) series = 1 + series * (r * (1.0 / k));
  const double rest = r + r * r / 2 * series;
  const auto scale =
      std::bit_cast<double>(static_cast<std::int64_t>(1023 + static_cast<std::int32_t>(n)) << 52);
  const double t = rest * scale + (scale - 1);
  return std::copysign(t / (t + 2), x);
}

// x = m 2^n with m near 1, and log m = 2 atanh((m - 1) / (m + 1)).
[[gnu::always_inline]] inline float log(float x) {
  using Limits = std::numeric_limits<float>;
  const bool tiny = x < Limits::min();
  const auto bits = std::bit_cast<std::uint32_t>(tiny ? x * 0x1p24F : x);
  const auto n = static_cast<std::int32_t>(
                     bits - std::bit_cast<std::uint32_t>(std::numbers::sqrt2_v<float> / 2)) >>
                 23;
  const float f = std::bit_cast<float>(bits - (static_cast<std::uint32_t>(n) << 23)) - 1;
  const float s = f / (f + 2);
  const float log_m =
      f - s * (f - s * s * polynomial(s * s, 2.0F / 3, 2.0F / 5, 2.0F / 7, 2.0F / 9));
  const auto exponent = static_cast<float>(tiny ? n - 24 : n);
  const float finite = exponent * ln2_high + (exponent * ln2_low + log_m);
  const float positive = x < Limits::infinity() ? finite : x;
  return x == 0 ? -Limits::infinity() : x < 0 ? Limits::quiet_NaN() : positive;
}

// The second term makes up for the rounding of 1 + x.
[[gnu::always_inline]] inline float log1p(float x) {
  const float sum = 1 + x;
  const float correction = (x - (sum - 1)) / sum;
  return log(sum) + (correction == correction ? correction : 0);
}

// The polynomials of erfc and of erf near 0 interpolate at Chebyshev's points, to within 7e-8.
[[gnu::always_inline]] inline float erfc(float x) {
  const float t = 1 / (1 + std::fabs(x) / 2);
  const float tail =
      exp(-x * x) * t *
      polynomial(t - 0.5F, 0.510791348F, 0.687160945F, 0.558945213F, 0.145741892F, -0.172105812F,
                 -0.102888001F, 0.0984107716F, 0.0452372121F, -0.0718601865F, 0.01823564F);
  return x < 0 ? 2 - tail : tail;
}

[[gnu::always_inline]] inline float erf(float x) {
  const float near =
      x * polynomial(x * x, 2 * std::numbers::inv_sqrtpi_v<float>, -0.376126267F, 0.112835947F,
                     -0.026854212F, 0.00518908742F, -0.000801686429F, 7.87587508e-05F);
  // The eighth root of erfc is smooth enough for a short polynomial.
  const float size = std::fabs(x) > 4 ? 4 : std::fabs(x);
  float tail = polynomial(size - 2.5F, 0.376871288F, -0.252148569F, 0.0399303138F, 0.0104574077F,
                          -0.00377113675F, -0.000152437104F, 0.000164208599F);
  for (int i = 0; i < 3; ++i) tail *= tail;
  return size < 1 ? near : std::copysign(1 - tail, x);
}

// Beyond this, f64 is too short to take whole turns off an angle.
inline constexpr float largest_angle = 0x1p20F;

// sin(x - turns pi), for `turns` that leave at most a right angle, with the sign of (-1)^odd.
[[gnu::always_inline]] inline float sine(float x, double turns, std::int32_t odd) {
  const auto r = static_cast<float>(x - turns * std::numbers::pi);
  const float size =
      std::fabs(r + r * r * r *
                        polynomial(r * r, -1.0F / 6, 1.0F / 120, -1.0F / 5040, 1.0F / 362880,
                                   -1.0F / 39916800, 1.0F / 6227020800.0F));
  const float sine = std::copysign(size < 1 ? size : 1, r);
  return (odd & 1) != 0 ? -sine : sine;
}

[[gnu::always_inline]] inline float sin(float x) {
  const double turns = std::rint(x * std::numbers::inv_pi);
  return x == 0 ? x : sine(x, turns, static_cast<std::int32_t>(turns));
}

[[gnu::always_inline]] inline float cos(float x) {
  const double turns = std::rint(x * std::numbers::inv_pi + 0.5);
  return sine(x, turns - 0.5, static_cast<std::int32_t>(turns));
}

// atan(y / x) for two numbers from 0 up, measured from the nearest multiple of 45 degrees.
[[gnu::always_inline]] inline float angle(float y, float x) {
  constexpr float bend = std::numbers::sqrt2_v<float> - 1;
  constexpr float right = std::numbers::pi_v<float> / 2;
  const bool flat = y < bend * x;
  const bool steep = x < bend * y;
  const float t = (flat ? y : steep ? -x : y - x) / (flat ? x : steep ? y : y + x);
  const float rest = polynomial(t * t, -1.0F / 3, 1.0F / 5, -1.0F / 7, 1.0F / 9, -1.0F / 11,
                                1.0F / 13, -1.0F / 15, 1.0F / 17);
  return (flat ? 0 : steep ? right : right / 2) + (t + t * t * t * rest);
}

[[gnu::always_inline]] inline float atan(float x) {
  return std::copysign(angle(std::fabs(x), 1), x);
}

[[gnu::always_inline]] inline float asin(float x) {
  return std::copysign(angle(std::fabs(x), std::sqrt((1 - x) * (1 + x))), x);
}

[[gnu::always_inline]] inline float acos(float x) {
  const float acute = angle(std::sqrt((1 - x) * (1 + x)), std::fabs(x));
  return x < 0 ? std::numbers::pi_v<float> - acute : acute;
}

}  // namespace plumb::cpu::math
