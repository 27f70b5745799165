#include "conformance/cases/fill.h"

#include <algorithm>
#include <utility>

namespace plumb {
namespace {

template <class T, class Next>
std::vector<T> generated(const Shape& shape, Next next) {
  std::vector<T> values(element_count(shape));
  std::ranges::generate(values, next);
  return values;
}

Tensor draw_reals(const Draw& draw) {
  Random& random = draw.random;
  const FloatFormat& format = info(draw.type).format;
  const auto from = [&](auto next) {
    return Tensor::from_reals(draw.type, draw.shape, generated<double>(draw.shape, next));
  };
  // Away from zero, so that no type holds a subnormal.
  const auto signed_unit = [&] {
    const double x = random.uniform(-1, 1);
    return x * (1 - 0x1p-10) + std::copysign(0x1p-10, x);
  };
  switch (draw.fill) {
    case Fill::ints:
      return from([&] {
        const std::int64_t x = random.between(-draw.largest_int, draw.largest_int - 1);
        return static_cast<double>(x + (x >= 0 ? 1 : 0));
      });
    case Fill::random: return from(signed_unit);
    case Fill::positive: return from([&] { return random.uniform(0.25, 1); });
    case Fill::negative: return from([&] { return random.uniform(-1, -0.25); });
    case Fill::scaled: return from([&] { return signed_unit() * draw.scale; });
    case Fill::ties: return from([&] { return random.pick({-1.0, -0.0, 0.0, 1.0, 2.0}); });
    case Fill::wide:
      return from([&] {
        const auto exponent = random.between(format.min_exponent, std::ilogb(format.max) - 1);
        const int sign = random.sign();
        return std::ldexp(sign * random.uniform(1, 2), static_cast<int>(exponent));
      });
    case Fill::extremes:
      return from([&] {
        const int sign = random.sign();
        return sign * random.pick({infinity, infinity, format.max, format.min_normal(), 0.0, 1.0});
      });
    case Fill::zeros: return from([&] { return random.sign() * 0.0; });
  }
  std::unreachable();
}

Tensor draw_integers(const Draw& draw) {
  Random& random = draw.random;
  const IntegerRange range = range_of(draw.type);
  const WideInteger min = range.min >> draw.spare_bits;
  const WideInteger max = range.max >> draw.spare_bits;
  const auto from = [&](auto next) {
    return Tensor::from_integers(
        draw.type, draw.shape, generated<std::int64_t>(draw.shape, [&] {
          return static_cast<std::int64_t>(std::clamp<WideInteger>(next(), min, max));
        }));
  };
  const auto between = [&](WideInteger low, WideInteger high) {
    return low + static_cast<WideInteger>(
                     (static_cast<__uint128_t>(high - low + 1) * random.bits()) >> 64);
  };
  switch (draw.fill) {
    case Fill::ints:
      return from([&] {
        const int sign = min < 0 ? random.sign() : 1;
        return sign * random.between(1, draw.largest_int);
      });
    case Fill::random:
    case Fill::scaled: return from([&] { return between(min, max); });
    case Fill::positive: return from([&] { return between(max / 4, max); });
    case Fill::negative: return from([&] { return between(min, min / 4); });
    case Fill::ties: return from([&] { return random.between(min < 0 ? -1 : 0, 2); });
    case Fill::wide:
      return from([&] {
        const WideInteger x = between(min, max);
        return x >> random.between(0, info(draw.type).bits - 1);
      });
    case Fill::extremes:
      return from([&] { return random.pick({min, min, min + 1, max - 1, max, max}); });
    case Fill::zeros: return from([] { return 0; });
  }
  std::unreachable();
}

}  // namespace

Tensor Draw::tensor() const { return is_real(type) ? draw_reals(*this) : draw_integers(*this); }

Tensor Draw::reals(const std::function<double()>& next) const {
  return Tensor::from_reals(type, shape, generated<double>(shape, std::cref(next)));
}

Tensor Draw::integers(const std::function<std::int64_t()>& next) const {
  return Tensor::from_integers(type, shape, generated<std::int64_t>(shape, std::cref(next)));
}

}  // namespace plumb
