#pragma once

// From ONNX nodes to layers. Each layer is at once read back into a draft, which tells the forms
// of its outputs for the ports, and makes sure that what is written can be read.

#include "models/graph_walk.h"
#include "models/ir/emitter.h"
#include "models/ir/mapping.h"

namespace plumb::ir {

// The layers of one graph or body.
class Scope {
 public:
  Scope(Draft& target, const Scope* outer, bool compress)
      : draft(target), outer_(outer), compress_(compress) {}

  // A scope for a body of one of this scope's layers.
  [[nodiscard]] Scope inner() const { return {draft, this, compress_}; }

  // Adds a Parameter, which becomes the last of the layers.
  Value parameter(const Form& form, const std::string& name);

  // Adds a Result, and returns its position.
  std::size_t result(Value value, const std::string& name);

  Values add(Layer layer, const Values& inputs);

  // Lets the graph's nodes know a value by this name.
  void define(const std::string& name, Value value) { values_[name] = value; }
  [[nodiscard]] Value find(const std::string& name) const;

  // Writes the nodes, and returns the graph's outputs. Its inputs must be defined. `special` may
  // answer for a node in place of the table.
  Values write(const Graph& graph, const std::function<Values(const Node&)>& special = {});

  // Gives the port that holds the value a name by which callers find it.
  void publish(Value value, const std::string& name);

  Draft& draft;
  std::vector<Layer> layers;

  // The values from outside that a body uses, with the Parameter that stands for each.
  std::vector<std::pair<Value, std::size_t>> captures;

 private:
  Source source_of(Value value);
  Source add_parameter(const Form& form, const std::string& name);
  Source push(Layer layer);
  Values write_node(const Node& node, const ValueInfos& declared);
  Value weights(const Initializer& initializer);

  const Scope* outer_;
  bool compress_;
  std::string stem_;  // Of the names of new layers.
  std::map<std::string, Value> values_;
  std::map<Value, Source> sources_;
  std::map<std::string, int> uses_of_name_;
  std::set<std::string> published_;
};

// One node, with its inputs as values of the draft.
class Writing : public Emitter {
 public:
  Writing(Scope& target, const Node& source, Values operands);

  [[nodiscard]] Value input(std::size_t index) const;
  [[nodiscard]] Value optional(std::size_t index) const;

  // A list that later versions take as an input and earlier ones as an attribute; or null.
  Value operand(std::size_t index, std::string_view attribute);

  // The attributes that the row's links give, with these added or put in their place.
  [[nodiscard]] Data linked(const Data& more = {}) const;

  // A layer of the type's newest definition, and its first output or all of them.
  Value layer(std::string_view type, const Values& operands, Data data = {});
  Values layers(std::string_view type, const Values& operands, Data data = {},
                std::vector<Body> bodies = {});

  Scope& scope;
  const Node& node;
  const Mapping& mapping;
  const Values inputs;

 private:
  Values realize(const Node& lowered, const Values& operands, Values drafted) override;
};

Net to_net(const Model& model, bool compress);

}  // namespace plumb::ir
