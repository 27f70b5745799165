#pragma once

// The parts of which cases of several nodes are made.

#include "conformance/generators/generator.h"

namespace plumb::chains {

inline constexpr int opset = 22;

Operand constant(std::string name, ElementType type, Shape shape, std::optional<Fill> fill = {});
Operand scalar(std::string name, ElementType type, double value);
Operand list(std::string name, const Integers& values);

// A case that grows by a node at a time.
struct Chain {
  ElementType type;
  Shape shape;  // Of the first node's output, where later operands must suit it.
  CaseSpec spec{.opset = opset};

  [[nodiscard]] std::string last() const { return std::to_string(spec.then.size()); }

  Chain& start(std::string op, std::vector<Operand> operands, Attributes attributes = {}) {
    spec = {std::move(op), opset, std::move(operands), std::move(attributes)};
    return *this;
  }

  // The last result goes to the input `into`, if that is named.
  Chain& then(std::string op, const std::string& into, std::vector<Operand> others = {},
              Attributes attributes = {}) {
    if (!into.empty()) others.insert(others.begin(), Operand::from(into, last()));
    spec.then.push_back({std::move(op), opset, std::move(others), std::move(attributes)});
    return *this;
  }
};

enum class Head : std::uint8_t {
  pointwise,
  dense,
  depthwise,
  grouped,
  line,
  transposed,
  product,
  gemm,
  pool
};

Chain chain_from(Head head, ElementType type, bool biased, Random& random);

// Only some of these are one number for each channel, and the last two enlarge the result.
enum class Spread : std::uint8_t {
  scalar,
  channels,
  full_rank_channels,
  last_axis,
  whole,
  larger_rank,
  more_items
};

enum class Middle : std::uint8_t {
  none,
  add,
  add_to,
  subtract_from,
  multiply,
  normalize,
  residual
};

void add_middle(Chain& chain, Middle middle, Spread spread);

// Parameters differ from case to case, so a kernel that is cached without them shows.
void add_activation(Chain& chain, const std::string& op, Random& random);

}  // namespace plumb::chains
