#include "conformance/cases/build.h"

#include <algorithm>
#include <utility>

#include "conformance/generators/generator.h"
#include "models/builder.h"
#include "models/error.h"
#include "models/schema.h"

namespace plumb {
namespace {

// An operand that the schema does not list is one that the node's subgraphs capture.
struct Wiring {
  std::vector<std::string> inputs;
  std::vector<std::string> captured;
};

Wiring wire(const CaseSpec& spec, const Schema& schema) {
  Wiring wiring;
  for (const Operand& operand : spec.operands) {
    const auto input = std::ranges::find(schema.inputs, operand.name, &Schema::Input::name);
    if (input == schema.inputs.end()) {
      wiring.captured.push_back(operand.name);
      continue;
    }
    const std::size_t index = input - schema.inputs.begin();
    wiring.inputs.resize(std::max(wiring.inputs.size(), index + 1));
    wiring.inputs[index] = operand.name;
  }
  return wiring;
}

Attributes with_subgraphs(const CaseSpec& spec, const Schema& schema,
                          const std::vector<std::string>& captured) {
  Attributes attributes = spec.attributes;
  bool captures = false;
  for (auto& [name, value] : attributes) {
    if (schema.attributes.at(name) != Schema::AttributeType::graph) continue;
    const std::string op = std::get<std::string>(value);
    const int count = schema_of(op, spec.opset).required_inputs;
    if (std::cmp_greater(count, captured.size())) fail("{} needs {} operands", op, count);
    GraphBuilder branch(spec.opset, name);
    branch.output(branch.node(op, {captured.begin(), captured.begin() + count}));
    value = branch.subgraph();
    captures = true;
  }
  if (!captures && !captured.empty()) fail("{} has no input {}", spec.op, captured.front());
  return attributes;
}

}  // namespace

Case build_case(const CaseSpec& spec, std::uint64_t seed) {
  const Schema& schema = schema_of(spec.op, spec.opset);
  const Generator* generator = find_generator(spec.op);
  Random random(stable_hash(spec.id()) ^ Random(seed).bits());
  const auto draw = [&](const Operand& operand, std::size_t data_set) {
    const Shape& shape = operand.shape(data_set);
    if (!operand.values.empty()) {
      return Tensor::from_integers(operand.type, shape,
                                   operand.values[data_set % operand.values.size()]);
    }
    const Draw request{operand.type, shape, spec.fills[data_set], random};
    return generator == nullptr || generator->fill == nullptr
               ? request.tensor()
               : generator->fill(spec, operand.name, request);
  };

  Case built;
  for (const Fill fill : spec.fills) {
    built.data_sets.push_back(
        {.name = std::string(name_of(fill)), .independent = is_independent(fill)});
  }
  GraphBuilder builder(spec.opset, "Y");
  for (const Operand& operand : spec.operands) {
    if (operand.constant) {
      builder.constant(operand.name, draw(operand, 0));
      continue;
    }
    builder.input(operand.name, operand.type, common_shape(operand.shapes));
    for (std::size_t i = 0; i < spec.fills.size(); ++i) {
      built.data_sets[i].inputs.push_back(draw(operand, i));
    }
  }
  const Wiring wiring = wire(spec, schema);
  for (const std::string& output :
       builder.node(spec.op, wiring.inputs, with_subgraphs(spec, schema, wiring.captured),
                    std::max(spec.outputs, schema.required_outputs))) {
    builder.output(output);
  }
  built.model = builder.unchecked_model();
  return built;
}

}  // namespace plumb
