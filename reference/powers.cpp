#include "reference/powers.h"

#include "reference/elementary.h"

namespace plumb::reference {
namespace {

// How far the base's error moves its power y, if the slope tells. Otherwise negative.
double moved_by_slope(Estimate base, double exponent, double y) {
  const double change = std::abs(exponent) * base.bound / base.value;
  const double moved = change >= 0 ? y * change * (1 + 0x1p-10) : -1;
  return std::max(change, base.bound / base.value) < 0x1p-12 ? moved : -1;
}

// A square root is good to 3 units in the last place, and pow to 16. Taken as exp(p log x), it
// also magnifies the rounding of p and of the logarithm.
Estimate with_own_error(const Precision& precision, Estimate y, double exponent) {
  const double of_pow = finite_size(y.value) == 0 ? 0 : 32 + 4 * std::abs(binary_exponent(y.value));
  const double of_root = exponent > 0 ? 6 : 11;
  const double units = std::abs(exponent) == 0.5 ? of_root : of_pow;
  return precision.within(y, units * precision.roundoff + precision.function_error);
}

}  // namespace

void raise(std::size_t count, const double* x, const double* p, double* y) {
  if (!any_lane(count, [p](std::size_t i) { return p[i] != 2; })) {
    return in_lanes(count, [=](std::size_t i) { y[i] = x[i] * x[i]; });
  }
  in_lanes(count,
           [=](std::size_t i) { y[i] = p[i] == 2 ? x[i] * x[i] : elementary::pow(x[i], p[i]); });
  for_each_nan(count, y, [=](std::size_t i) { y[i] = std::pow(x[i], p[i]); });
}

Estimate Precision::power(Estimate base, double exponent) const {
  if (exponent == 1) return base;
  const auto raised = [&](double x) {
    return exponent == 0.5    ? std::sqrt(x)
           : exponent == -0.5 ? 1 / std::sqrt(x)
                              : std::pow(x, exponent);
  };
  const double y = raised(base.value);
  if (!std::isfinite(base.value)) return {y, base.bound < infinity ? 0 : infinity};
  double moved = moved_by_slope(base, exponent, y);
  if (moved < 0) {
    moved = base.bound == 0 ? 0
                            : std::max(std::abs(raised(std::max(base.low(), 0.0)) - y),
                                       std::abs(raised(base.high()) - y));
  }
  return with_own_error(*this, {y, moved}, exponent);
}

Strip powers_of(const Precision& precision, std::size_t count, Strip bases, double exponent,
                StripScratch& room) {
  if (exponent == 1) return bases;
  double* values = room.values.data();
  double* bounds = room.bounds.data();
  in_lanes(count, [=](std::size_t i) {
    const double y = values[i] = elementary::pow(bases.values[i], exponent);
    const double moved = moved_by_slope(bases[i], exponent, y);
    bounds[i] = moved < 0 ? not_a_number : with_own_error(precision, {y, moved}, exponent).bound;
  });
  for_each_nan(count, bounds,
               [&](std::size_t i) { room.set(i, precision.power(bases[i], exponent)); });
  return room.strip();
}

}  // namespace plumb::reference
