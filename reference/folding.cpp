#include "reference/folding.h"

#include <algorithm>
#include <array>
#include <set>

namespace plumb::reference {
namespace {

constexpr std::array layers{"Conv", "ConvTranspose", "Gemm", "MatMul"};
constexpr std::array scales{"Mul", "Div", "BatchNormalization"};

// The new bias is (b - mean) * scale + shift, and the scale is gamma / sqrt(variance + epsilon).
constexpr int three_steps = 3;

}  // namespace

std::map<std::string_view, int> roundings_from_folding(const Graph& graph) {
  if (graph.nodes.size() < 2 || graph.initializers.empty()) return {};
  std::set<std::string_view> constants;
  for (const Initializer& constant : graph.initializers) {
    if (is_real(constant.tensor.type())) constants.insert(constant.name);
  }
  std::map<std::string_view, int> roundings;
  std::map<std::string_view, const Node*> layer_of;  // Each value that one layer could give.
  for (const Node& node : graph.nodes) {
    if (node.inputs.size() < 2 || node.outputs.empty()) continue;
    if (std::ranges::contains(layers, node.op)) {
      if (constants.contains(node.inputs[1])) layer_of[node.outputs[0]] = &node;
      continue;
    }
    const bool scaling = std::ranges::contains(scales, node.op);
    if (!scaling && node.op != "Add" && node.op != "Sub") continue;
    std::vector<std::string_view> variables(node.inputs.begin(), node.inputs.end());
    std::erase_if(variables, [&](std::string_view name) { return constants.contains(name); });
    if (variables.size() != 1 || !layer_of.contains(variables[0])) continue;

    const Node& layer = *(layer_of[node.outputs[0]] = layer_of[variables[0]]);
    if (scaling) ++roundings[layer.inputs[1]];
    if (layer.inputs.size() > 2) roundings[layer.inputs[2]] = three_steps;
    for (const std::string& input : node.inputs) roundings[input] = three_steps;
  }
  std::erase_if(roundings, [&](const auto& entry) { return !constants.contains(entry.first); });
  return roundings;
}

}  // namespace plumb::reference
