#include "conformance/cases/case.h"

#include <algorithm>
#include <utility>

#include "models/error.h"
#include "models/onnx_io.h"

namespace plumb {
namespace {

ValueInfo without_shapes(const ValueInfo& value) {
  return {.name = value.name,
          .type = value.type,
          .item = value.item ? std::make_shared<const ValueInfo>(without_shapes(*value.item))
                             : nullptr};
}

// Whatever the inputs. Exporters often leave an extent that suits only the batch that they saw.
bool libonnx_contradicts(Model model, std::size_t output) {
  ValueInfo& value = model.graph.outputs[output];
  const auto declared = std::exchange(value, {value.name}).dimensions;
  const auto found = inferred(model).graph.outputs[output].dimensions;
  const auto agree = [](const Dimension& one, const Dimension& other) {
    return one.extent == other.extent || std::min(one.extent, other.extent) == Dimension::dynamic;
  };
  return declared && found && !std::ranges::equal(*declared, *found, agree);
}

}  // namespace

std::int64_t Case::operand_elements() const {
  std::int64_t count = 0;
  for (const Initializer& constant : model.graph.initializers) count += constant.tensor.size();
  for (const DataSet& data : data_sets) {
    for (const Tensor& input : data.inputs) count += input.size();
  }
  return count;
}

void Case::review_declared_outputs(std::span<const reference::Evaluation> evaluations) {
  for (const reference::Evaluation& evaluation : evaluations) {
    for (std::size_t i = 0; i < model.graph.outputs.size(); ++i) {
      ValueInfo& declared = model.graph.outputs[i];
      const reference::Value& found = evaluation.outputs[i];
      if (declared.type == ElementType::undefined) continue;
      if (declared.type != found.type) {
        fail("the output '{}' is declared as {}, but is {}", declared.name, name_of(declared.type),
             name_of(found.type));
      }
      if (!is_numeric(found.type) || !evaluation.undecidable.empty()) continue;
      try {
        declared.check(Tensor::view(found.type, found.shape, nullptr));
      } catch (const Error& error) {
        if (libonnx_contradicts(model, i)) fail("by its declaration, the output {}", error.what());
        declared = {declared.name};
      }
    }
  }
}

std::vector<reference::Evaluation> Case::evaluate(const reference::Profile& profile,
                                                  const reference::Reading* reading) const {
  std::vector<reference::Evaluation> evaluations;
  evaluations.reserve(data_sets.size());
  for (const DataSet& data : data_sets) {
    evaluations.push_back(
        reference::evaluate(model.graph, data.inputs, {&profile, data.independent, reading}));
  }
  return evaluations;
}

void Case::declare_outputs(std::span<const reference::Evaluation> evaluations) {
  for (std::size_t i = 0; i < model.graph.outputs.size(); ++i) {
    ValueInfo& output = model.graph.outputs[i];
    if (output.type != ElementType::undefined) continue;
    if (is_container(evaluations.front().outputs[i].type)) {
      // An empty container does not tell what it could hold.
      output = without_shapes(inferred(model).graph.outputs[i]);
      continue;
    }
    std::vector<Shape> shapes;
    for (const auto& evaluation : evaluations) shapes.push_back(evaluation.outputs[i].shape);
    output = ValueInfo::of(output.name, evaluations.front().outputs[i].type, common_shape(shapes));
  }
}

Shape common_shape(std::span<const Shape> shapes) {
  Shape common = shapes.front();
  for (const Shape& shape : shapes) {
    if (shape.size() != common.size()) fail("a tensor's rank differs between the data sets");
    for (std::size_t axis = 0; axis < common.size(); ++axis) {
      if (shape[axis] != common[axis]) common[axis] = Dimension::dynamic;
    }
  }
  return common;
}

}  // namespace plumb
