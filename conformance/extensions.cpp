#include "conformance/extensions.h"

#include <algorithm>
#include <cctype>

#include "conformance/extension_cases.h"
#include "models/error.h"
#include "models/extra_schemas.h"
#include "models/functions.h"
#include "plugins/host/extension_file.h"

namespace plumb {
namespace {

struct Loaded {
  CustomOperators operators;
  std::map<std::string, SharedOperator, std::less<>> by_name;
};

Loaded& loaded() {
  static Loaded all;
  return all;
}

bool fits_an_id(std::string_view name, std::string_view others) {
  return !name.empty() && std::ranges::all_of(name, [&](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || others.contains(c);
  });
}

// Exporters name a function's inputs like "x.1" or "7", which mean something else in an id.
std::string operand_name(const CustomOperator& op, std::size_t input) {
  const std::string& name = op.inputs.at(input);
  const bool plain =
      fits_an_id(name, "_") && std::isalpha(static_cast<unsigned char>(name[0])) != 0;
  return plain && op.attribute(name) == nullptr ? name : text("input{}", input);
}

Schema schema_for(const CustomOperator& op) {
  using Type = Schema::AttributeType;
  constexpr std::array by_index{Type::integer, Type::real,  Type::word,  Type::integers,
                                Type::reals,   Type::words, Type::tensor};
  Schema schema{.version = 1,
                .required_inputs = static_cast<int>(op.inputs.size()),
                .required_outputs = static_cast<int>(op.outputs.size())};
  for (std::size_t i = 0; i < op.inputs.size(); ++i) {
    Schema::Input& input = schema.inputs.emplace_back(operand_name(op, i));
    input.type_variable = input.name;
    for (const TypeInfo& type : element_types()) input.types.push_back(type.type);
  }
  for (const auto& [name, value, required] : op.attributes) {
    schema.attributes[name] =
        value.index() < by_index.size() ? by_index[value.index()] : Type::other;
    if (!required) schema.defaults[name] = value;
  }
  return schema;
}

}  // namespace

void load_extensions(std::span<const std::string> files) {
  CustomOperators& operators = loaded().operators;
  for (const std::string& file : files) operators.add(load_extension(file, operators));
  for (const SharedOperator& op : operators.all()) {
    if (!fits_an_id(op->type, "_") || !fits_an_id(op->domain, "_.")) {
      fail("a case id cannot name the operator {}: use letters, digits and _", op->full_name());
    }
    loaded().by_name[op->full_name()] = op;
    add_schema(op->full_name(), schema_for(*op));
  }
}

const CustomOperators& loaded_operators() { return loaded().operators; }

std::vector<Generator> extension_generators() {
  std::vector<Generator> rows;
  for (const auto& [name, op] : loaded().by_name) {
    if (!op->reference && !op->function) continue;
    rows.push_back({name, "Custom", op->type, [](Cases& cases) {
                      generate_extension_cases(loaded().by_name.at(cases.op), cases);
                    }});
  }
  return rows;
}

void bind_loaded_operators(Model& model) {
  loaded_operators().bind_nodes(model.graph);
  for (Node& node : model.graph.nodes) {
    if (!node.custom) continue;
    node.schema = nullptr;
    if (node.custom->function && model.graph.nodes.size() == 1) {
      model.opsets[""] = opset_of_function(*node.custom);
    }
  }
}

}  // namespace plumb
