#include "models/schema.h"

#include <onnx/defs/schema.h>

#include <mutex>
#include <shared_mutex>

#include "models/error.h"
#include "models/extra_schemas.h"
#include "models/onnx_proto.h"
#include "models/opset_range.h"

namespace plumb {
namespace {

Schema::AttributeType attribute_type(onnx::AttributeProto::AttributeType type) {
  switch (type) {
    case onnx::AttributeProto::INT: return Schema::AttributeType::integer;
    case onnx::AttributeProto::FLOAT: return Schema::AttributeType::real;
    case onnx::AttributeProto::STRING: return Schema::AttributeType::word;
    case onnx::AttributeProto::INTS: return Schema::AttributeType::integers;
    case onnx::AttributeProto::FLOATS: return Schema::AttributeType::reals;
    case onnx::AttributeProto::STRINGS: return Schema::AttributeType::words;
    case onnx::AttributeProto::TENSOR: return Schema::AttributeType::tensor;
    case onnx::AttributeProto::GRAPH: return Schema::AttributeType::graph;
    default: return Schema::AttributeType::other;
  }
}

std::vector<ElementType> allowed_types(const onnx::DataTypeSet& allowed) {
  std::vector<ElementType> types;
  for (const TypeInfo& candidate : element_types()) {
    const std::string name =
        text("tensor({})",
             lower_case(onnx::TensorProto_DataType_Name(static_cast<int>(candidate.type))));
    if (std::ranges::any_of(allowed, [&](const std::string* type) { return *type == name; })) {
      types.push_back(candidate.type);
    }
  }
  for (const auto& [container, prefix] :
       {std::pair{ElementType::sequence, "seq("}, {ElementType::optional, "optional("}}) {
    if (std::ranges::any_of(allowed, [&](const auto* type) { return type->starts_with(prefix); })) {
      types.push_back(container);
    }
  }
  return types;
}

Schema::Input summarize(const onnx::OpSchema::FormalParameter& parameter) {
  return {parameter.GetName(), allowed_types(parameter.GetTypes()), parameter.GetTypeStr(),
          parameter.GetOption() == onnx::OpSchema::Variadic, parameter.GetIsHomogeneous()};
}

Schema summarize(const onnx::OpSchema& source) {
  Schema schema{.version = source.since_version(),
                .deprecated = source.Deprecated(),
                .required_inputs = source.min_input(),
                .required_outputs = source.min_output()};
  for (const auto& input : source.inputs()) schema.inputs.push_back(summarize(input));
  for (const auto& output : source.outputs()) schema.outputs.push_back(summarize(output));
  for (const auto& [name, attribute] : source.attributes()) {
    schema.attributes.emplace(name, attribute_type(attribute.type));
    if (attribute.default_value.has_type()) {
      schema.defaults.emplace(name, ProtoReader().attribute(attribute.default_value));
    }
  }
  return schema;
}

std::map<std::string, Schema>& extra_schemas() {
  static std::map<std::string, Schema> schemas;
  return schemas;
}

}  // namespace

bool Schema::allows(ElementType type, std::size_t input) const {
  return input < inputs.size() && std::ranges::contains(inputs[input].types, type);
}

void Schema::check_types(std::span<const ElementType> types) const {
  if (inputs.empty()) return;
  const auto formal = [&](std::size_t i) -> const Input& {
    return inputs[std::min(i, inputs.size() - 1)];
  };
  for (std::size_t i = 0; i < types.size(); ++i) {
    if (types[i] == ElementType::undefined) continue;
    const Input& input = formal(i);
    if (!std::ranges::contains(input.types, types[i])) {
      fail("{} cannot be {}", input.name, name_of(types[i]));
    }
    for (std::size_t j = 0; j < std::min(i, inputs.size()) && input.homogeneous; ++j) {
      if (types[j] != ElementType::undefined && types[j] != types[i] &&
          inputs[j].type_variable == input.type_variable) {
        fail("{} is {}, but {} is {}", inputs[j].name, name_of(types[j]), input.name,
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

void expect_known_opset(const std::string& domain, std::int64_t opset) {
  const auto& ranges = onnx::OpSchemaRegistry::DomainToVersionRange::Instance().Map();
  const auto range = ranges.find(domain);
  if (range == ranges.end() || opset <= range->second.second) return;
  fail<Unsupported>("the newest opset of {} is {}, not {}", domain.empty() ? "ONNX" : domain,
                    range->second.second, opset);
}

void add_schema(const std::string& full_op, Schema schema) {
  extra_schemas()[full_op] = std::move(schema);
}

const Schema& schema_of(const std::string& full_op, int opset) {
  if (const auto extra = extra_schemas().find(full_op); extra != extra_schemas().end())
    return extra->second;
  const auto [domain, op] = split_full_op(full_op);
  const Schema* schema = find_schema(op, opset, domain);
  if (schema == nullptr) fail("ONNX has no operator {} in opset {}", full_op, opset);
  return *schema;
}

std::pair<std::string, std::string> split_full_op(const std::string& full_op) {
  const std::size_t dot = full_op.rfind('.');
  if (dot == std::string::npos) return {"", full_op};
  return {full_op.substr(0, dot), full_op.substr(dot + 1)};
}

const std::map<std::string, std::vector<int>, std::less<>>& schema_versions() {
  static const auto all = [] {
    std::map<std::string, std::vector<int>, std::less<>> versions;
    for (const auto& schema : onnx::OpSchemaRegistry::get_all_schemas_with_history()) {
      auto& list = versions[Node{schema.Name(), schema.domain()}.full_op()];
      list.insert(std::ranges::upper_bound(list, schema.since_version()), schema.since_version());
    }
    return versions;
  }();
  return all;
}

}  // namespace plumb
