#pragma once

// The edits that might make a case simpler. They know no operator, so many give an invalid case.

#include <functional>

#include "conformance/cases/spec.h"

namespace plumb {

// Applies to a copy of the spec that it was proposed for.
using Move = std::function<void(CaseSpec&)>;
using Moves = std::vector<Move>;

// Data sets, operands, attributes, outputs, types, kinds of data and the opset.
void propose_parts(const CaseSpec& spec, Moves& moves);

// The spec must be valid: a node's outputs become inputs of the shapes that the reference gives.
void propose_nodes(const CaseSpec& spec, std::uint64_t seed, Moves& moves);

void propose_axes(const CaseSpec& spec, Moves& moves);

// Extents and integer settings, alone or with all their equals.
void propose_numbers(const CaseSpec& spec, Moves& moves);

// The many ways to lower a few numbers together, such as a group count and the channels.
void propose_coupled_numbers(const CaseSpec& spec, Moves& moves);

// Given elements.
void propose_values(const CaseSpec& spec, Moves& moves);

void keep_data_sets(CaseSpec& spec, const std::function<bool(std::size_t)>& kept);

// One data set of the spec, spelled out, so that an edit keeps the data and does not draw afresh.
CaseSpec with_given_data(CaseSpec spec, std::size_t data_set, std::uint64_t seed);

inline std::size_t node_count(const CaseSpec& spec) { return 1 + spec.then.size(); }

template <class Spec>
Spec& node_at(Spec& spec, std::size_t index) {
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): Spec& binds no temporary.
  return index == 0 ? spec : spec.then[index - 1];
}

// Calls visit(node) for the first node and the further ones.
template <class Spec, class Visit>
void for_each_node(Spec& spec, Visit visit) {
  for (std::size_t i = 0; i < node_count(spec); ++i) visit(node_at(spec, i));
}

// A short list of given integers that steer the node, such as axes or a shape, and are not data.
bool is_setting(const CaseSpec& node, const Operand& operand);

// Calls visit(operand), or visit(operand, whether it is a setting). Leaves out those that only name
// another value.
template <class Spec, class Visit>
void for_each_operand(Spec& spec, Visit visit) {
  for_each_node(spec, [&](auto& node) {
    for (auto& operand : node.operands) {
      if (!operand.source.empty()) continue;
      if constexpr (std::invocable<Visit, decltype(operand)>) {
        visit(operand);
      } else {
        visit(operand, is_setting(node, operand));
      }
    }
  });
}

// The later opsets that change one of its operators, the latest first.
std::vector<int> later_opsets(const CaseSpec& spec);

// Makes the given values suit an operand whose extents were `before`: it keeps the first or the
// last along each axis.
void crop_values(Operand& operand, const std::vector<Shape>& before, bool keep_last);

// Over all operands and data sets.
std::int64_t input_elements(const CaseSpec& spec);

}  // namespace plumb
