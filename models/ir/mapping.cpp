#include "models/ir/mapping.h"

#include <algorithm>
#include <cctype>

#include "models/attributes.h"
#include "models/error.h"
#include "models/ir/names.h"
#include "models/schema.h"

namespace plumb::ir {
namespace {

using enum Link::Kind;

struct Words {
  std::vector<std::string> ir;
  std::vector<std::string> onnx;

  explicit Words(const Link& link) {
    for (const std::string_view pair : split(link.detail, ',')) {
      const std::vector<std::string_view> sides = split(pair, '=');
      ir.emplace_back(sides.front());
      onnx.emplace_back(sides.back());
    }
  }
};

Attribute read_word(const Link& link, const Data& data) {
  const Words words(link);
  const auto found = std::ranges::find(words.ir, data.word(link.ir, join(words.ir, ",")));
  const std::string& ours = words.onnx[found - words.ir.begin()];
  if (std::isdigit(ours.front()) != 0) return parse_integer(ours, link.onnx);
  return ours;
}

std::string write_word(const Link& link, const std::string& ours) {
  const Words words(link);
  const auto found = std::ranges::find(words.onnx, ours);
  if (found == words.onnx.end()) fail<Unsupported>("IR has no {} '{}'", link.onnx, ours);
  return words.ir[found - words.onnx.begin()];
}

}  // namespace

Mapping read_only(std::string_view ir, Integers versions, std::size_t most_inputs,
                  std::string_view onnx, Values (*read)(Reading&), std::vector<Link> links) {
  return {ir, std::move(versions), most_inputs, onnx, std::move(links), read, nullptr};
}

Mapping write_only(std::string_view ir, std::string_view onnx, Values (*write)(Writing&),
                   std::vector<Link> links) {
  return {ir, {}, 0, onnx, std::move(links), nullptr, write};
}

const Mappings& mappings() {
  static const Mappings all = [] {
    Mappings rows;
    for (const auto family :
         {elementwise_mappings, conversion_mappings, convolution_mappings, pooling_mappings,
          matrix_mappings, normalization_mappings, reduction_mappings, shape_mappings,
          slicing_mappings, indexing_mappings, resizing_mappings, detection_mappings,
          recurrent_mappings, control_flow_mappings}) {
      for (Mapping& row : family()) rows.push_back(std::move(row));
    }
    return rows;
  }();
  return all;
}

const Mapping& mapping_of_layer(std::string_view type) {
  static const auto by_type = [] {
    std::map<std::string, const Mapping*> rows;
    for (const Mapping& row : mappings()) {
      if (row.read != nullptr) rows.emplace(lower_case(row.ir), &row);
    }
    return rows;
  }();
  if (const auto found = by_type.find(lower_case(type)); found != by_type.end()) {
    return *found->second;
  }
  std::vector<std::string> types;
  types.reserve(by_type.size());
  for (const auto& [key, row] : by_type) types.emplace_back(row->ir);
  fail<Unsupported>("the layer type {} is not supported{}", type, suggestion(type, types));
}

const Mapping& mapping_of_operator(std::string_view op) {
  for (const Mapping& row : mappings()) {
    if (row.onnx == op && row.write != nullptr) return row;
  }
  fail<Unsupported>("no IR layer is mapped to {}", op);
}

Attributes read_links(std::span<const Link> links, const Data& data) {
  Attributes attributes;
  for (const Link& link : links) {
    const std::string name(link.onnx);
    Data given;
    if (data.contains(link.ir) || !link.detail.empty()) {
      given.emplace(link.ir, data.contains(link.ir) ? data.required(link.ir) : link.detail);
    }
    switch (link.kind) {
      case integer: attributes[name] = given.integer(link.ir); break;
      case real: attributes[name] = static_cast<float>(given.real(link.ir)); break;
      case flag: attributes[name] = given.flag(link.ir, false) ? 1 : 0; break;
      case negated_flag: attributes[name] = given.flag(link.ir, false) ? 0 : 1; break;
      case word: attributes[name] = read_word(link, data); break;
      case integers:
      case first_half:
      case second_half:
        for (const std::int64_t number : given.integers(link.ir)) {
          std::get<Integers>(attributes.try_emplace(name, Integers()).first->second)
              .push_back(number);
        }
        break;
      case real_input:
      case integer_input: break;
    }
  }
  return attributes;
}

Data write_links(std::span<const Link> links, const Node& node) {
  Data data;
  for (const Link& link : links) {
    const Attribute* attribute = given_or_default(node, link.onnx);
    if (attribute == nullptr || link.kind == real_input || link.kind == integer_input) continue;
    std::string& written = data[std::string(link.ir)];
    if (link.kind == flag || link.kind == negated_flag) {
      written = spell_flag((node.integer(link.onnx) != 0) == (link.kind == flag));
    } else if (link.kind == first_half || link.kind == second_half) {
      const Integers& both = node.integers(link.onnx);
      const auto middle = both.begin() + std::ssize(both) / 2;
      written = spell(link.kind == first_half ? Integers(both.begin(), middle)
                                              : Integers(middle, both.end()));
    } else {
      written = spell(*attribute, link.onnx);
      if (link.kind == word) written = write_word(link, written);
    }
  }
  return data;
}

}  // namespace plumb::ir

namespace plumb {

std::vector<std::string> ir_types(std::string_view op) {
  std::vector<std::string> types;
  for (const ir::Mapping& row : ir::mappings()) {
    if (row.onnx == op && !row.ir.empty()) types.emplace_back(row.ir);
  }
  return types;
}

std::optional<std::string> ir_attribute(const Node& node, std::string_view name) {
  for (const ir::Mapping& row : ir::mappings()) {
    const auto link = std::ranges::find(row.links, name, &ir::Link::ir);
    if (row.onnx != node.op || link == row.links.end()) continue;
    const ir::Data data = ir::write_links({&*link, 1}, node);
    if (!data.empty()) return data.begin()->second;
  }
  return {};
}

}  // namespace plumb
