#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "models/error.h"
#include "reference/evaluate.h"

namespace plumb::reference {

class Scope;

// One evaluation of one node: all that an operator's function can see.
struct Call {
  using Inputs = std::vector<const Value*>;

  const Node& node;
  const Options& options;
  Evaluation& evaluation;
  const Scope& scope;
  Inputs inputs;  // Null where omitted. They may not be widened yet.

  [[nodiscard]] const Value& input(std::size_t index) const;
  [[nodiscard]] const Value* optional_input(std::size_t index) const;
  [[nodiscard]] const Inputs& all_inputs() const;

  // These spare widening a whole tensor. The first is for an operator that only needs its shape or
  // moves its elements, and the second for one that reads reals as strips or factors.
  [[nodiscard]] const Value& unwidened(std::size_t index) const;
  [[nodiscard]] const Value& streamed(std::size_t index) const;

  [[nodiscard]] const Profile& profile() const { return *options.profile; }

  // Whether to follow this reading. Ask only where it could change the answer.
  [[nodiscard]] bool follows(const Reading& reading) const;

  // The operator still returns its best answer.
  void undecidable(std::string_view reason) const;

  // For an operator whose answer can jump when an input is off by a rounding error.
  void needs_exact(const Value& operand) const;

  // The subgraph sees the values of the graphs around it.
  [[nodiscard]] std::vector<Value> run(const Graph& subgraph,
                                       std::vector<Value> arguments = {}) const;

  // The graph that holds the node, and a value that was computed before it.
  [[nodiscard]] const Graph& graph() const;
  [[nodiscard]] const Value& value(std::string_view name) const;
};

using Outputs = std::vector<Value>;

// Spares the copy that a braced list would make.
inline Outputs only(Value value) {
  Outputs outputs;
  outputs.push_back(std::move(value));
  return outputs;
}

struct Operator {
  std::string_view op;  // As Node::full_op gives it.
  int since;            // The oldest version that the function implements.
  Outputs (*evaluate)(const Call&);
};

// The tables of all families: operators/NAME.cpp defines NAME_operators().
std::vector<Operator> operator_rows();

// Of the rows for the node's operator, the latest that is not newer than the node.
const Operator* find_operator(const Node& node);

}  // namespace plumb::reference
