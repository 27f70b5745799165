#include <array>
#include <functional>
#include <utility>

#include "reference/accumulation.h"
#include "reference/arithmetic.h"
#include "reference/convolve.h"
#include "reference/deformable.h"
#include "reference/quantizer.h"
#include "reference/widening.h"

namespace plumb::reference {
namespace {

using Convolve = void (Convolution::*)(const Factor&, const Factor&, Reals&) const;

Value biased_sums(const Call& call, const Convolution& convolution, Convolve convolve,
                  const Value& x, const Value* bias) {
  const Value addend = bias == nullptr ? Value{} : convolution.over_channels(*bias);
  const auto add_sums = std::bind_front(convolve, &convolution);
  const auto add_both = std::bind_front(&Convolution::convolve_both, &convolution);
  SumOfProducts sum{.a = x,
                    .b = call.streamed(1),
                    .shape = convolution.output_shape,
                    .terms = convolution.terms(),
                    .add_sums = std::cref(add_sums),
                    .addend = bias == nullptr ? nullptr : &addend,
                    .convolution = true};
  if (convolve == &Convolution::convolve) sum.add_both = std::cref(add_both);
  return accumulate(call, sum);
}

Outputs conv(const Call& call) {
  const Value& x = call.streamed(0);
  return only(biased_sums(call, Convolution::forward(call, x.shape, call.unwidened(1).shape),
                          &Convolution::convolve, x, call.optional_input(2)));
}

Outputs conv_transpose(const Call& call) {
  const Value& x = call.streamed(0);
  return only(biased_sums(call, Convolution::transposed(call, x.shape, call.unwidened(1).shape),
                          &Convolution::convolve_transposed, x, call.optional_input(2)));
}

Outputs deform_conv(const Call& call) {
  const auto convolution = Convolution::forward(call, call.input(0).shape, call.unwidened(1).shape);
  return only(biased_sums(call, convolution, &Convolution::convolve_unfolded,
                          sample_deformed(call, convolution), call.optional_input(3)));
}

// The zero point is one number, or one for each slice along the first axis.
Value centered(const Value& operand, const Value* zero_point, std::int64_t most_zero_points) {
  Value result{ElementType::f64, operand.shape, numbers_of(operand)};
  if (zero_point == nullptr || result.size() == 0) return result;
  const std::size_t count = zero_point->size();
  if (count != 1 && std::cmp_not_equal(count, most_zero_points)) {
    fail("a zero point cannot have the shape {}", to_string(zero_point->shape));
  }
  const std::size_t slice = result.size() / count;
  for (std::size_t i = 0; i < count; ++i) {
    const auto shift = static_cast<double>(zero_point->integers[i]);
    for (double& x : std::span(result.reals).subspan(i * slice, slice)) x -= shift;
  }
  return result;
}

// Exact although it uses doubles: 2^53 leaves room for 2^37 products of 9-bit numbers.
Value integer_sums(const Call& call, const Convolution& convolution, const Value& x,
                   const Value* x_zero_point, const Value& w, const Value* w_zero_point) {
  for (const Value* operand : call.inputs) {
    // A scale may be inexact, for as long as its sign is certain.
    if (operand == nullptr) continue;
    bool certain = is_real(operand->type);
    for (std::size_t i = 0; certain && i < operand->bound.size(); ++i)
      certain = operand->bound[i] < std::abs(operand->reals[i]);
    if (!certain) call.needs_exact(*operand);
  }
  Value y = Value::zeros(ElementType::i32, convolution.output_shape);
  Reals sums(y.size());
  if (!sums.empty()) {
    convolution.convolve({centered(x, x_zero_point, 1)},
                         {centered(w, w_zero_point, convolution.outputs())}, sums);
  }
  for (std::size_t i = 0; i < sums.size(); ++i) y.integers[i] = static_cast<std::int64_t>(sums[i]);
  return y;
}

Outputs conv_integer(const Call& call) {
  const Value& x = call.input(0);
  const Value& w = call.input(1);
  Value y = integer_sums(call, Convolution::forward(call, x.shape, w.shape), x,
                         call.optional_input(2), w, call.optional_input(3));
  for (std::int64_t& sum : y.integers) sum = static_cast<std::int32_t>(sum);
  return only(std::move(y));
}

// How many times larger a product or a quotient may be, for this number's bound.
double growth(Estimate x) { return x.bound == 0 ? 1 : 1 / (1 - x.bound / std::abs(x.value)); }

Outputs qlinear_conv(const Call& call) {
  const Value& x = call.input(0);
  const Value& w = call.input(3);
  const auto convolution = Convolution::forward(call, x.shape, w.shape);
  const double x_scale = one_number(call.input(1), "x_scale").value;
  const Value w_scales = convolution.over_channels(call.input(4));
  const double y_scale = one_number(call.input(6), "y_scale").value;
  const double zero_point = one_number(call.input(7), "y_zero_point").value;
  const double shared_growth =
      growth(estimate_at(call.input(1), 0)) * growth(estimate_at(call.input(6), 0));
  const Value* bias = call.optional_input(8);
  const Value addend =
      convolution.over_channels(bias == nullptr ? Value::zeros(ElementType::i32, {}) : *bias);

  Value y = integer_sums(call, convolution, x, &call.input(2), w, &call.input(5));
  y.type = call.input(7).type;
  const Quantizer quantize(call, y, Quantizer::Order::either);
  const bool exact_scales = is_power_of_two(x_scale) && is_power_of_two(y_scale) &&
                            std::ranges::all_of(call.input(4).reals, is_power_of_two);
  Broadcast(w_scales.shape, addend.shape, y.shape)
      .for_each([&](std::size_t i, std::size_t j, std::size_t k) {
        const double scale = x_scale * w_scales.reals[j] / y_scale;
        const auto products = static_cast<double>(y.integers[i]);
        const auto shift = static_cast<double>(addend.integers[k]);
        const double magnitude = (std::abs(products) + std::abs(shift)) * std::abs(scale);
        const double inherited = shared_growth * growth(estimate_at(w_scales, j)) - 1;
        const double error =
            inherited * magnitude +
            requantization_error(magnitude, scale, zero_point, exact_scales && inherited == 0);
        quantize(i, {(products + shift) * scale, error}, zero_point);
      });
  return only(std::move(y));
}

}  // namespace

std::span<const Operator> convolution_operators() {
  static constexpr std::array table{
      Operator{"Conv", 1, conv},
      Operator{"ConvTranspose", 1, conv_transpose},
      Operator{"ConvInteger", 10, conv_integer},
      Operator{"QLinearConv", 10, qlinear_conv},
      Operator{"DeformConv", 19, deform_conv},
  };
  return table;
}

}  // namespace plumb::reference
