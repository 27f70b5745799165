#include "conformance/cases/spec.h"

#include <algorithm>
#include <charconv>

#include "models/error.h"
#include "models/schema.h"

namespace plumb {
namespace {

constexpr std::string_view no_numbers = "scalar";

std::string format_lists(const std::vector<Integers>& lists, std::string_view separator) {
  std::vector<std::string> parts;
  parts.reserve(lists.size());
  for (const Integers& list : lists) {
    parts.emplace_back(list.empty() ? no_numbers : join(list, separator));
  }
  return join(parts, "+");
}

std::string format_attribute(std::string_view name, const Attribute& value) {
  if (const auto* list = std::get_if<Integers>(&value)) return join(*list, "_");
  if (const auto* real = std::get_if<float>(&value)) return text("{}", *real);
  if (const auto* word = std::get_if<std::string>(&value)) return *word;
  const auto integer = std::get<std::int64_t>(value);
  return name == "to" ? std::string(name_of(type_from_onnx(integer))) : std::to_string(integer);
}

template <class T>
T parse_number(std::string_view digits) {
  T number{};
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
  if (error != std::errc() || end != digits.end()) fail("'{}' is not a number", digits);
  return number;
}

Integers parse_list(std::string_view list, char separator) {
  Integers numbers;
  if (list == no_numbers) return numbers;
  for (const auto digits : split(list, separator)) {
    numbers.push_back(parse_number<std::int64_t>(digits));
  }
  return numbers;
}

std::vector<Integers> parse_lists(std::string_view lists, char separator) {
  std::vector<Integers> result;
  for (const auto list : split(lists, '+')) result.push_back(parse_list(list, separator));
  return result;
}

// type:shapes[:const][@values]
Operand parse_operand(std::string_view name, std::string_view description) {
  const std::size_t at = description.find('@');
  const auto parts = split(description.substr(0, at), ':');
  const bool constant = parts.size() == 3 && parts[2] == "const";
  if (parts.size() != (constant ? 3 : 2) || parts[1].empty()) {
    fail("{} should read like f32:1x4x7 or f32:1x4x7:const", name);
  }
  Operand operand{std::string(name), type_from_name(parts[0]), parse_lists(parts[1], 'x'),
                  constant};
  if (at != std::string_view::npos) operand.values = parse_lists(description.substr(at + 1), '_');
  return operand;
}

Attribute parse_attribute(const Schema& schema, std::string_view name, std::string_view value) {
  const auto found = schema.attributes.find(name);
  if (found == schema.attributes.end()) fail("the operator has no attribute {}", name);
  switch (found->second) {
    case Schema::AttributeType::integer:
      return name == "to" ? static_cast<std::int64_t>(type_from_name(value))
                          : parse_number<std::int64_t>(value);
    case Schema::AttributeType::real: return parse_number<float>(value);
    case Schema::AttributeType::integers: return parse_list(value, '_');
    default: return std::string(value);
  }
}

Fill parse_fill(std::string_view name) {
  const auto* found = std::ranges::find(fill_names, name);
  if (found == fill_names.end()) fail("'{}' is not a kind of data", name);
  return static_cast<Fill>(found - fill_names.begin());
}

void parse_field(CaseSpec& spec, const Schema& schema, std::string_view field) {
  const std::size_t equals = field.find('=');
  if (equals == std::string_view::npos) fail("'{}' should read NAME=VALUE", field);
  const std::string_view name = field.substr(0, equals);
  const std::string_view value = field.substr(equals + 1);
  if (value.contains(':')) {
    spec.operands.push_back(parse_operand(name, value));
  } else if (name == "fill") {
    for (const auto kind : split(value, '+')) spec.fills.push_back(parse_fill(kind));
  } else if (name == "outputs") {
    spec.outputs = parse_number<std::uint8_t>(value);
  } else if (!spec.attributes.emplace(name, parse_attribute(schema, name, value)).second) {
    fail("{} is given twice", name);
  }
}

}  // namespace

std::string CaseSpec::id() const {
  std::string id = text("{}-{}", op, opset);
  for (const Operand& operand : operands) {
    id += text("/{}={}:{}", operand.name, name_of(operand.type), format_lists(operand.shapes, "x"));
    if (operand.constant) id += ":const";
    if (!operand.values.empty()) id += "@" + format_lists(operand.values, "_");
  }
  for (const auto& [name, value] : attributes) {
    id += "/" + name + "=" + format_attribute(name, value);
  }
  if (outputs > 0) id += text("/outputs={}", outputs);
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
  CaseSpec spec{std::string(head[0]), parse_number<int>(head[1])};
  const Schema& schema = schema_of(spec.op, spec.opset);
  for (const auto field : std::span(fields).subspan(1)) parse_field(spec, schema, field);

  if (spec.operands.empty() || spec.fills.empty()) fail("it needs operands and a fill");
  for (const Operand& operand : spec.operands) {
    for (const std::size_t count : {operand.shapes.size(), operand.values.size()}) {
      if (count > 1 && (operand.constant || count != spec.fills.size())) {
        fail("{} must be the same in all data sets, or be an input given for each", operand.name);
      }
    }
    for (const Shape& shape : operand.shapes) {
      if (shape.size() != operand.shape().size()) fail("{} changes its rank", operand.name);
    }
  }
  return spec;
} catch (const Error& error) {
  fail("'{}' is not a case id: {}", id, error.what());
}

ElementType CaseSpec::type() const {
  const auto data =
      std::ranges::find_if(operands, [](const Operand& o) { return o.values.empty(); });
  return (data == operands.end() ? operands.front() : *data).type;
}

bool CaseSpec::is_dynamic() const {
  return std::ranges::any_of(operands, [](const Operand& o) { return o.shapes.size() > 1; });
}

}  // namespace plumb
