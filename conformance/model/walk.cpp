#include "conformance/model/walk.h"

#include <algorithm>

#include "models/captures.h"
#include "models/error.h"

namespace plumb {
namespace {

// A container that is empty does not tell what it could hold, but the model may.
ValueInfo describe(const Graph& graph, const std::string& name, const Tensor& value) {
  if (!is_container(value.type())) return ValueInfo::of(name, value.type(), value.shape());
  for (const auto* declared : {&graph.intermediates, &graph.inputs, &graph.outputs}) {
    const auto found = std::ranges::find(*declared, name, &ValueInfo::name);
    if (found != declared->end()) return *found;
  }
  fail("the model does not declare what '{}' holds", name);
}

}  // namespace

Walk::Walk(const Case& whole, const reference::Options& options)
    : model_(whole.model), options_(options) {
  const Graph& graph = model_.graph;
  for (const auto& [name, tensor] : graph.initializers) {
    values_[name] = tensor;
    constants_.insert(name);
  }
  for (std::size_t i = 0; i < graph.inputs.size(); ++i) {
    values_[graph.inputs[i].name] = whole.data_sets.front().inputs[i];
  }
  for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
    for (const std::string& name : operands_of(graph.nodes[i])) readers_[name].push_back(i);
  }
  for (const ValueInfo& output : graph.outputs) readers_[output.name].push_back(graph.nodes.size());
}

const Tensor& Walk::value(const std::string& name) const {
  if (lost_.contains(name)) fail("'{}' is unknown, since {}", name, lost_.at(name));
  const auto found = values_.find(name);
  if (found == values_.end()) fail("the value '{}' is not defined", name);
  return found->second;
}

void Walk::add_operand(Case& part, const std::string& name) const {
  const Tensor& tensor = value(name);
  if (constants_.contains(name) && !is_container(tensor.type())) {
    part.model.graph.initializers.push_back({name, tensor});
  } else {
    part.model.graph.inputs.push_back(describe(model_.graph, name, tensor));
    part.data_sets.front().inputs.push_back(tensor);
  }
}

Case Walk::part(std::span<const std::size_t> nodes) {
  Case part{.model = {{.name = "part"}, model_.opsets}, .data_sets = {{.name = "from the model"}}};
  Graph& graph = part.model.graph;
  std::set<std::string> known;
  for (const std::size_t index : nodes) {
    while (position_ < index) advance();
    const Node& node = graph.nodes.emplace_back(model_.graph.nodes[index]);
    for (const std::string& name : operands_of(node)) {
      if (known.insert(name).second) add_operand(part, name);
    }
    for (const std::string& name : node.outputs) {
      if (name.empty()) continue;
      known.insert(name);
      const auto is_inside = [&](std::size_t reader) {
        return std::ranges::binary_search(nodes, reader);
      };
      const auto readers = readers_.find(name);
      if (readers != readers_.end() && !std::ranges::all_of(readers->second, is_inside)) {
        graph.outputs.push_back({name});
      }
    }
  }
  // Outputs that nothing reads are not judged, unless a node has no others.
  for (const std::string& name : graph.nodes.front().outputs) {
    if (nodes.size() == 1 && graph.outputs.empty() && !name.empty())
      graph.outputs.push_back({name});
  }
  return part;
}

void Walk::evaluate(const Node& node, const Inspect& inspect) {
  const Case alone = part({&position_, 1});
  const Graph& graph = alone.model.graph;
  reference::Evaluation evaluation =
      reference::evaluate(graph, alone.data_sets.front().inputs, options_);
  if (inspect) inspect(node, evaluation);
  for (std::size_t i = 0; i < graph.outputs.size(); ++i) {
    const std::string& name = graph.outputs[i].name;
    if (!readers_.contains(name)) continue;
    values_[name] = evaluation.outputs[i].rounded();
    if (graph.inputs.empty()) constants_.insert(name);
  }
}

void Walk::advance(const Inspect& inspect) {
  const Node& node = model_.graph.nodes.at(position_);
  try {
    evaluate(node, inspect);
  } catch (const Error& error) {
    // Only the nodes that depend on this one are lost.
    std::string reason = text("the reference stops at node {}: {}", position_, error.what());
    for (const std::string& name : operands_of(node)) {
      if (const auto found = lost_.find(name); found != lost_.end()) reason = found->second;
    }
    for (const std::string& name : node.outputs) lost_[name] = reason;
  }
  for (const std::string& name : operands_of(node)) {
    if (readers_.at(name).back() == position_) values_.erase(name);
  }
  ++position_;
}

std::vector<Tensor> Walk::finish(const Inspect& inspect) {
  while (position_ < model_.graph.nodes.size()) advance(inspect);
  std::vector<Tensor> outputs;
  outputs.reserve(model_.graph.outputs.size());
  for (const ValueInfo& output : model_.graph.outputs) outputs.push_back(value(output.name));
  return outputs;
}

}  // namespace plumb
