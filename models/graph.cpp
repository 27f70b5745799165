#include "models/graph.h"

#include <utility>

#include "models/attributes.h"
#include "models/error.h"
#include "models/schema.h"

namespace plumb {
namespace {

const Attribute* find(const Attributes& attributes, std::string_view name) {
  const auto found = attributes.find(name);
  return found == attributes.end() ? nullptr : &found->second;
}

template <class T>
const T& get(const Node& node, std::string_view name) {
  const Attribute* attribute = given_or_default(node, name);
  if (attribute == nullptr) fail("the attribute {} is missing", name);
  const T* value = std::get_if<T>(attribute);
  if (value == nullptr) fail("the attribute {} has the wrong type", name);
  return *value;
}

}  // namespace

const Attribute* given_or_default(const Node& node, std::string_view name) {
  const Attribute* given = find(node.attributes, name);
  return given != nullptr || node.schema == nullptr ? given : find(node.schema->defaults, name);
}

int Node::version() const { return schema == nullptr ? 0 : schema->version; }

std::string Node::label() const {
  std::string label = full_op();
  if (schema != nullptr) label += text("-{}", version());
  return name.empty() ? label : text("{} '{}'", label, name);
}

bool Node::has(std::string_view attribute) const { return attributes.contains(attribute); }

bool Node::has_output(std::size_t index) const {
  return index < outputs.size() && !outputs[index].empty();
}

std::int64_t Node::integer(std::string_view attribute) const {
  return get<std::int64_t>(*this, attribute);
}

float Node::real(std::string_view attribute) const { return get<float>(*this, attribute); }

const std::string& Node::word(std::string_view attribute) const {
  return get<std::string>(*this, attribute);
}

const Integers& Node::integers(std::string_view attribute) const {
  return get<Integers>(*this, attribute);
}

const std::vector<float>& Node::reals(std::string_view attribute) const {
  return get<std::vector<float>>(*this, attribute);
}

const std::vector<std::string>& Node::words(std::string_view attribute) const {
  return get<std::vector<std::string>>(*this, attribute);
}

const Tensor& Node::tensor(std::string_view attribute) const {
  return get<Tensor>(*this, attribute);
}

const Graph& Node::graph(std::string_view attribute) const {
  return *get<std::shared_ptr<const Graph>>(*this, attribute);
}

std::int64_t Node::integer_or(std::string_view attribute, std::int64_t absent) const {
  return given_or_default(*this, attribute) == nullptr ? absent : integer(attribute);
}

Integers Node::integers_or(std::string_view attribute, Integers absent) const {
  if (given_or_default(*this, attribute) != nullptr) return integers(attribute);
  return absent;
}

float Node::real_or(std::string_view attribute, float absent) const {
  return given_or_default(*this, attribute) == nullptr ? absent : real(attribute);
}

std::string Node::word_or(std::string_view attribute, std::string absent) const {
  if (given_or_default(*this, attribute) != nullptr) return word(attribute);
  return absent;
}

Tensor constant_value(const Node& node) {
  if (node.has("value")) return node.tensor("value");
  if (node.has("value_string")) return Tensor::from_strings({}, {&node.word("value_string"), 1});
  if (node.has("value_strings")) {
    const auto& values = node.words("value_strings");
    return Tensor::from_strings({std::ssize(values)}, values);
  }
  if (node.has("value_int")) {
    return Tensor::from_integers(ElementType::i64, {}, Integers{node.integer("value_int")});
  }
  if (node.has("value_ints")) {
    const Integers& values = node.integers("value_ints");
    return Tensor::from_integers(ElementType::i64, {std::ssize(values)}, values);
  }
  if (node.has("value_float")) {
    return Tensor::from_reals(ElementType::f32, {}, std::vector<double>{node.real("value_float")});
  }
  const auto& values = node.reals("value_floats");
  return Tensor::from_reals(ElementType::f32, {std::ssize(values)},
                            std::vector<double>(values.begin(), values.end()));
}

ValueInfo ValueInfo::of(std::string name, ElementType type, const Shape& shape) {
  std::vector<Dimension> dimensions;
  dimensions.reserve(shape.size());
  for (const std::int64_t extent : shape) dimensions.push_back({extent});
  return {std::move(name), type, std::move(dimensions)};
}

void ValueInfo::check(const Tensor& tensor) const {
  if (tensor.type() != type) {
    fail("'{}' must be {}, not {}", name, name_of(type), name_of(tensor.type()));
  }
  for (const Tensor& held : tensor.items()) {
    if (item) item->check(held);
  }
  if (!dimensions) return;
  const auto fits = [](const Dimension& dimension, std::int64_t extent) {
    return dimension.extent == Dimension::dynamic || dimension.extent == extent;
  };
  if (std::ranges::equal(*dimensions, tensor.shape(), fits)) return;
  std::vector<std::string> declared;
  for (const Dimension& dimension : *dimensions) {
    declared.push_back(dimension.extent < 0 ? "?" : std::to_string(dimension.extent));
  }
  fail("'{}' must have the shape [{}], not {}", name, join(declared, ","),
       to_string(tensor.shape()));
}

std::vector<const Graph*> subgraphs(const Node& node) {
  std::vector<const Graph*> graphs;
  for (const auto& [name, attribute] : node.attributes) {
    if (const auto* graph = std::get_if<std::shared_ptr<const Graph>>(&attribute)) {
      graphs.push_back(graph->get());
    }
  }
  return graphs;
}

}  // namespace plumb
