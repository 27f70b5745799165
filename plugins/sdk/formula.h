#pragma once

// The two primitives from which most operators are built.

#include <array>

#include "plugins/sdk/value.h"

namespace plumb::sdk {

#include "kernels/operations.h"

// The type in which elements are computed: f32, f64, i64 or u64. Booleans take f32.
ElementType domain_of(ElementType type);

// Gives each element of a formula, counted in row-major order, a position in a tensor.
struct Walk {
  struct Axis {
    std::int64_t extent;
    std::int64_t stride;
  };

  std::int64_t offset = 0;
  std::vector<Axis> axes;  // Innermost first. A formula's walks have at least one.
};

struct Instruction {
  Operation operation = op_constant;
  ElementType domain = ElementType::f32;  // Of the result, and of the arguments but positions.
  ElementType type = ElementType::f32;    // Of the operand, or the domain that is converted.
  std::array<int, 3> arguments{};         // Earlier instructions.
  int operand = 0;
  std::uint64_t bits = 0;  // Of a constant.
  Walk walk;
};

// A straight-line program that runs once for each of `count` elements, and ends in one write.
// Its operands' elements are whole bytes, and none is an 8-bit float.
struct Formula {
  std::int64_t count = 0;
  std::vector<Value> operands;
  std::vector<Instruction> code;
};

// Combines x, seen as [outer, length, inner], along its middle axis. No extent is 0.
struct Accumulation {
  Operation operation;  // One of ACCUMULATING_OPERATIONS.
  bool running;         // Whether y takes every partial result, or only the last.
  std::int64_t outer;
  std::int64_t length;
  std::int64_t inner;
  Value x;  // Both have the type of a domain.
  Value y;
};

// Combines each update with the element of y at its position, unless that is outside.
struct Combination {
  Operation operation;  // One of ACCUMULATING_OPERATIONS.
  Value positions;      // i64
  Value updates;        // Both have one type.
  Value y;
};

}  // namespace plumb::sdk
