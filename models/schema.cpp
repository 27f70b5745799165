#include "models/schema.h"

#include <onnx/defs/schema.h>

#include <mutex>
#include <shared_mutex>

#include "models/error.h"
#include "models/onnx_proto.h"

namespace plumb {
namespace {

Schema::AttributeType attribute_type(onnx::AttributeProto::AttributeType type) {
  switch (type) {
    case onnx::AttributeProto::INT: return Schema::AttributeType::integer;
    case onnx::AttributeProto::FLOAT: return Schema::AttributeType::real;
    case onnx::AttributeProto::STRING: return Schema::AttributeType::word;
    case onnx::AttributeProto::INTS: return Schema::AttributeType::integers;
    case onnx::AttributeProto::GRAPH: return Schema::AttributeType::graph;
    default: return Schema::AttributeType::other;
  }
}

std::vector<ElementType> tensor_types(const onnx::DataTypeSet& allowed) {
  std::vector<ElementType> types;
  for (const TypeInfo& candidate : element_types()) {
    const std::string name =
        text("tensor({})",
             lower_case(onnx::TensorProto_DataType_Name(static_cast<int>(candidate.type))));
    if (std::ranges::any_of(allowed, [&](const std::string* type) { return *type == name; })) {
      types.push_back(candidate.type);
    }
  }
  return types;
}

Schema summarize(const onnx::OpSchema& source) {
  Schema schema{.version = source.since_version(),
                .required_inputs = source.min_input(),
                .required_outputs = source.min_output()};
  for (const auto& input : source.inputs()) {
    schema.inputs.push_back({input.GetName(), tensor_types(input.GetTypes()), input.GetTypeStr()});
  }
  for (const auto& [name, attribute] : source.attributes()) {
    schema.attributes.emplace(name, attribute_type(attribute.type));
    if (attribute.default_value.has_type()) {
      schema.defaults.emplace(name, ProtoReader().attribute(attribute.default_value));
    }
  }
  return schema;
}

}  // namespace

bool Schema::allows(ElementType type, std::size_t input) const {
  return std::ranges::contains(inputs.at(input).types, type);
}

void Schema::check_types(std::span<const ElementType> types) const {
  for (std::size_t i = 0; i < std::min(types.size(), inputs.size()); ++i) {
    if (types[i] == ElementType::undefined) continue;
    if (!allows(types[i], i)) fail("{} cannot be {}", inputs[i].name, name_of(types[i]));
    for (std::size_t j = 0; j < i; ++j) {
      if (types[j] != ElementType::undefined && types[j] != types[i] &&
          inputs[j].type_variable == inputs[i].type_variable) {
        fail("{} is {}, but {} is {}", inputs[j].name, name_of(types[j]), inputs[i].name,
             name_of(types[i]));
      }
    }
  }
}

const Schema* find_schema(const std::string& op, int opset, const std::string& domain) {
  const onnx::OpSchema* source = onnx::OpSchemaRegistry::Schema(op, opset, domain);
  if (source == nullptr) return nullptr;

  static std::shared_mutex mutex;
  static std::map<const onnx::OpSchema*, Schema> summaries;
  {
    const std::shared_lock lock(mutex);
    if (const auto found = summaries.find(source); found != summaries.end()) return &found->second;
  }
  const std::scoped_lock lock(mutex);
  return &summaries.try_emplace(source, summarize(*source)).first->second;
}

const Schema& schema_of(const std::string& op, int opset) {
  const Schema* schema = find_schema(op, opset);
  if (schema == nullptr) fail("ONNX has no operator {} in opset {}", op, opset);
  return *schema;
}

}  // namespace plumb
