#include "conformance/cases/build.h"

#include <algorithm>
#include <cctype>
#include <ranges>
#include <set>
#include <utility>

#include "conformance/cases/notation.h"
#include "conformance/extensions.h"
#include "conformance/generators/generator.h"
#include "models/builder.h"
#include "models/error.h"

namespace plumb {
namespace {

class CaseBuilder {
 public:
  CaseBuilder(const CaseSpec& spec, std::uint64_t seed)
      : spec_(spec),
        random_(stable_hash(spec.id()) ^ Random(seed).bits()),
        graph_(spec.opset, "Y") {
    for (const Fill fill : spec.fills) {
      built_.data_sets.push_back(
          {.name = std::string(name_of(fill)), .independent = is_independent(fill)});
    }
  }

  Case build() && {
    add_node(spec_);
    for (const CaseSpec& next : spec_.then) add_node(next);
    for (std::size_t node = 0; node < outputs_.size(); ++node) {
      const bool exposed = (node == 0 ? spec_ : spec_.then[node - 1]).exposed;
      for (const std::string& name : outputs_[node]) {
        if (!name.empty() && (exposed || !consumed_.contains(name))) graph_.output(name);
      }
    }
    built_.model = graph_.unchecked_model();
    bind_loaded_operators(built_.model);
    return std::move(built_);
  }

 private:
  Tensor draw(const CaseSpec& node, const Operand& operand, std::size_t set) {
    const Shape& shape = operand.shape(set);
    if (!operand.reals.empty()) {
      return Tensor::from_reals(operand.type, shape, operand.reals[set % operand.reals.size()]);
    }
    if (!operand.values.empty()) {
      return Tensor::from_integers(operand.type, shape,
                                   operand.values[set % operand.values.size()]);
    }
    const Draw request{.type = operand.type,
                       .shape = shape,
                       .fill = operand.fill.value_or(spec_.fills[set]),
                       .random = random_,
                       .data_set = set};
    // A generator tunes data to its node's shapes, and only the first node spells them all out.
    const Generator* generator = &node == &spec_ ? find_generator(node.op) : nullptr;
    if (generator == nullptr || generator->fill == nullptr || operand.fill) return request.tensor();
    try {
      return generator->fill(node, operand.name, request);
    } catch (const std::bad_variant_access&) {
      // An edited id may be of a version in which an attribute has another type.
      return request.tensor();
    }
  }

  std::string follow(const std::string& source) {
    if (std::isdigit(static_cast<unsigned char>(source.front())) == 0) return source;
    const auto parts = split(source, '.');
    const std::size_t node = notation::parse_count(parts.front());
    const std::size_t output = parts.size() > 1 ? notation::parse_count(parts[1]) : 0;
    if (node >= outputs_.size() || output >= outputs_[node].size()) {
      fail("no earlier node has the output {}", source);
    }
    return *consumed_.insert(outputs_[node][output]).first;
  }

  std::string add_operand(const CaseSpec& node, const Operand& operand) {
    if (!operand.source.empty()) return follow(operand.source);
    std::string name =
        outputs_.empty() ? operand.name : text("{}_{}", operand.name, outputs_.size());
    std::ranges::replace(name, '.', '_');
    if (operand.constant) return graph_.constant(name, draw(node, operand, 0));
    for (std::size_t set = 0; set < built_.data_sets.size(); ++set) {
      built_.data_sets[set].inputs.push_back(draw(node, operand, set));
    }
    return graph_.input(name, operand.type, common_shape(operand.shapes));
  }

  void add_node(const CaseSpec& node) {
    const Schema& schema = schema_of(node.op, spec_.opset);
    const auto [domain, op] = split_full_op(node.op);
    Node built{.op = op, .domain = domain, .attributes = node.attributes, .schema = &schema};
    for (auto& [name, value] : built.attributes) {
      if (schema.attributes.at(name) != Schema::AttributeType::graph) continue;
      const Generator* generator = find_generator(node.op);
      if (generator == nullptr || generator->subgraph == nullptr)
        fail("an id cannot give {}", name);
      value = generator->subgraph(node, name);
    }
    // A generator's fill counts on them. Only control flow has optional inputs ahead of others.
    for (const Schema::Input& input : schema.inputs | std::views::take(schema.required_inputs)) {
      if (input.variadic || !subgraphs(built).empty() ||
          std::ranges::contains(node.operands, input.name, &Operand::name)) {
        continue;
      }
      fail("{} needs its input {}", node.op, input.name);
    }
    for (const Operand& operand : node.operands) {
      if (operand.name.empty()) fail("an operand of {} has no name", node.op);
      std::string name = add_operand(node, operand);
      const auto parts = split(operand.name, '.');
      const auto formal = std::ranges::find(schema.inputs, parts.at(0), &Schema::Input::name);
      if (formal == schema.inputs.end()) {
        // Subgraphs may capture an operand that the schema does not list.
        if (subgraphs(built).empty()) fail("{} has no input {}", node.op, operand.name);
        continue;
      }
      const std::size_t index =
          formal - schema.inputs.begin() + (parts.size() > 1 ? notation::parse_count(parts[1]) : 0);
      built.inputs.resize(std::max(built.inputs.size(), index + 1));
      built.inputs[index] = std::move(name);
    }
    for (int i = 0; i < std::max(node.outputs, schema.required_outputs); ++i) {
      const bool omitted = i < 8 && (node.omitted_outputs >> i & 1) != 0;
      built.outputs.push_back(omitted ? "" : text("Y_{}_{}", outputs_.size(), i));
    }
    outputs_.push_back(graph_.node(std::move(built)));
  }

  const CaseSpec& spec_;
  Random random_;
  GraphBuilder graph_;
  Case built_;
  std::vector<std::vector<std::string>> outputs_;  // Of each node so far.
  std::set<std::string> consumed_;
};

}  // namespace

Case build_case(const CaseSpec& spec, std::uint64_t seed) {
  return CaseBuilder(spec, seed).build();
}

}  // namespace plumb
