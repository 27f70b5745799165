#include "conformance/cases/spec.h"

#include <algorithm>
#include <set>

#include "conformance/cases/notation.h"
#include "models/error.h"
#include "models/opset_range.h"

namespace plumb {
namespace {

void format_node(const CaseSpec& node, std::string& id) {
  for (const Operand& operand : node.operands) {
    id += "/" + operand.name + "=" + notation::format_operand(operand);
  }
  for (const auto& [name, value] : node.attributes) {
    id += "/" + name + "=" + notation::format_attribute(name, value);
  }
  if (node.outputs > 0) id += text("/outputs={}", node.outputs);
  if (node.omitted_outputs > 0) id += text("/omitted={}", node.omitted_outputs);
  if (node.exposed) id += "/exposed=1";
}

bool is_like_operand(std::string_view value) {
  return value.contains(':') || value.starts_with('@');
}

void parse_node_field(CaseSpec& node, const Schema& schema, std::string_view name,
                      std::string_view value) {
  const auto attribute = schema.attributes.find(name);
  const bool like_operand = is_like_operand(value);
  if (attribute != schema.attributes.end() &&
      (!like_operand || attribute->second >= Schema::AttributeType::tensor)) {
    node.attributes[attribute->first] = notation::parse_attribute(attribute->second, name, value);
  } else if (like_operand) {
    node.operands.push_back(notation::parse_operand(name, value));
  } else if (name == "outputs") {
    node.outputs = notation::parse_count(value);
  } else if (name == "omitted") {
    node.omitted_outputs = notation::parse_count(value);
  } else if (name == "exposed") {
    node.exposed = notation::parse_count(value) != 0;
  } else {
    fail("the operator has no attribute {}", name);
  }
}

const Schema* schema_in_id(const CaseSpec& node) {
  expect_known_opset(split_full_op(node.op).first, node.opset);
  return &schema_of(node.op, node.opset);
}

void check_operands(const CaseSpec& node, std::size_t data_sets) {
  for (const Operand& operand : node.operands) {
    for (const std::size_t count :
         {operand.shapes.size(), operand.values.size(), operand.reals.size()}) {
      if (count > 1 && (operand.constant || count != data_sets)) {
        fail("{} must be the same in all data sets, or be an input given for each", operand.name);
      }
    }
    for (const Shape& shape : operand.shapes) {
      if (shape.size() != operand.shape().size()) fail("{} changes its rank", operand.name);
    }
  }
  for (const CaseSpec& next : node.then) check_operands(next, data_sets);
}

}  // namespace

std::string CaseSpec::id() const {
  std::string id = text("{}-{}", op, opset);
  format_node(*this, id);
  for (const CaseSpec& next : then) {
    id += "/then=" + next.op;
    format_node(next, id);
  }
  for (std::size_t i = 0; i < fills.size(); ++i) {
    id += i == 0 ? "/fill=" : "+";
    id += name_of(fills[i]);
  }
  return id;
}

CaseSpec CaseSpec::parse(std::string_view id) try {
  const auto fields = split(id, '/');
  const auto head = split(fields.empty() ? "" : fields[0], '-');
  if (head.size() != 2) fail("it should start like Conv-22");
  CaseSpec spec{std::string(head[0]), notation::parse_count(head[1])};
  const Schema* schema = schema_in_id(spec);
  std::set<std::pair<std::string_view, bool>> given;  // To the node at hand: operands, and others.
  for (const auto field : std::span(fields).subspan(1)) {
    const std::size_t equals = field.find('=');
    if (equals == std::string_view::npos) fail("'{}' should read NAME=VALUE", field);
    const std::string_view name = field.substr(0, equals);
    const std::string_view value = field.substr(equals + 1);
    if (!given.emplace(name, is_like_operand(value)).second ||
        (name == "fill" && !spec.fills.empty())) {
      fail("{} is given twice", name);
    }
    if (name == "fill") {
      for (const auto kind : split(value, '+')) spec.fills.push_back(notation::parse_fill(kind));
    } else if (name == "then") {
      schema = schema_in_id(spec.then.emplace_back(std::string(value), spec.opset));
      given.clear();
    } else {
      parse_node_field(spec.then.empty() ? spec : spec.then.back(), *schema, name, value);
    }
  }
  if (spec.fills.empty()) fail("it needs a fill");
  check_operands(spec, spec.fills.size());
  return spec;
} catch (const Error& error) {
  fail("'{}' is not a case id: {}", id, error.what());
}

std::string CaseSpec::operators() const {
  std::vector<std::string> names{op};
  for (const CaseSpec& next : then) {
    if (!std::ranges::contains(names, next.op)) names.push_back(next.op);
  }
  return join(names, "+");
}

ElementType CaseSpec::type() const {
  const auto data = std::ranges::find_if(operands, &Operand::is_drawn);
  if (data != operands.end()) return data->type;
  for (const auto& [name, value] : attributes) {
    if (const auto* tensor = std::get_if<Tensor>(&value)) return tensor->type();
    const auto* number = std::get_if<std::int64_t>(&value);
    if (number != nullptr && *number != 0 && notation::names_a_type(name))
      return type_from_onnx(*number);
  }
  return operands.empty() ? ElementType::f32 : operands.front().type;
}

bool CaseSpec::is_dynamic() const {
  return std::ranges::any_of(operands, [](const Operand& o) { return o.shapes.size() > 1; }) ||
         std::ranges::any_of(then, &CaseSpec::is_dynamic);
}

}  // namespace plumb
