// Matrix products of quantised numbers.

#include <array>

#include "reference/accumulation.h"
#include "reference/arithmetic.h"
#include "reference/quantizer.h"
#include "reference/stacked_product.h"

namespace plumb::reference {
namespace {

using enum ElementType;

// In f64, sums of 8-bit integers are exact. 8-bit reals are summed in f32.
Value widened(const Value& x, ElementType type) {
  return {.type = type, .shape = x.shape, .reals = numbers_of(x), .bound = x.bound};
}

enum class Side : std::uint8_t { left, right };

// A scale or a zero point: one number, or one for each row on the left or column on the right.
Value per_line(const Value& parameter, const Value& matrix, Side side, ElementType type) {
  Value lines = widened(parameter, type);
  if (lines.size() == 1) {
    lines.shape.clear();
    return lines;
  }
  if (side == Side::left && lines.shape.size() == 1) lines.shape.push_back(1);
  Shape one_for_each = matrix.shape;
  if (one_for_each.size() < 2) fail("a vector has one scale and one zero point");
  one_for_each[one_for_each.size() - (side == Side::left ? 1 : 2)] = 1;
  check_broadcasts_to(lines.shape, one_for_each);
  return lines;
}

Value centered_product(const Call& call, const Value& a, const Value* a_zero_point, const Value& b,
                       const Value* b_zero_point) {
  const ElementType type = is_real(a.type) || is_real(b.type) ? f32 : f64;
  const auto centered = [&](const Value& x, const Value* zero_point, Side side) {
    Value wide = widened(x, type);
    return zero_point == nullptr ? wide : subtract(wide, per_line(*zero_point, x, side, type));
  };
  const StackedProduct product(a.shape, b.shape);
  return accumulate(call,
                    {centered(a, a_zero_point, Side::left), centered(b, b_zero_point, Side::right),
                     product.shape(), product.inner(), std::cref(product)});
}

// Exact. The sum may overflow 32 bits, and wraps then.
Outputs mat_mul_integer(const Call& call) {
  const Value sums = centered_product(call, call.input(0), call.optional_input(2), call.input(1),
                                      call.optional_input(3));
  Value y = Value::zeros(i32, sums.shape);
  for (std::size_t i = 0; i < y.integers.size(); ++i) {
    y.integers[i] = static_cast<std::int32_t>(static_cast<std::int64_t>(sums.reals[i]));
    y.widen_bound(i, std::floor(sums.bound_at(i)));
  }
  return only(std::move(y));
}

Outputs qlinear_mat_mul(const Call& call) {
  const Value& a = call.input(0);
  const Value& b = call.input(3);
  const Value& y_scale = call.input(6);
  const Value& y_zero_point = call.input(7);
  if (y_scale.size() != 1 || y_zero_point.size() != 1) {
    fail<Unsupported>("the standard does not say along which axis the result's scales lie");
  }
  const Value sums = centered_product(call, a, &call.input(2), b, &call.input(5));
  Value scales = multiply(per_line(call.input(1), a, Side::left, f64),
                          per_line(call.input(4), b, Side::right, f64));
  // A vector leaves no axis in the result.
  if (scales.shape.size() >= 2 && a.shape.size() == 1) scales.shape.erase(scales.shape.end() - 2);
  if (!scales.shape.empty() && b.shape.size() == 1) scales.shape.pop_back();
  check_broadcasts_to(scales.shape, sums.shape);

  const bool exact_scales = std::ranges::all_of(std::array{1, 4, 6}, [&](std::size_t input) {
    return std::ranges::all_of(call.input(input).reals, is_power_of_two);
  });
  const Estimate shift = number_at(y_zero_point, 0);
  Value y = Value::zeros(y_zero_point.type, sums.shape);
  const Quantizer quantize(call, y);
  Broadcast(sums.shape, scales.shape).for_each([&](std::size_t i, std::size_t, std::size_t k) {
    const Estimate scale = estimate_at(scales, k) / estimate_at(y_scale, 0);
    Estimate quotient = estimate_at(sums, i) * scale;
    quotient.bound +=
        requantization_error(std::abs(quotient.value), scale.value, shift.value, exact_scales);
    quantize(i, quotient, shift.value);
    y.widen_bound(i, shift.bound);
  });
  return only(std::move(y));
}

}  // namespace

std::span<const Operator> quantized_matrix_operators() {
  static constexpr std::array table{
      Operator{"MatMulInteger", 10, mat_mul_integer},
      Operator{"QLinearMatMul", 10, qlinear_mat_mul},
  };
  return table;
}

}  // namespace plumb::reference
