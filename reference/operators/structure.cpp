// Operators that compute nothing: they pass values on as they are, bounds included.

#include <array>

#include "reference/operator.h"

namespace plumb::reference {
namespace {

Outputs constant(const Call& call) {
  const Node& node = call.node;
  return only(node.has("value") ? Value::view(node.tensor("value"))
                                : Value::of(constant_value(node)));
}

Outputs identity(const Call& call) { return only(call.unwidened(0)); }

}  // namespace

std::span<const Operator> structure_operators() {
  static constexpr std::array table{
      Operator{"Constant", 1, constant},
      Operator{"Identity", 1, identity},

  };
  return table;
}

}  // namespace plumb::reference
