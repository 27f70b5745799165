#include "reference/standardize.h"

namespace plumb::reference {
namespace {

// (x + before) * factor + after
struct LinearStep {
  double cancelling;  // Of x: the error of taking x * factor + before * factor.
  double relative;    // Of the product: its roundings, and that of the sum.
  double floor;
  double largest;

  Estimate operator()(Estimate x, Estimate before, Estimate factor, Estimate after) const {
    const double centred = x.value + before.value;
    const double error =
        x.bound + before.bound + cancelling * (finite_size(x.value) + finite_size(before.value));
    const double size = finite_size(factor.value);
    const double reach = (finite_size(centred) + error) * (size + factor.bound);
    const double total = error * (size + factor.bound) + finite_size(centred) * factor.bound +
                         relative * reach + after.bound + floor * (1 + size);
    return {centred * factor.value + after.value, reach <= largest ? total : infinity};
  }
};

double sum_of_squares(std::span<const double> numbers, double centre) {
  return sum_lanes<1>(numbers.size(), [centre, x = numbers.data()](std::size_t i) {
    return std::array{(x[i] - centre) * (x[i] - centre)};
  })[0];
}

LinearStep second_step(const Precision& precision, ElementType type, const Affine& affine) {
  const FloatFormat& format = info(type).format;
  const double storing = format.unit_roundoff() + info(affine.scale.type).format.unit_roundoff();
  return {0, 3 * precision.roundoff + (affine.stored ? storing : 0),
          precision.floor + (affine.stored ? format.half_ulp(0) : 0), precision.largest};
}

}  // namespace

Precision stage_precision(const Call& call, ElementType type) {
  const auto own = static_cast<std::int64_t>(type == ElementType::f64 ? type : ElementType::f32);
  const ElementType stash = type_from_onnx(call.node.integer_or("stash_type", own));
  if (!is_real(stash) || info(stash).bits < 16) fail("stash_type cannot be {}", name_of(stash));
  Precision precision(call.profile(), type == ElementType::f64 ? stash : type);
  if (const FloatFormat& format = info(stash).format; format.bits == 16) {
    // The bounds count several units for a function, which in this type is rounded only once.
    precision.roundoff += format.unit_roundoff() / 2;
    precision.floor += format.half_ulp(0);
    precision.step_floor += format.half_ulp(0);
    precision.largest = std::min(precision.largest, format.max);
  }
  return precision;
}

Moments Moments::of(const Row& row, const Summation& summation, const Precision& precision) {
  const Terms terms = row.terms();
  const double count = summation.count;
  Estimate mean = summation.mean(terms);
  if (!std::isfinite(mean.value)) {
    // A running mean turns an infinity into NaN.
    return {{mean.value, std::isinf(mean.value) ? infinity : mean.bound},
            {not_a_number, mean.bound}};
  }
  // The elements and their mean may be rounded to the stage's type.
  mean.bound += 4 * precision.roundoff * terms.magnitude / count;
  const double squares = sum_of_squares(row.reals, mean.value);
  const double inherited = row.bound.empty() ? 0 : sum_of_squares(row.bound, 0);

  const double variance = squares / count;
  const double shift = mean.bound - terms.inherited / count + std::sqrt(inherited / count);
  const Estimate rounded =
      precision.within({variance, shift * (2 * std::sqrt(variance) + shift)},
                       summation.relative + 8 * precision.roundoff + precision.function_error);
  return {mean, {variance, squares > summation.precision.largest ? infinity : rounded.bound}};
}

Estimate inverse_deviation(const Precision& precision, Estimate variance, double epsilon) {
  return precision.power(precision.add(variance, {epsilon}), -0.5);
}

Value standardized(const Call& call, const Precision& precision, const Value& x, const Value* mean,
                   const Value& factor, const std::optional<Affine>& affine) {
  const LinearStep first{3 * precision.roundoff, precision.roundoff, precision.floor,
                         precision.largest};
  const Precision scaling(call.profile(), affine ? narrower(x.type, affine->scale.type) : x.type);
  const LinearStep second = affine ? second_step(scaling, x.type, *affine) : LinearStep{};
  Value shift;
  if (affine && affine->bias != nullptr) {
    shift = map_reals(*affine->bias, affine->bias->type,
                      [scaling](Estimate b) { return scaling.within(b, 2 * scaling.roundoff); });
  }
  StripReader data(x);
  StripReader means(mean, x.shape);
  StripReader factors(factor, x.shape);
  StripReader scales(affine ? &affine->scale : nullptr, x.shape);
  StripReader shifts(affine && affine->bias != nullptr ? &shift : nullptr, x.shape);
  StripWriter y(x.type, x.shape);
  for_each_strip(y.size(), [&](std::size_t, std::size_t count) {
    const auto z = [first, u = data.next(count), m = means.next(count), f = factors.next(count)](
                       std::size_t i) { return first(u[i], -m[i], f[i], {}); };
    if (!affine) return y.append(count, z);
    y.append(count, [z, second, s = scales.next(count), b = shifts.next(count)](std::size_t i) {
      return second(z(i), {}, s[i], b[i]);
    });
  });
  return y.finish();
}

}  // namespace plumb::reference
