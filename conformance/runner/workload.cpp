#include "conformance/runner/workload.h"

#include <algorithm>

#include "models/graph_walk.h"
#include "models/onnx_io.h"

namespace plumb {
namespace {

// A shape that is not known has no elements.
class Shapes {
 public:
  Shapes(const Case& test, const reference::Evaluation& truth) {
    Model model = test.model;
    Graph& graph = model.graph;
    const auto settle = [](ValueInfo& value, const Shape& shape) {
      if (!value.item) value = ValueInfo::of(value.name, value.type, shape);
    };
    for (std::size_t i = 0; i < graph.inputs.size(); ++i) {
      settle(graph.inputs[i], test.data_sets.front().inputs[i].shape());
    }
    for (std::size_t i = 0; i < graph.outputs.size(); ++i) {
      settle(graph.outputs[i], truth.outputs[i].shape);
    }
    add_values(graph.nodes.size() > 1 ? inferred(model).graph : graph, values_);
  }

  [[nodiscard]] Shape of(const std::string& name) const {
    const auto found = values_.find(name);
    Shape shape;
    if (found == values_.end()) return {0};
    for (const Dimension& dimension : found->second.dimensions.value_or({Dimension()})) {
      shape.push_back(std::max<std::int64_t>(dimension.extent, 0));
    }
    return shape;
  }

  // Of the axes from `first` on.
  [[nodiscard]] double count(const std::string& name, std::size_t first = 0) const {
    const Shape shape = of(name);
    return static_cast<double>(
        element_count(std::span(shape).subspan(std::min(first, shape.size()))));
  }

 private:
  ValueInfos values_;
};

double multiply_adds(const Node& node, const Shapes& shapes) {
  const std::string& op = node.op;
  const auto input = [&](std::size_t i, std::size_t first = 0) {
    return shapes.count(node.inputs.at(i), first);
  };
  const auto last_extent = [&](const std::string& name) {
    return shapes.count(name, shapes.of(name).size() - 1);
  };
  const auto output = [&] { return shapes.count(node.outputs.at(0)); };
  if (op == "Conv" || op == "ConvInteger" || op == "DeformConv") return output() * input(1, 1);
  if (op == "QLinearConv") return output() * input(3, 1);
  if (op == "ConvTranspose") return input(0) * input(1, 1);
  if (op == "Gemm") return input(0) * last_extent(node.outputs[0]);
  if (op.contains("MatMul")) return output() * last_extent(node.inputs[0]);
  if (op == "RNN" || op == "GRU" || op == "LSTM") {
    return input(0) / std::max(last_extent(node.inputs[0]), 1.0) * (input(1) + input(2));
  }
  if (op == "Attention") {
    const auto length = [&](const std::string& name) {
      const Shape shape = shapes.of(name);
      return shape.size() < 2 ? 0.0 : static_cast<double>(shape[shape.size() - 2]);
    };
    const double past = node.inputs.size() > 4 ? length(node.inputs[4]) : 0;
    return (input(0) + output()) * (length(node.inputs[1]) + past);
  }
  return 0;
}

double operations_of(const Node& node, const Shapes& shapes) {
  double most = node.domain.empty() ? 2 * multiply_adds(node, shapes) : 0;
  if (most > 0) return most;
  // A table that is only looked into, as by Gather, is no measure of the work.
  if (!node.inputs.empty() && !node.op.starts_with("Gather")) most = shapes.count(node.inputs[0]);
  for (const std::string& name : node.outputs) most = std::max(most, shapes.count(name));
  return most;
}

}  // namespace

Workload workload_of(const Case& test, const reference::Evaluation& truth) {
  Workload work;
  const Shapes shapes(test, truth);
  for (const Node& node : test.model.graph.nodes) work.operations += operations_of(node, shapes);
  const auto add = [&](const Tensor& tensor) {
    work.bytes += static_cast<double>(to_message(tensor).bytes().size());
  };
  for (const Initializer& constant : test.model.graph.initializers) add(constant.tensor);
  std::ranges::for_each(test.data_sets.front().inputs, add);
  for (const reference::Value& output : truth.outputs) {
    add(is_numeric(output.type) ? Tensor::view(output.type, output.shape, nullptr)
                                : output.rounded());
  }
  return work;
}

}  // namespace plumb
