// Operators that compute nothing: they pass values on as they are, bounds included.

#include <algorithm>
#include <array>

#include "reference/operator.h"

namespace plumb::reference {
namespace {

Outputs constant(const Call& call) { return only(Value::of(constant_value(call.node))); }

Outputs identity(const Call& call) { return only(call.input(0)); }

Outputs reshape(const Call& call) {
  Value y = call.input(0);
  call.needs_exact(call.input(1));
  Shape shape = call.input(1).integers;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 0 || call.node.integer_or("allowzero", 0) != 0) continue;
    if (axis >= y.shape.size()) fail("there is no axis {} to copy", axis);
    shape[axis] = y.shape[axis];
  }
  if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
    *open = 1;
    if (element_count(shape) == 0) fail("-1 beside an extent of 0 could be anything");
    *open = element_count(y.shape) / element_count(shape);
  }
  if (element_count(shape) != element_count(y.shape)) {
    fail("cannot reshape {} to {}", to_string(y.shape), to_string(call.input(1).integers));
  }
  y.shape = shape;
  return only(std::move(y));
}

Outputs if_then_else(const Call& call) {
  const Value& condition = call.input(0);
  call.needs_exact(condition);
  if (condition.size() != 1) fail("the condition must hold one element");
  return call.run(call.node.graph(condition.integers[0] != 0 ? "then_branch" : "else_branch"));
}

}  // namespace

std::span<const Operator> structure_operators() {
  static constexpr std::array table{
      Operator{"Constant", 1, constant},
      Operator{"Identity", 1, identity},
      Operator{"Reshape", 5, reshape},
      Operator{"If", 1, if_then_else},
  };
  return table;
}

}  // namespace plumb::reference
