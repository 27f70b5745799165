#include "models/ir/draft.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "models/error.h"
#include "models/inference.h"
#include "models/schema.h"

namespace plumb::ir {
namespace {

// Inference reads shapes, axes and scales, never weights.
constexpr std::int64_t largest_telling_operand = 1024;

std::vector<Form> infer(Node node, const Values& inputs, std::size_t count, int opset) {
  Model model{{.name = "layer"}, {{"", opset}}};
  for (const Value input : inputs) {
    const std::string& name =
        node.inputs.emplace_back(input == nullptr ? "" : text("in{}", node.inputs.size()));
    if (input == nullptr) continue;
    if (input->is_known() && input->known.size() <= largest_telling_operand) {
      model.graph.initializers.push_back({name, input->known});
    } else {
      model.graph.inputs.push_back(input->named(name));
    }
  }
  for (std::size_t i = 0; i < count; ++i) {
    model.graph.outputs.push_back({node.outputs.emplace_back(text("out{}", i))});
  }
  model.graph.nodes.push_back(std::move(node));
  std::vector<Form> forms;
  for (const ValueInfo& output : infer_outputs(model)) forms.push_back(Form::of(output));
  return forms;
}

void expect_types(const Node& node, const Values& inputs) {
  for (std::size_t i = 0; i < std::min(inputs.size(), node.schema->inputs.size()); ++i) {
    if (inputs[i] != nullptr && !node.schema->allows(inputs[i]->type, i)) {
      fail<Unsupported>("ONNX's {} does not take {} as {}", node.op, name_of(inputs[i]->type),
                        node.schema->inputs[i].name);
    }
  }
  node.schema->check_inputs(inputs);
}

void prune(Block& block, std::set<Value>& needed) {
  needed.insert(block.outputs.begin(), block.outputs.end());
  std::vector<Step> kept;
  for (Step& step : std::views::reverse(block.steps)) {
    if (std::ranges::none_of(step.outputs, [&](Value v) { return needed.contains(v); })) continue;
    // Indices cost a device more, and some devices do not offer them.
    if (step.node.op == "MaxPool" && !needed.contains(step.outputs.back())) step.outputs.pop_back();
    needed.insert(step.inputs.begin(), step.inputs.end());
    for (auto& [name, body] : step.bodies) prune(body, needed);
    kept.push_back(std::move(step));
  }
  std::ranges::reverse(kept);
  block.steps = std::move(kept);
}

}  // namespace

Value Draft::value(Form form) { return &operands_.emplace_back(Operand{std::move(form)}); }

Value Draft::constant(Tensor tensor) {
  const Form form{tensor.type(), tensor.shape()};
  return &operands_.emplace_back(Operand{form, std::move(tensor), true});
}

Values Draft::append(const std::string& op, Values inputs, Attributes attributes,
                     std::size_t count) {
  while (!inputs.empty() && inputs.back() == nullptr) inputs.pop_back();
  const Node node{.op = op, .attributes = std::move(attributes), .schema = &schema_of(op, opset_)};
  expect_types(node, inputs);
  const std::vector<Form> forms = infer(node, inputs, count, opset_);
  Values outputs = append({node, inputs}, forms);
  if (count == 1) operands_.back().known = fold(node, inputs, forms.front());
  return outputs;
}

Values Draft::append(Step step, const std::vector<Form>& outputs) {
  step.node.name = node_name_;
  if (step.node.domain.empty()) step.node.schema = &schema_of(step.node.op, opset_);
  for (const Form& form : outputs) step.outputs.push_back(value(form));
  return steps_.emplace_back(std::move(step)).outputs;
}

Block Draft::block(Values inputs, const std::function<Values()>& fill) {
  std::vector<Step> around = std::exchange(steps_, {});
  const std::string node_name = node_name_;
  Block block{std::move(inputs)};
  const Values outputs = fill();
  // Each output must come from a node of the block, and have a name of its own.
  std::set<Value> unused;
  for (const Step& step : steps_) unused.insert_range(step.outputs);
  for (const Value output : outputs) {
    const bool own = unused.erase(output) > 0;
    block.outputs.push_back(own ? output : append({{.op = "Identity"}, {output}}, {*output})[0]);
  }
  block.steps = std::exchange(steps_, std::move(around));
  node_name_ = node_name;
  return block;
}

void Draft::name(Value value, const std::string& wanted) {
  if (wanted.empty() || is_named(value)) return;
  std::string name = wanted;
  while (uses_of_name_.contains(name)) name = text("{}_{}", wanted, ++uses_of_name_[wanted]);
  uses_of_name_[name] = 0;
  names_[value] = name;
}

void Draft::assume_rank(Value value, std::size_t rank) {
  // Operands live in a Draft, which lends them out as constant.
  Form& form = *const_cast<Operand*>(value);
  form = {value->type, Shape(rank, dynamic)};
}

const std::string& Draft::name_of(Value value, const std::string& otherwise) {
  name(value, otherwise);
  return names_.at(value);
}

Graph Draft::to_graph(const std::string& name, const Block& block, Model& model) {
  Graph graph{.name = name};
  const std::set<Value> outputs(block.outputs.begin(), block.outputs.end());
  for (const Value input : block.inputs) {
    graph.inputs.push_back(input->named(name_of(input, name + "/input")));
  }
  for (const Step& step : block.steps) {
    Node node = step.node;
    const std::string stem = node.name.empty() ? node.op : node.name;
    // Some runtimes want the names of nodes to differ.
    const int repeats = uses_of_name_["node " + stem]++;
    if (repeats > 0) node.name = text("{}/{}_{}", stem, node.op, repeats);
    if (!node.domain.empty()) model.opsets[node.domain] = 1;
    for (const Value input : step.inputs) {
      node.inputs.push_back(input == nullptr ? "" : name_of(input, stem + "/constant"));
      if (input != nullptr && input->constant && stored_.insert(input).second) {
        model.graph.initializers.push_back({node.inputs.back(), input->known});
      }
    }
    for (const auto& [attribute, body] : step.bodies) {
      node.attributes[attribute] =
          std::make_shared<const Graph>(to_graph(text("{}/{}", stem, attribute), body, model));
    }
    for (const Value output : step.outputs) {
      node.outputs.push_back(name_of(output, text("{}/{}", stem, node.op)));
      if (outputs.contains(output)) continue;
      graph.intermediates.push_back(output->named(node.outputs.back()));
    }
    graph.nodes.push_back(std::move(node));
  }
  for (const Value output : block.outputs)
    graph.outputs.push_back(output->named(names_.at(output)));
  return graph;
}

Model Draft::finish(const std::string& name, Block main) {
  std::set<Value> needed;
  prune(main, needed);
  Model model{{}, {{"", opset_}}};
  Graph graph = to_graph(name, main, model);
  graph.initializers = std::move(model.graph.initializers);
  model.graph = std::move(graph);
  return model;
}

}  // namespace plumb::ir
