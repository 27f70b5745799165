#pragma once

#include <map>
#include <string>
#include <vector>

#include "models/graph.h"

namespace plumb {

// What ONNX says of one version of an operator, free of libonnx's heavy headers.
struct Schema {
  enum class AttributeType : std::uint8_t { integer, real, word, integers, graph, other };

  struct Input {
    std::string name;
    std::vector<ElementType> types;
    std::string type_variable;  // Inputs that share one must have the same type.
  };

  int version = 0;
  std::vector<Input> inputs;
  int required_inputs = 0;
  int required_outputs = 0;
  std::map<std::string, AttributeType, std::less<>> attributes;
  Attributes defaults;

  [[nodiscard]] bool allows(ElementType type, std::size_t input = 0) const;

  // Throws unless the operands, null where omitted, have types that suit. A model's declared
  // types cannot be relied on for this: inference does not check them inside subgraphs.
  template <class Operand>
  void check_inputs(const std::vector<const Operand*>& operands) const {
    std::vector<ElementType> types;
    types.reserve(operands.size());
    for (const Operand* operand : operands) {
      types.push_back(operand == nullptr ? ElementType::undefined : operand->type);
    }
    check_types(types);
  }
  void check_types(std::span<const ElementType> types) const;
};

// Null when the opset has no such operator. The schema lives as long as the process.
const Schema* find_schema(const std::string& op, int opset, const std::string& domain = "");

// The same for ONNX's own domain, but throws in place of returning null.
const Schema& schema_of(const std::string& op, int opset);

}  // namespace plumb
