#include "conformance/model/source.h"

#include <algorithm>

#include "conformance/cases/notation.h"
#include "conformance/extensions.h"
#include "conformance/model/layers.h"
#include "models/error.h"
#include "models/graph_walk.h"
#include "plugins/host/extension_file.h"

namespace plumb {
namespace {

// Subgraphs, large tensors and values of more than `longest` characters are left out.
std::string written_attributes(const Node& node, std::size_t longest) {
  std::string all;
  for (const auto& [name, value] : node.attributes) {
    const auto* tensor = std::get_if<Tensor>(&value);
    if (std::holds_alternative<std::shared_ptr<const Graph>>(value) ||
        (tensor != nullptr && tensor->size() > 8))
      continue;
    const std::string written = notation::format_attribute(name, value);
    if (written.size() <= longest) all += text("/{}={}", name, written);
  }
  return all;
}

std::string node_id(const Node& node, std::size_t index) {
  return text("{}-{}/node={}{}/name={}", node.full_op(), node.version(), index,
              written_attributes(node, /*longest=*/48),
              node.name.empty() && !node.outputs.empty() ? node.outputs.front() : node.name);
}

CaseRef node_case(const std::shared_ptr<Layers>& layers, std::size_t index, ElementType type,
                  const std::filesystem::path& file) {
  const Node& node = layers->whole().model.graph.nodes[index];
  CaseRef ref{.id = node_id(node, index),
              .op = node.full_op(),
              .suite = "single-layer",
              .type = type,
              .opset = node.version(),
              .build = [layers, index](std::uint64_t) { return layers->at(index); }};
  ref.run = [layers, index, file, plain = ref](Trial trial) {
    trial.file = file;
    return layers->judge_node(trial, plain, index);
  };
  return ref;
}

}  // namespace

std::vector<CaseRef> model_cases(const ModelOptions& options, std::uint64_t seed) {
  Case whole{.model = read_with_operators(options.file, loaded_operators())};
  whole.data_sets = {{"from the model", model_inputs(whole.model.graph, options.inputs, seed)}};
  const auto layers = std::make_shared<Layers>(std::move(whole));
  const Graph& graph = layers->whole().model.graph;
  ValueInfos values;
  add_values(graph, values);
  std::vector<CaseRef> cases;
  for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
    const Node& node = graph.nodes[i];
    const auto& typed = node.inputs.empty() ? node.outputs : node.inputs;
    cases.push_back(node_case(layers, i,
                              typed.empty() ? ElementType::undefined : values[typed.front()].type,
                              options.file));
  }
  cases.push_back(
      {.id = std::string(whole_model_id),
       .op = "Model",
       .suite = "fusion",
       .type = graph.inputs.empty() ? ElementType::undefined : graph.inputs.front().type,
       .run = [layers, file = options.file](Trial trial) {
         trial.file = file;
         return layers->judge_model(trial);
       }});
  return cases;
}

std::string layer_signature(const Case& layer) {
  const Graph& graph = layer.model.graph;
  const Node& node = graph.nodes.front();
  std::string signature = text("{}{}/outputs={}", node.full_op(),
                               written_attributes(node, std::string::npos), graph.outputs.size());
  for (const Graph* body : subgraphs(node))
    signature += text("/{}", static_cast<const void*>(body));
  for (const std::string& name : node.inputs) {
    const auto constant = std::ranges::find(graph.initializers, name, &Initializer::name);
    const auto input = std::ranges::find(graph.inputs, name, &ValueInfo::name);
    const Tensor tensor = constant != graph.initializers.end() ? constant->tensor
                          : input != graph.inputs.end()
                              ? layer.data_sets.front().inputs[input - graph.inputs.begin()]
                              : Tensor();
    signature += text("/{}:{}:{}", static_cast<int>(tensor.type()), to_string(tensor.shape()),
                      input == graph.inputs.end());
    // A few 64-bit numbers are a shape or axes, and so a part of the configuration.
    if (tensor.type() == ElementType::i64 && tensor.size() <= 8)
      signature += to_string(tensor.integers());
  }
  return signature;
}

}  // namespace plumb
