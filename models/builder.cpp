#include "models/builder.h"

#include <utility>

#include "models/onnx_io.h"
#include "models/schema.h"
#include "models/text.h"

namespace plumb {

GraphBuilder::GraphBuilder(int opset, std::string name)
    : opset_(opset), graph_{.name = std::move(name)} {}

std::string GraphBuilder::input(std::string name, ElementType type, const Shape& shape) {
  return graph_.inputs.emplace_back(ValueInfo::of(std::move(name), type, shape)).name;
}

std::string GraphBuilder::constant(std::string name, Tensor tensor) {
  return graph_.initializers.emplace_back(std::move(name), std::move(tensor)).name;
}

std::string GraphBuilder::node(const std::string& op, std::vector<std::string> inputs,
                               Attributes attributes) {
  return node(op, std::move(inputs), std::move(attributes), 1).front();
}

std::vector<std::string> GraphBuilder::node(const std::string& op, std::vector<std::string> inputs,
                                            Attributes attributes, int output_count) {
  Node node{.op = op,
            .inputs = std::move(inputs),
            .attributes = std::move(attributes),
            .schema = &schema_of(op, opset_)};
  for (int i = 0; i < output_count; ++i) {
    node.outputs.push_back(text("{}_{}_{}", graph_.name, graph_.nodes.size(), i));
  }
  return graph_.nodes.emplace_back(std::move(node)).outputs;
}

void GraphBuilder::output(std::string name) { graph_.outputs.push_back({std::move(name)}); }

Model GraphBuilder::model() const { return checked(unchecked_model()); }

Model GraphBuilder::unchecked_model() const { return {graph_, {{"", opset_}}}; }

std::shared_ptr<const Graph> GraphBuilder::subgraph() const {
  return std::make_shared<const Graph>(graph_);
}

}  // namespace plumb
