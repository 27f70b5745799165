#include <algorithm>
#include <set>

#include "conformance/cases/notation.h"
#include "conformance/shrink/moves.h"
#include "models/schema.h"

namespace plumb {
namespace {

// A setting keeps its type, and given integers become the same reals.
void retype(CaseSpec& spec, ElementType from, ElementType to) {
  for_each_operand(spec, [&](Operand& operand, bool setting) {
    if (operand.type != from || setting || (!operand.values.empty() && !is_integer(from))) return;
    operand.type = to;
    if (is_integer(to)) return;
    for (const Integers& list : operand.values)
      operand.reals.emplace_back(list.begin(), list.end());
    operand.values.clear();
  });
}

void propose_types(const CaseSpec& spec, Moves& moves) {
  std::vector<ElementType> types;
  for_each_operand(spec, [&](const Operand& operand) {
    if (!std::ranges::contains(types, operand.type)) types.push_back(operand.type);
  });
  for (const ElementType type : types) {
    moves.emplace_back([=](CaseSpec& edited) { retype(edited, type, ElementType::f32); });
    if (!is_integer(type)) continue;
    moves.emplace_back([=](CaseSpec& edited) { retype(edited, type, ElementType::i32); });
  }
}

void propose_for_node(const CaseSpec& node, std::size_t index, Moves& moves) {
  const auto add = [&](Move edit) {
    moves.emplace_back(
        [index, edit = std::move(edit)](CaseSpec& spec) { edit(node_at(spec, index)); });
  };
  for (const auto& [name, value] : node.attributes) {
    add([name](CaseSpec& edited) { edited.attributes.erase(name); });
    if (!notation::names_a_type(name)) continue;
    add([name](CaseSpec& edited) {
      edited.attributes[name] = static_cast<std::int64_t>(ElementType::f32);
    });
  }
  for (std::size_t i = node.operands.size(); i-- > 0;) {
    add([i](CaseSpec& edited) { edited.operands.erase(edited.operands.begin() + i); });
    // Some come only together, such as a pair of zero points.
    add([i](CaseSpec& edited) { edited.operands.resize(i); });
    add([i](CaseSpec& edited) { edited.operands[i].constant = false; });
    add([i](CaseSpec& edited) { edited.operands[i].fill.reset(); });
  }
  add([](CaseSpec& edited) { edited.outputs = edited.omitted_outputs = 0; });
  add([](CaseSpec& edited) { edited.outputs = std::max(edited.outputs - 1, 0); });
  add([](CaseSpec& edited) { edited.exposed = false; });
}

}  // namespace

bool is_setting(const CaseSpec& node, const Operand& operand) {
  if (operand.values.empty() || operand.shape().size() > 1 || operand.values.front().size() > 16) {
    return false;
  }
  const std::vector<Schema::Input>& inputs = schema_of(node.op, node.opset).inputs;
  const auto formal = std::ranges::find(inputs, operand.name, &Schema::Input::name);
  return formal != inputs.end() && std::ranges::all_of(formal->types, [](ElementType type) {
           return type == ElementType::i32 || type == ElementType::i64;
         });
}

std::vector<int> later_opsets(const CaseSpec& spec) {
  std::set<int, std::greater<>> opsets;
  for_each_node(spec, [&](const CaseSpec& node) {
    const auto versions = schema_versions().find(node.op);
    if (versions != schema_versions().end()) opsets.insert_range(versions->second);
  });
  return {opsets.begin(), opsets.lower_bound(spec.opset)};
}

void keep_data_sets(CaseSpec& spec, const std::function<bool(std::size_t)>& kept) {
  const auto thin = [&]<class Item>(std::vector<Item>& items) {
    if (items.size() <= 1) return;
    std::vector<Item> left;
    for (std::size_t set = 0; set < items.size(); ++set) {
      if (kept(set)) left.push_back(items[set]);
    }
    items = std::move(left);
  };
  thin(spec.fills);
  for_each_operand(spec, [&](Operand& operand) {
    thin(operand.shapes);
    thin(operand.values);
    thin(operand.reals);
  });
}

void propose_parts(const CaseSpec& spec, Moves& moves) {
  const std::size_t sets = spec.fills.size();
  for (const bool alone : {true, false}) {
    for (std::size_t set = 0; sets > (alone ? 1U : 2U) && set < sets; ++set) {
      moves.emplace_back([=](CaseSpec& edited) {
        keep_data_sets(edited, [=](std::size_t other) { return (other == set) == alone; });
      });
    }
  }
  for (const Fill plain : {Fill::ints, Fill::random}) {
    moves.emplace_back([=](CaseSpec& edited) { std::ranges::fill(edited.fills, plain); });
  }
  for (std::size_t i = 0; i < node_count(spec); ++i) propose_for_node(node_at(spec, i), i, moves);
  propose_types(spec, moves);
  for (const int opset : later_opsets(spec)) {
    moves.emplace_back([=](CaseSpec& edited) {
      for_each_node(edited, [=](CaseSpec& node) { node.opset = opset; });
    });
  }
}

}  // namespace plumb
