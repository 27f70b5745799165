#include "reference/accumulation.h"

#include <algorithm>

#include "reference/strips.h"

namespace plumb::reference {
namespace {

using Part = Factor::Part;

constexpr FloatFormat tf32{19, 10, -126, 0x1.ffcp127};

// Measured: F(4,3) in two dimensions errs by up to 1.5 times the direct bound of its largest data.
constexpr double winograd_growth = 8;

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
  const Spread scale = Spread::of(std::span(&sum.scale, 1));
  if (scale.largest != scale.grain) return false;

  Spread total{static_cast<double>(sum.terms) * a.largest * b.largest * scale.largest,
               a.grain * b.grain * scale.grain};
  if (sum.addend != nullptr) {
    const Spread addend = Spread::of(*sum.addend);
    const Spread addend_scale = Spread::of(std::span(&sum.addend_scale, 1));
    total.largest += addend.largest * addend_scale.largest;
    total.grain = std::min(total.grain, addend.grain * addend_scale.grain);
    if (!sum.addend->bound.empty()) return false;
  }
  const FloatFormat& accumulator = call.profile().accumulator(sum.a.type);
  return total.fits(accumulator) && a.fits(accumulator) && b.fits(accumulator);
}

Reals sums(const SumOfProducts& sum, Part a, Part b, bool single = false) {
  Reals y = zeros(size_of_result(sum.shape));
  if (!y.empty() && sum.terms > 0) sum.add_sums({sum.a, a, single}, {sum.b, b, single}, y);
  return y;
}

// Magnitudes are summed twice as fast in f32, where no product leaves its normal range. Each block
// of a sum then errs by a rounding for each term, and two for its factors.
constexpr double single_error = (block_depth + 3) * 0x1p-24;

bool sums_magnitudes_in_f32(const SumOfProducts& sum, const Spread& a, const Spread& b) {
  constexpr double least_products = 1 << 16;
  const auto terms = static_cast<double>(sum.terms);
  return terms * static_cast<double>(element_count(sum.shape)) >= least_products &&
         !has_uncertain_factor(sum) && std::max(a.largest, b.largest) < 0x1p100 &&
         a.largest * b.largest < 0x1p100 && std::min(a.grain, b.grain) > 0x1p-120 &&
         a.grain * b.grain > 0x1p-120;
}

// What the errors of earlier nodes can add, (|a| + da)(|b| + db) - |a||b|, and what is lost where
// subnormal factors are read as zero. Empty where that is nothing.
Reals operand_errors(const SumOfProducts& sum, const Spread& a, const Spread& b,
                     const Reals& reaches) {
  Reals errors;
  if (has_uncertain_factor(sum)) {
    errors = sums(sum, Part::magnitude, Part::magnitude);
    std::ranges::transform(reaches, errors, errors.begin(), std::minus());
  }
  const auto add = [&](Reals lost) {
    if (!errors.empty()) std::ranges::transform(errors, lost, lost.begin(), std::plus());
    errors = std::move(lost);
  };
  if (a.grain < flush_limit(sum.a.type)) add(sums(sum, Part::subnormal, Part::finite));
  if (b.grain < flush_limit(sum.a.type)) add(sums(sum, Part::finite, Part::subnormal));
  return errors;
}

// Calls visit(first, count, addends) for each strip of the result.
template <class Visit>
void for_each_addend(const SumOfProducts& sum, std::size_t size, Visit visit) {
  StripReader addends(sum.addend, sum.shape);
  for_each_strip(size, [&](std::size_t first, std::size_t count) {
    visit(first, count, addends.next(count));
  });
}

std::int64_t roundings_of(const SumOfProducts& sum) {
  return sum.terms + 1 + (sum.scale != 1 ? 2 : 0) + (sum.addend_scale != 1 ? 1 : 0);
}

// Of the sum of the magnitudes.
double relative_error(const Call& call, const SumOfProducts& sum) {
  const double summing = accumulation_error(call, sum.a.type, roundings_of(sum));
  // Each factor may be truncated, which costs a whole unit in its last place.
  return cuts_operands(call, sum) ? summing + 4 * tf32.unit_roundoff() : summing;
}

// With one uncertain factor a, the errors of rounding and of a add up to the sum of
// (relative (|a| + da) + da) |b|, which takes one pass in place of two. Empty where the magnitudes
// are needed by themselves, as near an overflow.
Reals joint_errors(const Call& call, const SumOfProducts& sum, const Spread& a, const Spread& b) {
  if (sum.a.bound.empty() == sum.b.bound.empty() || transforms(call, sum) || sum.terms == 0 ||
      std::min(a.grain, b.grain) < flush_limit(sum.a.type)) {
    return {};
  }
  const bool left = sum.b.bound.empty();
  const Value& x = left ? sum.a : sum.b;
  const double reach = (left ? a : b).largest + Spread::of(x.bound).largest;
  const double products = static_cast<double>(sum.terms) * reach * (left ? b : a).largest;
  const double addend = sum.addend == nullptr ? 0 : Spread::of(*sum.addend).largest;
  const double most = std::abs(sum.scale) * products + std::abs(sum.addend_scale) * addend;
  if (!(most < call.profile().accumulator(sum.a.type).max / 2)) return {};

  Value errors{x.type, x.shape, zeros(x.size())};
  in_lanes(x.size(), [relative = relative_error(call, sum), to = errors.reals.data(),
                      from = Strip{x.reals.data(), x.bound.data()}](std::size_t i) {
    to[i] = relative * (std::abs(from.values[i]) + from.bounds[i]) + from.bounds[i];
  });
  Reals y = zeros(size_of_result(sum.shape));
  if (y.empty()) return y;
  sum.add_sums({left ? errors : sum.a, Part::magnitude}, {left ? sum.b : errors, Part::magnitude},
               y);
  return y;
}

// `bound` may hold the sums of the reaches already.
Reals rounding_bound(const Call& call, const SumOfProducts& sum, const Spread& a, const Spread& b,
                     Reals bound, bool single) {
  const ElementType type = sum.a.type;
  double relative = relative_error(call, sum);
  Reals errors = joint_errors(call, sum, a, b);
  if (errors.empty()) {
    if (bound.empty()) bound = sums(sum, Part::reach, Part::reach, single);
    errors = operand_errors(sum, a, b, bound);
  } else {
    bound = zeros(errors.size());
  }
  double outward = single ? 1 + single_error : 1;

  // A transform mixes all of a tile into each output, so no element's own terms limit its error.
  if (transforms(call, sum)) {
    std::ranges::fill(bound, static_cast<double>(sum.terms) * a.largest * b.largest);
    relative *= winograd_growth;
    outward = 1;
  }

  const FloatFormat& accumulator = call.profile().accumulator(type);
  const double largest = accumulator.max;
  const double scale = std::abs(sum.scale);
  const double addend_scale = sum.addend == nullptr ? 0 : std::abs(sum.addend_scale);
  // Each product or partial sum below the normal range may be flushed to zero. An f16 accumulator
  // keeps its subnormals, but rounds them to a fixed grid.
  const double floor = (2 * flush_limit(type) * std::max(scale, 1.0) + accumulator.half_ulp(0)) *
                       static_cast<double>(roundings_of(sum));
  for_each_addend(sum, bound.size(), [&](std::size_t first, std::size_t count, Strip addends) {
    double* bounds = &bound[first];
    const double* inherited = errors.empty() ? no_bounds.data() : &errors[first];
    in_lanes(count, [=](std::size_t i) {
      const double magnitude =
          scale * outward * bounds[i] + addend_scale * std::abs(addends.values[i]);
      const double error = scale * inherited[i] + addend_scale * addends.bounds[i];
      // A partial sum that may overflow can leave anything behind.
      const double own = magnitude > largest ? infinity : relative * magnitude + floor;
      // An infinite or NaN term decides the result in any order.
      const double total = error + (magnitude < infinity ? own : 0);
      bounds[i] = std::isnan(total) ? infinity : total;
    });
  });
  return bound;
}

}  // namespace

Value accumulate(const Call& call, const SumOfProducts& sum) {
  const Spread a = Spread::of(sum.a);
  const Spread b = Spread::of(sum.b);
  if (sum.convolution && b.largest == infinity) {
    call.undecidable("a weight that is not finite gives NaN only where the padding is multiplied");
  }
  const bool rounds = !sums_exactly(call, sum, a, b);
  const bool single = rounds && sums_magnitudes_in_f32(sum, a, b);
  Value y{sum.a.type, sum.shape};
  if (single && sum.add_both) {
    y.reals = zeros(size_of_result(sum.shape));
    y.bound = zeros(y.size());
    sum.add_both(sum.a, sum.b, y.reals, y.bound);
  } else {
    y.reals = sums(sum, Part::value, Part::value);
  }
  if (rounds) y.bound = rounding_bound(call, sum, a, b, std::move(y.bound), single);
  if (sum.scale != 1) {
    in_lanes(y.size(), [x = y.reals.data(), scale = sum.scale](std::size_t i) { x[i] *= scale; });
  }
  if (sum.addend == nullptr) return y;
  // Users of cuDNN store the sum in a 16-bit type, and add the bias in a second step.
  if (info(y.type).bits == 16) y.allow_storing();
  for_each_addend(sum, y.size(), [&](std::size_t first, std::size_t count, Strip addends) {
    in_lanes(count, [addends, x = &y.reals[first], scale = sum.addend_scale](std::size_t i) {
      x[i] += scale * addends.values[i];
    });
  });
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

}  // namespace plumb::reference
