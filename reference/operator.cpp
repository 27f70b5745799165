#include "reference/operator.h"

#include <algorithm>
#include <unordered_map>

#include "reference/custom.h"
#include "reference/widening.h"

namespace plumb::reference {

namespace {

// A value that is not widened belongs to a Scope, which holds none as a constant.
const Value& widened(const Value& value) {
  if (value.stored != nullptr) const_cast<Value&>(value).widen();
  return value;  // NOLINT(bugprone-return-const-ref-from-parameter): never a temporary.
}

}  // namespace

const Value& Call::unwidened(std::size_t index) const {
  if (index >= inputs.size() || inputs[index] == nullptr) fail("input {} is missing", index);
  return *inputs[index];
}

const Value& Call::streamed(std::size_t index) const {
  const Value& value = unwidened(index);
  return is_streamable(value.type) ? value : widened(value);
}

const Value& Call::input(std::size_t index) const { return widened(unwidened(index)); }

const Value* Call::optional_input(std::size_t index) const {
  return index < inputs.size() && inputs[index] != nullptr ? &input(index) : nullptr;
}

const Call::Inputs& Call::all_inputs() const {
  for (const Value* value : inputs) {
    if (value != nullptr) widened(*value);
  }
  return inputs;
}

bool Call::follows(const Reading& reading) const {
  if (!std::ranges::contains(evaluation.other_readings, &reading)) {
    evaluation.other_readings.push_back(&reading);
  }
  return options.reading == &reading;
}

void Call::undecidable(std::string_view reason) const {
  if (evaluation.undecidable.empty()) evaluation.undecidable = text("{}: {}", node.label(), reason);
}

void Call::needs_exact(const Value& operand) const {
  if (!operand.bound.empty()) undecidable("rounding in an earlier node could change the answer");
}

const Operator* find_operator(const Node& node) {
  if (node.custom) return find_custom_operator(node);
  static const auto by_name = [] {
    std::unordered_map<std::string_view, std::vector<Operator>> rows;
    for (const Operator& row : operator_rows()) rows[row.op].push_back(row);
    return rows;
  }();
  const auto rows = node.domain.empty() ? by_name.find(node.op) : by_name.find(node.full_op());
  if (rows == by_name.end()) return nullptr;
  const Operator* found = nullptr;
  for (const Operator& row : rows->second) {
    if (row.since <= node.version() && (found == nullptr || row.since > found->since)) found = &row;
  }
  return found;
}

std::string decline_reason(const Node& node) {
  if (find_operator(node) == nullptr) {
    const std::string_view remedy = node.custom ? ": its extension has no reference evaluation"
                                    : node.schema == nullptr ? ": define it with --extension"
                                                             : "";
    return text("the reference lacks {}{}", node.label(), remedy);
  }
  for (const Graph* graph : subgraphs(node)) {
    for (const Node& inner : graph->nodes) {
      if (std::string reason = decline_reason(inner); !reason.empty()) return reason;
    }
  }
  return {};
}

}  // namespace plumb::reference
