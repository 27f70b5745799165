#include "models/captures.h"

#include <set>

namespace plumb {
namespace {

void add_captures(const Graph& graph, std::vector<std::string>& names) {
  std::set<std::string> own;
  for (const ValueInfo& input : graph.inputs) own.insert(input.name);
  for (const Initializer& constant : graph.initializers) own.insert(constant.name);
  for (const Node& node : graph.nodes) {
    for (std::string& name : operands_of(node)) {
      if (!own.contains(name)) names.push_back(std::move(name));
    }
    own.insert_range(node.outputs);
  }
  for (const ValueInfo& output : graph.outputs) {
    if (!own.contains(output.name)) names.push_back(output.name);
  }
}

}  // namespace

std::vector<std::string> operands_of(const Node& node) {
  std::vector<std::string> names = node.inputs;
  for (const Graph* graph : subgraphs(node)) add_captures(*graph, names);
  std::set<std::string> seen{""};
  std::erase_if(names, [&](const std::string& name) { return !seen.insert(name).second; });
  return names;
}

}  // namespace plumb
