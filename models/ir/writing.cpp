#include "models/ir/writing.h"

#include <algorithm>

#include "models/error.h"
#include "models/ir/reading.h"
#include "models/ir/types.h"
#include "models/schema.h"
#include "models/state.h"

namespace plumb::ir {
namespace {

Layer custom_layer(const Node& node, const ValueInfos& declared) {
  if (node.domain.starts_with("ai.onnx")) fail<Unsupported>("no IR layer is mapped to {}", node.op);
  Layer layer{node.op, node.domain};
  for (const auto& [name, value] : node.attributes) {
    if (const auto* blob = std::get_if<Tensor>(&value)) {
      layer.blobs[name] = *blob;
    } else {
      layer.data[name] = spell(value, name);
    }
  }
  for (const std::string& name : node.outputs) {
    Port& port = layer.outputs.emplace_back();
    if (const auto found = declared.find(name); found != declared.end())
      port = {Form::of(found->second)};
    if (port.type == ElementType::undefined) {
      fail<Unsupported>("the model does not state the type of its output '{}'", name);
    }
  }
  return layer;
}

Form tensor_form(const ValueInfo& value) {
  const Form form = Form::of(value);
  within(text("the input '{}'", value.name), [&] { stored_as(form.type); });
  return form;
}

// The node that chooses between a variable's kept and initial values, as the reader made it.
Values write_read_value(Scope& scope, const Node& node, const Variable& variable,
                        const Form& form) {
  const std::string& initial =
      node.op == "If" ? node.graph("else_branch").nodes.at(0).inputs.at(0) : node.inputs.at(2);
  return scope.add({"ReadValue",
                    "opset6",
                    variable.id,
                    {{"variable_id", variable.id},
                     {"variable_type", spell(form.type)},
                     {"variable_shape", spell_shape(form)}},
                    {},
                    {{form}}},
                   {scope.find(initial)});
}

}  // namespace

Source Scope::push(Layer layer) {
  const std::string wanted = layer.name.empty() ? text("{}/{}", stem_, layer.type) : layer.name;
  layer.name = wanted;
  while (uses_of_name_.contains(layer.name)) {
    layer.name = text("{}_{}", wanted, ++uses_of_name_[wanted]);
  }
  uses_of_name_[layer.name] = 0;
  for (const Port& port : layer.outputs) {
    if (!layer.is("Result")) stored_as(port.type);
  }
  layers.push_back(std::move(layer));
  return {layers.size() - 1, 0};
}

Source Scope::add_parameter(const Form& form, const std::string& name) {
  return push({"Parameter",
               "opset1",
               name,
               {{"element_type", spell(form.type)}, {"shape", spell_shape(form)}},
               {},
               {{form}}});
}

Value Scope::parameter(const Form& form, const std::string& name) {
  const Value value = draft.value(form);
  sources_[value] = add_parameter(form, name);
  define(name, value);
  return value;
}

Source Scope::source_of(Value value) {
  if (value == nullptr) fail("an input is missing");
  if (const auto found = sources_.find(value); found != sources_.end()) return found->second;
  if (value->is_known()) {
    return sources_[value] = push({.type = "Const",
                                   .version = "opset1",
                                   .outputs = {{*value}},
                                   .constant = value->known});
  }
  if (outer_ == nullptr) fail<Unsupported>("it uses a variable other than by reading it");
  const Source source = sources_[value] = add_parameter(*value, "");
  captures.emplace_back(value, source.layer);
  return source;
}

std::size_t Scope::result(Value value, const std::string& name) {
  Layer layer{"Result", "opset1", name + "/result", {}, {source_of(value)}};
  if (outer_ == nullptr) layer.outputs = {{{}, {name}}};
  return push(std::move(layer)).layer;
}

void Scope::publish(Value value, const std::string& name) {
  const Source source = source_of(value);
  if (!published_.insert(name).second) return;
  layers[source.layer].outputs[source.output].names.push_back(name);
}

Values Scope::add(Layer layer, const Values& inputs) {
  for (const Value input : inputs) layer.inputs.push_back(source_of(input));
  Values outputs;
  if (layer.is("ReadValue") || layer.is("Assign")) {
    outputs = {draft.value(layer.outputs[0])};
  } else {
    outputs = read_layer(draft, layer, inputs);
  }
  layer.outputs.clear();
  for (const Value output : outputs) layer.outputs.push_back({*output});
  const std::size_t index = push(std::move(layer)).layer;
  // A layer that changes nothing reads as its input, and then goes unused.
  for (std::size_t i = 0; i < outputs.size(); ++i) sources_.try_emplace(outputs[i], index, i);
  return outputs;
}

Value Scope::find(const std::string& name) const {
  if (const auto found = values_.find(name); found != values_.end()) return found->second;
  if (outer_ == nullptr) fail("the value '{}' is not defined", name);
  return outer_->find(name);
}

Value Scope::weights(const Initializer& initializer) {
  // A few numbers are scales and limits rather than weights, and would save nothing.
  constexpr std::int64_t fewest_compressed = 17;
  const Tensor& tensor = initializer.tensor;
  if (!compress_ || tensor.type() != ElementType::f32 || tensor.size() < fewest_compressed) {
    return draft.constant(tensor);
  }
  const std::vector<double> reals = tensor.reals();
  const auto fits = [](double x) { return !(std::abs(x) > info(ElementType::f16).format.max); };
  if (!std::ranges::all_of(reals, fits)) return draft.constant(tensor);
  stem_ = initializer.name;
  const Value half = draft.constant(Tensor::from_reals(ElementType::f16, tensor.shape(), reals));
  layers[source_of(half).layer].name = initializer.name + "_compressed";
  return add({.type = "Convert",
              .version = "opset1",
              .name = initializer.name,
              .data = {{"destination_type", "f32"}},
              .decompresses = true},
             {half})[0];
}

Values Scope::write_node(const Node& node, const ValueInfos& declared) {
  Values inputs;
  inputs.reserve(node.inputs.size());
  for (const std::string& name : node.inputs) inputs.push_back(name.empty() ? nullptr : find(name));
  while (!inputs.empty() && inputs.back() == nullptr) inputs.pop_back();
  if (!node.domain.empty()) return add(custom_layer(node, declared), inputs);
  for (std::size_t i = 0; node.schema != nullptr && i < inputs.size(); ++i) {
    const std::vector<Schema::Input>& formals = node.schema->inputs;
    if (inputs[i] == nullptr && formals.at(std::min(i, formals.size() - 1)).variadic) {
      fail("its input {} is missing", i);
    }
  }
  Writing writing(*this, node, inputs);
  return writing.mapping.write(writing);
}

Values Scope::write(const Graph& graph, const std::function<Values(const Node&)>& special) {
  for (const Initializer& constant : graph.initializers) define(constant.name, weights(constant));
  ValueInfos declared;  // Only custom layers need them.
  if (!std::ranges::all_of(graph.nodes, [](const Node& node) { return node.domain.empty(); }))
    add_values(graph, declared);
  for (const Node& node : graph.nodes) {
    stem_ = node.name.empty() && !node.outputs.empty() ? node.outputs[0] : node.name;
    within(node.label(), [&] {
      Values outputs = special ? special(node) : Values();
      if (outputs.empty()) outputs = write_node(node, declared);
      for (std::size_t i = 0; i < node.outputs.size(); ++i) {
        if (!node.has_output(i)) continue;
        if (i >= outputs.size()) fail<Unsupported>("IR has nothing for its output {}", i);
        define(node.outputs[i], outputs[i]);
      }
    });
  }
  Values outputs;
  outputs.reserve(graph.outputs.size());
  for (const ValueInfo& output : graph.outputs) outputs.push_back(find(output.name));
  return outputs;
}

Writing::Writing(Scope& target, const Node& source, Values operands)
    : Emitter(target.draft),
      scope(target),
      node(source),
      mapping(mapping_of_operator(source.op)),
      inputs(std::move(operands)) {}

Value Writing::input(std::size_t index) const {
  if (optional(index) == nullptr) fail("its input {} is missing", index);
  return inputs[index];
}

Value Writing::optional(std::size_t index) const {
  return index < inputs.size() ? inputs[index] : nullptr;
}

Value Writing::operand(std::size_t index, std::string_view attribute) {
  return node.has(attribute) ? ints(node.integers(attribute)) : optional(index);
}

Data Writing::linked(const Data& more) const {
  Data data = more;
  data.merge(write_links(mapping.links, node));
  return data;
}

Value Writing::layer(std::string_view type, const Values& operands, Data data) {
  return layers(type, operands, std::move(data)).front();
}

Values Writing::layers(std::string_view type, const Values& operands, Data data,
                       std::vector<Body> bodies) {
  return scope.add({.type = std::string(type),
                    .version = "opset" + spell(mapping_of_layer(type).versions.back()),
                    .data = std::move(data),
                    .bodies = std::move(bodies)},
                   operands);
}

Values Writing::realize(const Node& lowered, const Values& operands, Values /*drafted*/) {
  Values given = operands;
  while (!given.empty() && given.back() == nullptr) given.pop_back();
  Writing writing(scope, lowered, given);
  return writing.mapping.write(writing);
}

Values write_directly(Writing& w) {
  Values inputs = w.inputs;
  for (const Link& link : w.mapping.links) {
    if (link.kind == Link::Kind::integer_input)
      inputs.push_back(w.integer(w.node.integer(link.onnx)));
  }
  return w.layers(w.mapping.ir, inputs, w.linked());
}

Net to_net(const Model& model, bool compress) {
  const Graph& graph = model.graph;
  const std::vector<Variable> variables = find_variables(graph.inputs, graph.outputs);
  Draft draft(narrow_types_opset);
  Scope scope(draft, nullptr, compress);
  for (std::size_t i = 0; i < graph.inputs.size(); ++i) {
    const ValueInfo& input = graph.inputs[i];
    if (std::ranges::contains(variables, i, &Variable::value) ||
        std::ranges::contains(variables, i, &Variable::is_set)) {
      scope.define(input.name, draft.value(tensor_form(input)));
    } else {
      scope.publish(scope.parameter(tensor_form(input), input.name), input.name);
    }
  }
  const Values outputs = scope.write(graph, [&](const Node& node) -> Values {
    for (const Variable& variable : variables) {
      if ((node.op == "Where" || node.op == "If") &&
          node.inputs.at(0) == graph.inputs[variable.is_set].name) {
        return write_read_value(scope, node, variable, Form::of(graph.inputs[variable.value]));
      }
    }
    return {};
  });
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const auto variable = std::ranges::find(variables, i, &Variable::next);
    if (variable == variables.end()) {
      scope.publish(outputs[i], graph.outputs[i].name);
      scope.result(outputs[i], graph.outputs[i].name);
    } else {
      scope.add({"Assign",
                 "opset6",
                 variable->id + "/assign",
                 {{"variable_id", variable->id}},
                 {},
                 {{*outputs[i]}}},
                {outputs[i]});
    }
  }
  return {graph.name, 11, std::move(scope.layers)};
}

}  // namespace plumb::ir
