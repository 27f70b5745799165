#pragma once

// A graph as steps over numbered slots, and what can be decided about them before it runs.

#include <list>

#include "plugins/sdk/backend.h"

namespace plumb::sdk {

using Slot = std::optional<std::size_t>;  // Absent for an omitted operand.

// What a value depends on, from least to most.
enum class Dependence : std::uint8_t { nothing, shapes, data };

struct Step;

struct Block {
  std::vector<std::size_t> parameters;
  std::vector<Step> steps;
  std::vector<std::size_t> results;
  std::size_t folded = 0;  // So many steps at the front have run, and never need to again.
};

struct Body {
  std::string_view attribute;
  Block block;
};

struct Step {
  const Node* node;
  std::function<void(Call&)> function;
  std::optional<std::string> custom;  // The name of the node's own implementation.
  bool pointwise = false;
  std::vector<Slot> inputs;
  std::vector<Slot> outputs;
  std::vector<Body> bodies;
  std::vector<std::size_t> reads;  // Its inputs, and all that its bodies read.

  Dependence dependence = Dependence::data;
  bool defers = false;
  std::vector<std::size_t> followers;  // Later steps that it may absorb, in order.
  std::vector<std::size_t> releases;   // The slots that nothing reads afterwards.
  std::vector<Slot> graph_outputs;
  bool reads_last = false;  // See Follower.

  // Kept from run to run.
  std::any state;
  std::any memo;
  std::vector<ElementType> checked_types;  // Of inputs that suited the schema.
  std::any state_when_absorbed;
  std::optional<std::vector<Value>> last_inputs;  // Of a step that does not depend on data.
};

// Whether the node reads no more of its input than the shape.
inline bool reads_only_shape(const Node& node) { return node.op == "Shape" || node.op == "Size"; }

struct Plan {
  Plan(Backend& backend, const Graph& graph);

  std::list<Node> joined_nodes;  // Each stands for several of the graph.
  Block main;

  // Between runs they hold the initializers, and the results of steps that do not depend on data.
  std::vector<Value> slots;
  std::vector<std::size_t> data_slots;  // The others.
};

}  // namespace plumb::sdk
