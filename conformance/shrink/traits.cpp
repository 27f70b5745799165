#include "conformance/shrink/traits.h"

#include <algorithm>
#include <cmath>

#include "conformance/cases/notation.h"
#include "conformance/shrink/moves.h"
#include "models/schema.h"
#include "models/text.h"

namespace plumb {
namespace {

using enum Trait::Kind;

bool is_plain(Fill fill) { return fill == Fill::ints || fill == Fill::random; }

// Types that tend to share their code.
std::string class_of(ElementType element) {
  const int bits = info(element).bits;
  if (is_integer(element)) {
    return bits < 8    ? "packed integers"
           : bits < 32 ? "short integers"
                       : text("{}-bit integers", bits);
  }
  if (!is_real(element) || bits > 16) return std::string(name_of(element));
  return bits == 16 ? "16-bit reals" : "reals of 8 bits or fewer";
}

Trait named(Trait::Kind kind, const std::string& name, std::string_view quality) {
  return {kind, text("{} {}", name, quality), static_cast<std::uint8_t>(name.size() + 1)};
}

void add_numbers(const std::string& name, std::span<const std::int64_t> numbers, Traits& traits) {
  for (const std::int64_t number : numbers) {
    if (number < 0) traits.insert({setting, name + " < 0"});
    if (number > 0) traits.insert({setting, name + " > 0"});
    if (number > 1) traits.insert({setting, name + " > 1"});
  }
}

void add_attribute(const Schema& schema, const std::string& name, const Attribute& value,
                   Traits& traits) {
  const auto usual = schema.defaults.find(name);
  const bool has_default = usual != schema.defaults.end();
  const std::string words = notation::format_attribute(name, value);
  if (has_default && words == notation::format_attribute(name, usual->second)) return;
  const auto* number = std::get_if<std::int64_t>(&value);
  if (const auto* list = std::get_if<Integers>(&value)) {
    add_numbers(name, *list, traits);
  } else if (number != nullptr && *number != 0 && notation::names_a_type(name)) {
    const ElementType element = type_from_onnx(*number);
    if (element != ElementType::f32) traits.insert(named(type, name, class_of(element)));
  } else if (number != nullptr) {
    add_numbers(name, {number, 1}, traits);
    if (*number == 0 && has_default) traits.insert({setting, name + " = 0"});
  } else if (std::holds_alternative<std::string>(value) && has_default) {
    // SAME_UPPER and SAME_LOWER are one thing.
    const bool capitals = words == upper_case(words);
    traits.insert(named(setting, name, words.substr(0, capitals ? words.find('_') : words.size())));
  } else if (has_default) {
    traits.insert({setting, name + " given"});
  }
  if (words.size() <= 24) traits.insert({remark, text("{} = {}", name, words)});
}

void add_operand(const CaseSpec& node, const Operand& operand, ElementType main_type,
                 Traits& traits) {
  const Schema& schema = schema_of(node.op, node.opset);
  const auto formal = std::ranges::find(schema.inputs, operand.name, &Schema::Input::name);
  if (formal != schema.inputs.end() && formal - schema.inputs.begin() >= schema.required_inputs) {
    traits.insert({setting, operand.name + " given"});
  }
  if (!operand.source.empty()) return;
  traits.insert(operand.constant ? named(form, operand.name, "constant")
                                 : Trait{remark, operand.name + " as an input"});
  if (is_setting(node, operand)) {
    for (const Integers& list : operand.values) add_numbers(operand.name, list, traits);
    return;
  }
  if (operand.type != main_type && operand.type != ElementType::f32 &&
      formal != schema.inputs.end() && std::ranges::contains(formal->types, ElementType::f32)) {
    traits.insert(named(type, operand.name + " of", class_of(operand.type)));
  }
  for (const std::vector<double>& list : operand.reals) {
    for (const double real : list) {
      if (!std::isfinite(real)) traits.insert({data, std::isnan(real) ? "NaN" : "an infinity"});
    }
  }
  for (const Shape& shape : operand.shapes) {
    if (element_count(shape) == 0) traits.insert({data, std::string(empty_operand)});
    for (const std::int64_t limit : {8, 1024}) {
      if (shape.empty() || std::ranges::max(shape) <= limit) continue;
      traits.insert({size, text("an axis over {}", limit)});
    }
  }
  traits.insert({remark, text("{} of rank {}", operand.name, operand.shape().size())});
}

}  // namespace

Traits traits_of(const CaseSpec& spec, std::optional<std::size_t> data_set) {
  Traits traits{{remark, text("opset {}", spec.opset)},
                {remark, std::string(name_of(spec.type()))}};
  for_each_node(spec, [&](const CaseSpec& node) {
    const Schema& schema = schema_of(node.op, spec.opset);
    for (const auto& [name, value] : node.attributes) add_attribute(schema, name, value, traits);
    for (const Operand& operand : node.operands) add_operand(node, operand, spec.type(), traits);
    if (node.outputs > schema.required_outputs) traits.insert({setting, "optional outputs"});
  });
  const Schema& schema = schema_of(spec.op, spec.opset);
  const auto allows = [&](ElementType plain) {
    return !schema.inputs.empty() && schema.allows(plain);
  };
  if (allows(ElementType::f32) ? spec.type() != ElementType::f32
                               : allows(ElementType::i32) && spec.type() != ElementType::i32) {
    traits.insert({type, class_of(spec.type())});
  }
  for (const int opset : later_opsets(spec)) {
    traits.insert({version, text("{}{}", before_opset, opset)});
  }
  if (spec.is_dynamic()) traits.insert({form, "changing shapes"});
  if (data_set ? !is_plain(spec.fills[*data_set % spec.fills.size()])
               : !std::ranges::all_of(spec.fills, is_plain)) {
    traits.insert({data, std::string(unusual_values)});
  }
  return traits;
}

Traits shared_by(const Traits& some, const Traits& others) {
  Traits both;
  std::ranges::set_intersection(some, others, std::inserter(both, both.end()));
  return both;
}

Traits only(const Traits& traits, std::initializer_list<Trait::Kind> kinds) {
  Traits kept = traits;
  std::erase_if(kept,
                [&](const Trait& trait) { return !std::ranges::contains(kinds, trait.kind); });
  return kept;
}

}  // namespace plumb
