#include "reference/interpolation.h"

#include "reference/accumulation.h"

namespace plumb::reference {
namespace {

double cubic(double a, double distance) {
  if (distance <= 1) return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  return distance < 2 ? a * (distance - 1) * (distance - 2) * (distance - 2) : 0;
}

}  // namespace

void Interpolant::contributions(Estimate coordinate, Contributions& into) const {
  // The cubic's slope stays under 1.5 for the usual coefficients, and the terms of its expanded
  // polynomial reach 20 times the coefficient.
  const double size = cubic_a ? std::max(1.0, std::abs(*cubic_a)) : 1;
  const double slack =
      size * ((cubic_a ? 1.5 : 1) * coordinate.bound * scale + (cubic_a ? 32 : 4) * roundoff);
  const double reach = (cubic_a ? 2 : 1) / scale + coordinate.bound;
  into.clear();
  into.reserve(cubic_a ? 5 : 3);
  for (auto i = static_cast<std::int64_t>(std::ceil(coordinate.value - reach));
       static_cast<double>(i) <= coordinate.value + reach; ++i) {
    const double distance = std::abs(static_cast<double>(i) - coordinate.value) * scale;
    into.push_back({i, cubic_a ? cubic(*cubic_a, distance) : std::max(1 - distance, 0.0), slack});
  }
}

void normalize_weights(Contributions& contributions, double roundoff) {
  Terms total;
  for (const Contribution& share : contributions) total.add({share.weight, share.slack});
  const double error =
      total.inherited + worst_case_error(roundoff, std::ssize(contributions) + 5) * total.magnitude;
  const double least = std::max(std::abs(total.sum) - error, 0.0);
  for (Contribution& share : contributions) {
    share.weight /= total.sum;
    share.slack = (share.slack + std::abs(share.weight) * error) / least;
  }
}

bool is_exact_in_f32(std::span<const double> numbers, double reach) {
  Spread spread = Spread::of(numbers);
  spread.largest *= reach;
  return spread.fits(info(ElementType::f32).format);
}

}  // namespace plumb::reference
