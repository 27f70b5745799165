#include "reference/accumulation.h"

#include <algorithm>

namespace plumb::reference {
namespace {

constexpr FloatFormat tf32{19, 10, -126, 0x1.ffcp127};

// Measured: F(4,3) in two dimensions errs by up to 1.5 times the direct bound of its largest data.
constexpr double winograd_growth = 8;

// Magnitudes order as their bits do, and integers let the loop be vectorised.
[[gnu::target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")]]
Spread spread_of(std::span<const double> numbers) {
  constexpr std::int64_t fraction = (std::int64_t{1} << 52) - 1;
  constexpr auto infinite = std::bit_cast<std::int64_t>(infinity);
  std::int64_t largest = 0;
  std::int64_t grain = infinite;
  for (const double x : numbers) {
    const std::int64_t bits = std::min(std::bit_cast<std::int64_t>(std::abs(x)), infinite);
    largest = std::max(largest, bits);
    // Clearing the fraction's lowest set bit takes away exactly the number's grain.
    const std::int64_t rest = (bits & fraction) == 0 ? 0 : bits & (bits - 1);
    const double own = std::bit_cast<double>(bits) - std::bit_cast<double>(rest);
    grain = std::min(grain, bits == 0 ? infinite : std::bit_cast<std::int64_t>(own));
  }
  return {std::bit_cast<double>(largest), std::bit_cast<double>(grain)};
}

Reals magnitudes(const Value& value, bool with_bound = false) {
  Reals result(value.reals.size());
  for (std::size_t i = 0; i < result.size(); ++i) result[i] = std::abs(value.reals[i]);
  for (std::size_t i = 0; with_bound && i < value.bound.size(); ++i) result[i] += value.bound[i];
  return result;
}

bool cuts_operands(const Call& call, const SumOfProducts& sum) {
  return call.profile().tf32_operands && sum.a.type == ElementType::f32;
}

bool transforms(const Call& call, const SumOfProducts& sum) {
  return call.profile().transformed_convolution && sum.convolution;
}

bool has_uncertain_factor(const SumOfProducts& sum) {
  return !sum.a.bound.empty() || !sum.b.bound.empty();
}

// When every partial sum fits the accumulator, all orders of summation give the same bits.
bool sums_exactly(const Call& call, const SumOfProducts& sum, const Spread& a, const Spread& b) {
  if (has_uncertain_factor(sum) || transforms(call, sum)) return false;
  if (cuts_operands(call, sum) && !(a.fits(tf32) && b.fits(tf32))) return false;
  // A device may divide the addend by the scale, which is exact only for a power of two.
  const Spread scale = Spread::of({&sum.scale, 1});
  if (scale.largest != scale.grain) return false;

  Spread total{static_cast<double>(sum.terms) * a.largest * b.largest * scale.largest,
               a.grain * b.grain * scale.grain};
  if (sum.addend != nullptr) {
    const Spread addend = Spread::of(sum.addend->reals);
    const Spread addend_scale = Spread::of({&sum.addend_scale, 1});
    total.largest += addend.largest * addend_scale.largest;
    total.grain = std::min(total.grain, addend.grain * addend_scale.grain);
    if (!sum.addend->bound.empty()) return false;
  }
  const FloatFormat& accumulator = call.profile().accumulator(sum.a.type);
  return total.fits(accumulator) && a.fits(accumulator) && b.fits(accumulator);
}

Reals sums(const SumOfProducts& sum, const Reals& a, const Reals& b) {
  Reals y(element_count(sum.shape));
  if (!y.empty() && sum.terms > 0) sum.add_sums(a, b, y);
  return y;
}

// What is lost where subnormal factors are read as zero.
Reals subnormal_terms(const SumOfProducts& sum) {
  const auto below = [](const Value& value, double limit) {
    Reals kept = magnitudes(value);
    std::ranges::replace_if(kept, [&](double x) { return !(x < limit); }, 0);
    return kept;
  };
  const double limit = flush_limit(sum.a.type);
  Reals lost = sums(sum, below(sum.a, limit), below(sum.b, infinity));
  std::ranges::transform(lost, sums(sum, below(sum.a, infinity), below(sum.b, limit)), lost.begin(),
                         std::plus());
  return lost;
}

Reals rounding_bound(const Call& call, const SumOfProducts& sum, const Spread& a, const Spread& b) {
  const ElementType type = sum.a.type;
  const std::int64_t roundings =
      sum.terms + 1 + (sum.scale != 1 ? 2 : 0) + (sum.addend_scale != 1 ? 1 : 0);
  double relative = accumulation_error(call, type, roundings);
  // Each factor may be truncated, which costs a whole unit in its last place.
  if (cuts_operands(call, sum)) relative += 4 * tf32.unit_roundoff();

  const Reals a_magnitudes = magnitudes(sum.a, true);
  const Reals b_magnitudes = magnitudes(sum.b, true);
  Reals bound = sums(sum, a_magnitudes, b_magnitudes);

  // What the errors of earlier nodes can add: (|a| + da)(|b| + db) - |a||b|.
  Reals inherited;
  if (has_uncertain_factor(sum)) {
    inherited = sums(sum, magnitudes(sum.a), magnitudes(sum.b));
    for (std::size_t i = 0; i < bound.size(); ++i) inherited[i] = bound[i] - inherited[i];
  }

  // A transform mixes all of a tile into each output, so no element's own terms limit its error.
  if (transforms(call, sum)) {
    std::ranges::fill(bound, static_cast<double>(sum.terms) * a.largest * b.largest);
    relative *= winograd_growth;
  }

  const FloatFormat& accumulator = call.profile().accumulator(type);
  const double scale = std::abs(sum.scale);
  // Each product or partial sum below the normal range may be flushed to zero. An f16 accumulator
  // keeps its subnormals, but rounds them to a fixed grid.
  const double floor = (2 * flush_limit(type) * std::max(scale, 1.0) + accumulator.half_ulp(0)) *
                       static_cast<double>(roundings);
  const Reals flushed =
      std::min(a.grain, b.grain) < flush_limit(type) ? subnormal_terms(sum) : Reals();

  for (std::size_t i = 0; i < bound.size(); ++i) {
    double magnitude = scale * bound[i];
    double error =
        scale * ((inherited.empty() ? 0 : inherited[i]) + (flushed.empty() ? 0 : flushed[i]));
    if (sum.addend != nullptr) {
      magnitude += std::abs(sum.addend_scale * sum.addend->reals[i]);
      error += std::abs(sum.addend_scale) * sum.addend->bound_at(i);
    }
    // A partial sum that may overflow can leave anything behind.
    const bool overflows = std::isfinite(magnitude) && magnitude > accumulator.max;
    // An infinite or NaN term decides the result in any order.
    const double own = std::isfinite(magnitude) ? relative * magnitude + floor : 0;
    bound[i] = overflows || std::isnan(error) ? infinity : own + error;
  }
  return bound;
}

}  // namespace

Value accumulate(const Call& call, const SumOfProducts& sum) {
  Value y{sum.a.type, sum.shape, sums(sum, sum.a.reals, sum.b.reals)};
  const Spread a = Spread::of(sum.a.reals);
  const Spread b = Spread::of(sum.b.reals);
  if (sum.convolution && b.largest == infinity) {
    call.undecidable("a weight that is not finite gives NaN only where the padding is multiplied");
  }
  if (!sums_exactly(call, sum, a, b)) y.bound = rounding_bound(call, sum, a, b);
  if (sum.scale != 1) {
    for (double& x : y.reals) x *= sum.scale;
  }
  if (sum.addend == nullptr) return y;
  // Users of cuDNN store the sum in a 16-bit type, and add the bias in a second step.
  if (info(y.type).bits == 16) y.allow_storing();
  for (std::size_t i = 0; i < y.reals.size(); ++i) {
    y.reals[i] += sum.addend_scale * sum.addend->reals[i];
  }
  return y;
}

double worst_case_error(double roundoff, std::int64_t roundings) {
  return std::expm1(static_cast<double>(roundings) * roundoff);
}

double accumulation_error(const Call& call, ElementType type, std::int64_t roundings) {
  const double roundoff = call.profile().roundoff(type);
  const double worst = worst_case_error(roundoff, roundings);
  if (!call.options.independent_data) return worst;
  // Independent errors grow with the square root of their number. Each is at most one roundoff
  // of the whole magnitude, with a deviation under 0.58 of that, so 4 is about seven deviations.
  return std::min(worst, 4 * std::sqrt(static_cast<double>(roundings)) * roundoff);
}

Spread Spread::of(std::span<const double> numbers) { return spread_of(numbers); }

bool Spread::fits(const FloatFormat& format) const {
  return largest <= format.max && grain >= format.min_normal() &&
         largest * format.unit_roundoff() <= grain;
}

}  // namespace plumb::reference
