#pragma once

// The circular functions, in the manner of elementary.h. The polynomials interpolate at Chebyshev's
// nodes, and each is within 2^-57 of its function.

#include "reference/elementary.h"

namespace plumb::reference::elementary {
namespace detail {

// pi / 2 in three parts.
inline constexpr double right_high = std::numbers::pi / 2;
inline constexpr double right_low = 0x1.1a62633145c07p-54;
inline constexpr double right_lowest = -0x1.f1976b7ed8fbcp-110;

// The sine and cosine of what is left of |x| after a number of right angles. NaN from 2^30 on.
struct Quadrant {
  std::uint64_t turns;
  double sine;
  double cosine;

  explicit Quadrant(double x) {
    const double size = std::abs(x) < 0x1p30 ? std::abs(x) : not_a_number;
    const double shifted = std::fma(size, 2 * std::numbers::inv_pi, shifter);
    const double k = shifted - shifter;
    turns = std::bit_cast<std::uint64_t>(shifted);
    const double high = std::fma(k, -right_high, size);  // Exact.
    const double low = k * right_low;
    const double r = high - low;
    const double lost =
        std::fma(k, -right_lowest, ((high - r) - low) - std::fma(k, right_low, -low));
    const double z = r * r;
    const double of_sine = polynomial(
        z, std::array{-0x1.5555555555555p-3, 0x1.1111111111110p-7, -0x1.a01a01a019936p-13,
                      0x1.71de3a54604fep-19, -0x1.ae6454124c34fp-26, 0x1.61217eab7b761p-33,
                      -0x1.ab179b6cecc84p-41});
    const double of_cosine = polynomial(
        z, std::array{0x1.5555555555555p-5, -0x1.6c16c16c16966p-10, 0x1.a01a019f4e7b1p-16,
                      -0x1.27e4fa17955d8p-22, 0x1.1eeb68a1ad6fdp-29, -0x1.907d6fdbdb6c4p-37});
    sine = r + std::fma(z, std::fma(r, of_sine, -0.5 * lost), lost);
    cosine = careful_sum(1, -0.5 * z, std::fma(z * z, of_cosine, -r * lost));
  }

  // The sine of the whole angle, after so many further right angles.
  [[nodiscard]] double sine_after(std::uint64_t further) const {
    const std::uint64_t all = turns + further;
    return flipped((all & 1) != 0 ? cosine : sine, all << 62);
  }
};

// An angle of at most pi / 6, as the sum of two numbers. Its sine is |x|, or for an |x| above a
// half it is half of the complementary angle.
struct Arc {
  double head;
  double tail;

  explicit Arc(double x) {
    const double size = std::abs(x);
    const double z = size > 0.5 ? 0.5 * (1 - size) : size * size;
    head = size > 0.5 ? std::sqrt(z) : size;
    tail =
        head * z *
        polynomial(z, std::array{0x1.5555555555556p-3, 0x1.3333333332ecap-4, 0x1.6db6db6e31f13p-5,
                                 0x1.f1c71c1db0623p-6, 0x1.6e8bb1c8209a2p-6, 0x1.1c4d35cf95421p-6,
                                 0x1.c9cf07674736ap-7, 0x1.782651caa6547p-7, 0x1.52420b04b37bep-7,
                                 0x1.65a9c4dfcf8b2p-8, 0x1.1d189408314eep-6, -0x1.e6aaa8a0a04ccp-7,
                                 0x1.d72b2bc8155f8p-6});
  }
};

inline double after_right_angles(double count, double head, double tail) {
  return careful_sum(count * right_high, head, std::fma(count, right_low, tail));
}

}  // namespace detail

// These three give NaN from 2^30 on, where the caller has to ask the C library.

inline double sin(double x) {
  return detail::flipped(detail::Quadrant(x).sine_after(0), std::bit_cast<std::uint64_t>(x));
}

inline double cos(double x) { return detail::Quadrant(x).sine_after(1); }

inline double tan(double x) {
  const detail::Quadrant angle(x);
  return detail::flipped(angle.sine_after(0) / angle.sine_after(1),
                         std::bit_cast<std::uint64_t>(x));
}

inline double asin(double x) {
  const auto [head, tail] = detail::Arc(x);
  const double steep = std::abs(x) > 0.5 ? 1 : 0;
  const double factor = 1 - 3 * steep;
  return std::copysign(detail::after_right_angles(steep, factor * head, factor * tail), x);
}

inline double acos(double x) {
  const auto [head, tail] = detail::Arc(x);
  const double side = std::copysign(1.0, x);
  const double factor = std::abs(x) > 0.5 ? 2 * side : -side;
  return detail::after_right_angles(std::abs(x) > 0.5 ? 1 - side : 1, factor * head, factor * tail);
}

// From the nearest multiple of pi / 4, the rest has a tangent of at most a half.
inline double atan(double x) {
  const double size = std::abs(x);
  const double middle = size > 0.5 ? 1 : 0;
  const double t = (size > 2 ? -1 : size - middle) / (size > 2 ? size : 1 + middle * size);
  const double z = t * t;
  const double series = detail::polynomial(
      z, std::array{-0x1.5555555555555p-2, 0x1.99999999998e1p-3, -0x1.2492492488296p-3,
                    0x1.c71c71c01b24cp-4, -0x1.745d16026efd7p-4, 0x1.3b138e6372dcap-4,
                    -0x1.110ea50256abfp-4, 0x1.e1a7b2562efc5p-5, -0x1.ad44da04adea3p-5,
                    0x1.7b20b751c966ap-5, -0x1.37d750492dd9bp-5, 0x1.99b4e0c058248p-6,
                    -0x1.2dfbaab9786efp-7});
  return std::copysign(detail::after_right_angles(size > 2 ? 1 : 0.5 * middle, t, t * z * series),
                       x);
}

}  // namespace plumb::reference::elementary
