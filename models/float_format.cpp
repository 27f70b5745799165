#include "models/float_format.h"

namespace plumb {
namespace {

using Specials = FloatFormat::Specials;

// Subtracting this from a double's shifted bits moves its exponent to the format's bias.
std::uint64_t rebias(const FloatFormat& format) {
  return static_cast<std::uint64_t>(1022 + format.min_exponent) << format.fraction_bits;
}

std::uint64_t encode_magnitude(const FloatFormat& format, double magnitude) {
  if (magnitude < format.min_normal()) {
    return static_cast<std::uint64_t>(magnitude / (2 * format.half_ulp(0)));
  }
  return (std::bit_cast<std::uint64_t>(magnitude) >> (52 - format.fraction_bits)) - rebias(format);
}

}  // namespace

std::uint64_t FloatFormat::encode(double x) const {
  if (bits == 64) return std::bit_cast<std::uint64_t>(x);
  const std::uint64_t sign_bit = 1ULL << (bits - 1);
  const std::uint64_t sign = std::signbit(x) ? sign_bit : 0;
  const double magnitude = std::abs(round(x));
  if (specials == Specials::exponent_only) {
    if (!std::isfinite(magnitude) || magnitude == 0) return 2 * sign_bit - 1;
    return std::ilogb(magnitude) - min_exponent;
  }
  if (magnitude == 0 && specials == Specials::nan_is_negative_zero) return 0;
  if (std::isfinite(magnitude)) return sign | encode_magnitude(*this, magnitude);

  const std::uint64_t largest = encode_magnitude(*this, max);
  if (specials == Specials::nan_is_negative_zero) return sign_bit;
  if (specials == Specials::none) return std::isnan(x) ? sign_bit : sign | largest;
  const bool quiet = specials == Specials::ieee && std::isnan(x);
  return sign | (largest + 1) | (quiet ? 1ULL << (fraction_bits - 1) : 0);
}

double FloatFormat::decode(std::uint64_t code) const {
  if (bits == 64) return std::bit_cast<double>(code);
  const std::uint64_t sign_bit = 1ULL << (bits - 1);
  if (specials == Specials::exponent_only) {
    if (code == 2 * sign_bit - 1) return not_a_number;
    return power_of_two(static_cast<int>(code) + min_exponent);
  }
  if (specials == Specials::nan_is_negative_zero && code == sign_bit) return not_a_number;

  const std::uint64_t unsigned_code = code & (sign_bit - 1);
  double magnitude =
      unsigned_code >> fraction_bits == 0
          ? static_cast<double>(unsigned_code) * 2 * half_ulp(0)
          : std::bit_cast<double>((unsigned_code + rebias(*this)) << (52 - fraction_bits));
  if (magnitude > max) {
    const bool no_fraction = (unsigned_code & ((1ULL << fraction_bits) - 1)) == 0;
    magnitude = specials == Specials::ieee && no_fraction ? infinity : not_a_number;
  }
  return std::bit_cast<double>(std::bit_cast<std::uint64_t>(magnitude) | (code & sign_bit)
                                                                             << (64 - bits));
}

}  // namespace plumb
