#pragma once

#include <string_view>

#include "models/input_file.h"
#include "models/tensor.h"

namespace plumb::ir {

// An element type of IR.
struct StoredType {
  std::string_view name;       // As element_type has it.
  std::string_view precision;  // As a port has it.
  ElementType type;            // What holds it here.
  int packed_bits = 0;         // Of one that ONNX lacks, and which `type` is wider than.

  [[nodiscard]] bool is_widened() const { return packed_bits > 0; }
  [[nodiscard]] std::size_t bytes_for(const Shape& shape) const;

  [[nodiscard]] Tensor read(const Shape& shape, const InputFile& file, std::size_t offset) const;
};

const StoredType& type_named(std::string_view name);

// Undefined for a precision that says nothing, or that no constant or input here can have.
ElementType type_of_precision(std::string_view precision);

// These throw Unsupported for a type that IR lacks.
const StoredType& stored_as(ElementType type);
inline std::string spell(ElementType type) { return std::string(stored_as(type).name); }

}  // namespace plumb::ir
