#include <array>

#include "reference/cast.h"
#include "reference/indexing.h"
#include "reference/operator.h"

namespace plumb::reference {
namespace {

Value expanded(const Value& value, const Shape& shape) {
  return value.gather(broadcast_positions(value.shape, shape), shape);
}

// An operand below the normal range may be read as zero.
double operand_error(const Value& operand, std::size_t i) {
  const double magnitude = std::abs(operand.reals[i]);
  return operand.bound_at(i) + (magnitude < flush_limit(operand.type) ? magnitude : 0);
}

// Correctly rounded. The standard does not say whether integers wrap or saturate.
Outputs add(const Call& call) {
  const Shape shape = broadcast(call.input(0).shape, call.input(1).shape);
  const Value a = expanded(call.input(0), shape);
  const Value b = expanded(call.input(1), shape);
  Value y = Value::zeros(a.type, shape);
  for (std::size_t i = 0; i < y.reals.size(); ++i) {
    y.reals[i] = a.reals[i] + b.reals[i];
    y.widen_bound(i, operand_error(a, i) + operand_error(b, i));
  }
  for (std::size_t i = 0; i < y.integers.size(); ++i) {
    const WideInteger sum = number_of(a.type, a.integers[i]) + number_of(b.type, b.integers[i]);
    y.integers[i] = wrap_to(y.type, static_cast<std::int64_t>(sum));
    y.widen_bound(i, a.bound_at(i) + b.bound_at(i));
    if (number_of(y.type, y.integers[i]) != sum) y.leave_undefined(i);
  }
  return only(std::move(y));
}

// Exact, and it never enlarges an error. The standard is silent on NaN.
Outputs relu(const Call& call) {
  Value y = call.input(0);
  y.verbatim = false;
  for (std::int64_t& x : y.integers) x = std::max<std::int64_t>(x, 0);
  for (std::size_t i = 0; i < y.reals.size(); ++i) {
    if (y.is_nan(i)) y.leave_undefined(i);
    y.reals[i] = std::max(y.reals[i], 0.0);
  }
  return only(std::move(y));
}

}  // namespace

std::span<const Operator> pointwise_operators() {
  static constexpr std::array table{
      Operator{"Add", 7, add},
      Operator{"Relu", 1, relu},
      Operator{"Cast", 6, cast},
  };
  return table;
}

}  // namespace plumb::reference
