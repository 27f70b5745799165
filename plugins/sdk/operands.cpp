#include "plugins/sdk/operands.h"

#include <algorithm>
#include <numeric>

namespace plumb::sdk {

std::size_t axis_in(std::size_t rank, std::int64_t axis) {
  const std::size_t found = axis < 0 ? axis + rank : axis;
  if (found >= rank) fail("a tensor of rank {} has no axis {}", rank, axis);
  return found;
}

Integers axes_in(std::size_t rank, Integers axes) {
  for (std::int64_t& axis : axes) axis = static_cast<std::int64_t>(axis_in(rank, axis));
  for (const std::int64_t axis : axes) {
    if (std::ranges::count(axes, axis) > 1) fail("the axis {} is listed twice", axis);
  }
  return axes;
}

Integers axes_between(std::size_t first, std::size_t end) {
  Integers axes(std::max(first, end) - first);
  std::ranges::iota(axes, first);
  return axes;
}

Integers moving_axis(std::size_t rank, std::size_t from, std::size_t to) {
  Integers order = axes_between(0, rank);
  order.erase(order.begin() + from);
  order.insert(order.begin() + to, static_cast<std::int64_t>(from));
  return order;
}

std::int64_t size_between(const Shape& shape, std::size_t first, std::size_t end) {
  return element_count(std::span(shape).first(std::min(end, shape.size())).subspan(first));
}

Integers list_of(const Call& call, std::string_view attribute, std::size_t input) {
  if (call.node.has(attribute)) return call.node.integers(attribute);
  return call.has_input(input) ? call.host_input(input).integers() : Integers{};
}

std::int64_t integer_input(const Call& call, std::size_t index,
                           std::optional<std::int64_t> absent) {
  if (absent && !call.has_input(index)) return *absent;
  const Tensor tensor = call.host_input(index);
  if (tensor.size() != 1) fail("input {} must hold one number", index);
  return is_real(tensor.type()) ? static_cast<std::int64_t>(tensor.reals()[0])
                                : tensor.integers()[0];
}

std::vector<double> real_inputs(const Call& call, std::size_t index) {
  return call.has_input(index) ? call.host_input(index).reals() : std::vector<double>{};
}

ElementType type_or(const Node& node, std::string_view attribute, ElementType absent) {
  const std::int64_t number = node.integer_or(attribute, 0);
  return number == 0 ? absent : type_from_onnx(number);
}

Expression scalar_or(const Call& call, std::size_t index, const Expression& absent) {
  return call.has_input(index) ? call.input(index).reshaped({}) : absent;
}

void emit_batch_moments(Call& call, const Value& mean, const Value& variance) {
  const double momentum = call.node.real("momentum");
  for (const auto& [index, moment] : {std::pair{1, mean}, {2, variance}}) {
    emit(call, index, call.type(3), call.input(index + 2) * momentum + moment * (1 - momentum));
    emit(call, index + 2, call.type(3), moment);
  }
}

ElementType widest_real(const Call& call) {
  return call.backend.has_f64() ? ElementType::f64 : ElementType::f32;
}

void expect_rank(const Value& value, std::size_t lowest, std::size_t highest) {
  if (value.rank() < lowest || value.rank() > highest) {
    fail("the shape {} has too {} axes", to_string(value.shape),
         value.rank() < lowest ? "few" : "many");
  }
}

void expect_shape(const Value& value, const Shape& shape) {
  if (value.shape != shape) {
    fail("an operand has the shape {} in place of {}", to_string(value.shape), to_string(shape));
  }
}

void expect_positive(std::string_view name, std::int64_t number) {
  if (number < 1) fail("{} cannot be {}", name, number);
}

}  // namespace plumb::sdk
