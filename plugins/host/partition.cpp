#include "plugins/host/partition.h"

#include <algorithm>
#include <list>
#include <set>

#include "models/captures.h"
#include "models/error.h"
#include "models/graph_walk.h"

namespace plumb {
namespace {

using Names = std::set<std::string>;

bool is_constant(const Node& node) { return node.domain.empty() && node.op == "Constant"; }

struct Waiting {
  const Node* node;
  std::size_t owner;
  Names reads;
};

ValueInfo crossing(const std::string& name, const ValueInfos& values) {
  ValueInfo value = look_up({name}, values)[0];
  if (value.type == ElementType::undefined) {
    fail<Unsupported>("'{}' passes between devices, but its type is not known", name);
  }
  return value;
}

}  // namespace

std::map<std::string, Tensor> constants_of(const Graph& graph) {
  std::map<std::string, Tensor> constants;
  for (const auto& [name, tensor] : graph.initializers) constants[name] = tensor;
  for (const Node& node : graph.nodes) {
    if (is_constant(node)) constants[node.outputs.at(0)] = constant_value(node);
  }
  return constants;
}

std::vector<Segment> partition(const Model& model, std::span<const std::size_t> owners) {
  const Graph& whole = model.graph;
  const std::map<std::string, Tensor> constants = constants_of(whole);
  ValueInfos values;
  add_values(whole, values);
  std::list<Waiting> waiting;
  Names pending;  // Outputs of the nodes that wait.
  for (std::size_t i = 0; i < whole.nodes.size(); ++i) {
    const Node& node = whole.nodes[i];
    if (is_constant(node)) continue;
    waiting.emplace_back(&node, owners[i], Names(std::from_range, operands_of(node)));
    pending.insert_range(node.outputs);
  }

  std::vector<Segment> segments;
  while (!waiting.empty()) {
    // The first node that waits is ready. Every other of its owner's comes along, once it is.
    Segment segment{waiting.front().owner, {{.name = whole.name}, model.opsets}};
    Graph& graph = segment.model.graph;
    Names read;
    Names written;
    waiting.remove_if([&](const Waiting& next) {
      const auto is_pending = [&](const std::string& name) { return pending.contains(name); };
      if (next.owner != segment.owner || std::ranges::any_of(next.reads, is_pending)) return false;
      graph.nodes.push_back(*next.node);
      read.insert_range(next.reads);
      written.insert_range(next.node->outputs);
      for (const std::string& output : next.node->outputs) pending.erase(output);
      return true;
    });
    if (graph.nodes.empty()) fail("the nodes are not in an order that can be run");
    written.erase("");

    for (const std::string& name : read) {
      if (constants.contains(name)) {
        graph.initializers.emplace_back(name, constants.at(name));
      } else if (!written.contains(name)) {
        graph.inputs.push_back(crossing(name, values));
      }
    }
    for (const std::string& name : written) {
      const auto needs = [&](const Waiting& later) { return later.reads.contains(name); };
      if (std::ranges::contains(whole.outputs, name, &ValueInfo::name) ||
          std::ranges::any_of(waiting, needs)) {
        graph.outputs.push_back(crossing(name, values));
      } else if (values.contains(name)) {
        graph.intermediates.push_back(values.at(name));
      }
    }
    if (!graph.outputs.empty()) segments.push_back(std::move(segment));
  }
  return segments;
}

}  // namespace plumb
