#include "models/custom_operator.h"

#include <algorithm>
#include <array>

#include "models/error.h"
#include "models/graph_walk.h"
#include "models/parse_number.h"

namespace plumb {
namespace {

std::string_view kind_of(const Attribute& value) {
  constexpr std::array<std::string_view, 7> kinds{
      "an integer",      "a real",         "text",    "a list of integers",
      "a list of reals", "a list of text", "a tensor"};
  return value.index() < kinds.size() ? kinds[value.index()] : "a graph or a type";
}

template <class T>
T parse_item(std::string_view item) {
  std::string word = one_line(item);
  if constexpr (std::is_same_v<T, std::string>) {
    return word;
  } else {
    if (lower_case(word) == "true") return 1;
    if (lower_case(word) == "false") return 0;
    if (const std::optional<T> number = parse_number<T>(word)) return *number;
    fail("not '{}'", item);
  }
}

template <class T>
std::vector<T> parse_items(std::string_view list) {
  std::vector<T> items;
  for (const auto item : split(list, ',')) items.push_back(parse_item<T>(item));
  return items;
}

// IR holds every attribute as text, and exporters write a whole real as an integer.
Attribute converted(const AttributeDefinition& definition, const Attribute& given) try {
  const Attribute& like = definition.value;
  if (given.index() == like.index()) return given;
  if (const auto* integer = std::get_if<std::int64_t>(&given);
      integer != nullptr && std::holds_alternative<float>(like)) {
    return static_cast<float>(*integer);
  }
  if (const auto* word = std::get_if<std::string>(&given)) {
    if (std::holds_alternative<std::int64_t>(like)) return parse_item<std::int64_t>(*word);
    if (std::holds_alternative<float>(like)) return parse_item<float>(*word);
    if (std::holds_alternative<Integers>(like)) return parse_items<std::int64_t>(*word);
    if (std::holds_alternative<std::vector<float>>(like)) return parse_items<float>(*word);
    if (std::holds_alternative<std::vector<std::string>>(like)) {
      return parse_items<std::string>(*word);
    }
  }
  fail("not {}", kind_of(given));
} catch (const Error& error) {
  fail("the attribute {} must be {}, {}", definition.name, kind_of(definition.value), error.what());
}

void bind_attributes(Node& node, const CustomOperator& op) {
  for (auto& [name, value] : node.attributes) {
    if (const AttributeDefinition* definition = op.attribute(name)) {
      value = converted(*definition, value);
    } else if (!op.function && !std::holds_alternative<Tensor>(value)) {
      // A tensor may be the weights of an old IR layer, which only its kernel knows of.
      std::vector<std::string> names;
      names.reserve(op.attributes.size());
      for (const AttributeDefinition& known : op.attributes) names.push_back(known.name);
      fail("the operator has no attribute {}{}", name, suggestion(name, names));
    }
  }
  for (const auto& [name, value, required] : op.attributes) {
    if (node.has(name)) continue;
    if (!required) node.attributes.emplace(name, value);
    // A function's body decides what an absent attribute means.
    if (required && !op.function) fail("the attribute {} is missing", name);
  }
}

}  // namespace

const AttributeDefinition* CustomOperator::attribute(std::string_view name) const {
  const auto found = std::ranges::find(attributes, name, &AttributeDefinition::name);
  return found == attributes.end() ? nullptr : &*found;
}

std::vector<TensorType> CustomOperator::output_types(const Attributes& given,
                                                     std::span<const TensorType> operands) const {
  if (!operands.empty() && !types.empty() && !std::ranges::contains(types, operands[0].type)) {
    fail("{} cannot be {}", inputs.at(0), name_of(operands[0].type));
  }
  if (!infer) return std::vector(outputs.size(), operands.front());
  std::vector<TensorType> results = infer(given, operands);
  if (results.size() != outputs.size()) {
    fail("its shape inference gives {} outputs, not {}", results.size(), outputs.size());
  }
  return results;
}

std::vector<WideTensor> CustomOperator::evaluate(const Attributes& given,
                                                 std::span<const WideTensor> operands) const {
  const std::vector<TensorType> expected =
      output_types(given, std::vector<TensorType>(operands.begin(), operands.end()));
  std::vector<WideTensor> results;
  results.reserve(expected.size());
  for (const TensorType& result : expected) {
    WideTensor& y = results.emplace_back(result);
    const std::int64_t count = element_count(y.shape);
    is_real(y.type) ? y.reals.resize(count) : y.integers.resize(count);
  }
  reference(given, operands, results);
  for (std::size_t i = 0; i < results.size(); ++i) {
    const WideTensor& y = results[i];
    if (y != expected[i] ||
        (is_real(y.type) ? std::ssize(y.reals) : std::ssize(y.integers)) != y.size()) {
      fail("its reference evaluation changed the type or size of output {}", i);
    }
  }
  return results;
}

WideTensor widened(const Tensor& tensor) {
  const TensorType type{tensor.type(), tensor.shape()};
  return is_real(type.type) ? WideTensor{type, tensor.reals()}
                            : WideTensor{type, {}, tensor.integers()};
}

Tensor rounded(const WideTensor& tensor) {
  return is_real(tensor.type) ? Tensor::from_reals(tensor.type, tensor.shape, tensor.reals)
                              : Tensor::from_integers(tensor.type, tensor.shape, tensor.integers);
}

CustomOperators CustomOperators::of(const Model& model) {
  CustomOperators found;
  for_each_node(model.graph, [&](const Node& node) {
    if (node.custom) found.add(node.custom);
  });
  return found;
}

void CustomOperators::add(SharedOperator op) {
  std::erase(operators_, find(op->domain, op->type));
  operators_.push_back(std::move(op));
}

void CustomOperators::add(const CustomOperators& others) {
  for (const SharedOperator& op : others.all()) add(op);
}

SharedOperator CustomOperators::find(std::string_view domain, std::string_view type) const {
  const auto found = std::ranges::find_if(operators_, [&](const SharedOperator& op) {
    return op->domain == domain && op->type == type;
  });
  return found == operators_.end() ? nullptr : *found;
}

SharedOperator CustomOperators::at(std::string_view domain, std::string_view type) const {
  if (SharedOperator op = find(domain, type)) return op;
  std::vector<std::string> names;
  names.reserve(operators_.size());
  for (const SharedOperator& op : operators_) names.push_back(op->full_name());
  fail<Unsupported>(
      "no extension defines the operator {} of '{}'{}: load one with add_extension or --extension",
      type, domain, names.empty() ? "" : text(" (there are {})", join(names, ", ")));
}

void CustomOperators::bind_nodes(Graph& graph) const {
  if (operators_.empty()) return;
  change_each_node(graph, [&](Node& node) {
    if (SharedOperator op = find(node.domain, node.op)) bind_node(node, std::move(op));
  });
}

void bind_node(Node& node, SharedOperator op) try {
  node.op = op->type;
  node.domain = op->domain;
  const auto expect_ports = [&](const std::vector<std::string>& given, std::size_t count,
                                std::string_view role) {
    const auto named = given.size() - std::ranges::count(given, "");
    // Any port of a function may be optional.
    if (given.size() > count || (!op->function && named != count)) {
      fail("it has {} {}s, but the operator has {}", named, role, count);
    }
  };
  expect_ports(node.inputs, op->inputs.size(), "input");
  expect_ports(node.outputs, op->outputs.size(), "output");
  bind_attributes(node, *op);
  node.custom = std::move(op);
} catch (const Error& error) {
  fail("{}: {}", node.label(), error.what());
}

TensorType tensor_type(const ValueInfo& value, std::size_t rank_if_unknown) {
  if (!value.dimensions) return {value.type, Shape(rank_if_unknown, Dimension::dynamic)};
  TensorType type{value.type};
  type.shape.reserve(value.dimensions->size());
  for (const Dimension& dimension : *value.dimensions) type.shape.push_back(dimension.extent);
  return type;
}

bool is_static(const TensorType& type) {
  return type.type != ElementType::undefined &&
         !std::ranges::contains(type.shape, Dimension::dynamic);
}

}  // namespace plumb
