#include "reference/spread.h"

#include "reference/vectors.h"
#include "reference/widening.h"

namespace plumb::reference {
namespace {

// Magnitudes order as their bits do, and integers let the loop be vectorised.
template <class Numbers>
Spread spread_of(Numbers numbers, std::size_t count) {
  using Real = std::remove_cvref_t<decltype(numbers[0])>;
  using Bits = std::conditional_t<sizeof(Real) == 4, std::int32_t, std::int64_t>;
  return vectorized([=] {
    constexpr Bits fraction = (Bits{1} << (std::numeric_limits<Real>::digits - 1)) - 1;
    constexpr auto infinite = std::bit_cast<Bits>(std::numeric_limits<Real>::infinity());
    Bits largest = 0;
    Bits grain = infinite;
    for (std::size_t i = 0; i < count; ++i) {
      const Bits bits = std::min(std::bit_cast<Bits>(std::abs(numbers[i])), infinite);
      largest = std::max(largest, bits);
      // Clearing the fraction's lowest set bit takes away exactly the number's grain.
      const Bits rest = (bits & fraction) == 0 ? 0 : bits & (bits - 1);
      const Real own = std::bit_cast<Real>(bits) - std::bit_cast<Real>(rest);
      grain = std::min(grain, bits == 0 ? infinite : std::bit_cast<Bits>(own));
    }
    return Spread{std::bit_cast<Real>(largest), std::bit_cast<Real>(grain)};
  });
}

}  // namespace

Spread Spread::of(std::span<const double> numbers) {
  return spread_of(numbers.data(), numbers.size());
}

Spread Spread::of(const Value& x) {
  return visit_reals(x, [&](auto numbers) { return spread_of(numbers, x.size()); });
}

bool Spread::fits(const FloatFormat& format) const {
  return largest <= format.max && grain >= format.min_normal() &&
         largest * format.unit_roundoff() <= grain;
}

}  // namespace plumb::reference
