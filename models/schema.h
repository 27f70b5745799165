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
  };

  int version = 0;
  std::vector<Input> inputs;
  int required_inputs = 0;
  int required_outputs = 0;
  std::map<std::string, AttributeType, std::less<>> attributes;
  Attributes defaults;

  [[nodiscard]] bool allows(ElementType type, std::size_t input = 0) const;
};

// Null when the opset has no such operator. The schema lives as long as the process.
const Schema* find_schema(const std::string& op, int opset, const std::string& domain = "");

// The same for ONNX's own domain, but throws in place of returning null.
const Schema& schema_of(const std::string& op, int opset);

}  // namespace plumb
