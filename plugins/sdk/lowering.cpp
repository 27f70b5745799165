#include "plugins/sdk/lowering.h"

#include <algorithm>

#include "models/error.h"

namespace plumb::sdk {
namespace {

// Each distinct term, after its arguments.
void collect(const Term& term, std::vector<const Term*>& terms) {
  if (std::ranges::contains(terms, &term)) return;
  for (const auto& argument : term.arguments) collect(*argument, terms);
  terms.push_back(&term);
}

// Neighbouring axes are merged where that changes nothing.
Walk walk_of(const View& view, const Shape& shape) {
  Walk walk{view.offset};
  walk.axes.reserve(shape.size() + 1);
  for (std::size_t i = 1; i <= shape.size(); ++i) {
    const std::int64_t extent = shape[shape.size() - i];
    const bool moves = i <= view.shape.size() && view.shape[view.shape.size() - i] != 1;
    const std::int64_t stride = moves ? view.strides[view.shape.size() - i] : 0;
    if (extent == 1) continue;
    if (!walk.axes.empty() && stride == walk.axes.back().stride * walk.axes.back().extent) {
      walk.axes.back().extent *= extent;
    } else {
      walk.axes.push_back({extent, stride});
    }
  }
  if (walk.axes.empty()) walk.axes.push_back({1, 0});
  return walk;
}

// The last defence against operands whose shapes do not suit each other.
void expect_inside(const Walk& walk, const Value& value) {
  std::int64_t lowest = walk.offset;
  std::int64_t highest = walk.offset;
  for (const auto& [extent, stride] : walk.axes) {
    (stride < 0 ? lowest : highest) += (extent - 1) * stride;
  }
  if (lowest < 0 || highest >= value.size()) {
    fail("an operand of the shape {} is too small", to_string(value.shape));
  }
}

bool is_same_operand(const Value& a, const Value& b) {
  return a.buffer == b.buffer && a.type == b.type && a.size() == b.size();
}

int operand_index(std::vector<Value>& operands, const Value& value) {
  const auto found = std::ranges::find_if(
      operands, [&](const Value& known) { return is_same_operand(known, value); });
  if (found != operands.end()) return static_cast<int>(found - operands.begin());
  operands.push_back(value);
  return static_cast<int>(operands.size()) - 1;
}

Formula lower(const Term& write) {
  std::vector<const Term*> terms;
  terms.reserve(MAX_INSTRUCTIONS);
  collect(write, terms);
  Formula formula{element_count(write.shape)};
  if (formula.count == 0) return formula;
  formula.code.reserve(terms.size());
  formula.operands.reserve(MAX_OPERANDS);
  for (const Term* term : terms) {
    Instruction instruction{
        .operation = term->operation, .domain = term->domain, .bits = term->bits};
    for (std::size_t i = 0; i < term->arguments.size(); ++i) {
      instruction.arguments.at(i) =
          static_cast<int>(std::ranges::find(terms, term->arguments[i].get()) - terms.begin());
    }
    if (term->operation == op_convert) instruction.type = term->arguments[0]->domain;
    if (const auto& view = term->view) {
      const bool walks = term->operation != op_fetch && term->operation != op_scatter;
      if (walks) instruction.walk = walk_of(*view, write.shape);
      if (term->operation != op_position) {
        if (walks) expect_inside(instruction.walk, view->value);
        instruction.type = view->value.type;
        instruction.operand = operand_index(formula.operands, view->value);
      }
    }
    formula.code.push_back(std::move(instruction));
  }
  return formula;
}

}  // namespace

double load_of(const Term& term) {
  // Counting stops soon after the limit.
  std::array<const Term*, MAX_INSTRUCTIONS + 4> terms{&term};
  std::array<const Value*, terms.size()> operands{};
  std::size_t term_count = 1;
  std::size_t operand_count = 0;
  for (std::size_t i = 0; i < term_count && term_count <= MAX_INSTRUCTIONS; ++i) {
    const Term* part = terms[i];
    for (const auto& argument : part->arguments) {
      if (!std::ranges::contains(std::span(terms).first(term_count), argument.get()))
        terms[term_count++] = argument.get();
    }
    if (!part->view || part->operation == op_position) continue;
    const Value* operand = &part->view->value;
    if (std::ranges::none_of(std::span(operands).first(operand_count),
                             [&](const Value* known) { return is_same_operand(*known, *operand); }))
      operands[operand_count++] = operand;
  }
  // The write takes one of each, and may take a conversion.
  return std::max(static_cast<double>(term_count) / (MAX_INSTRUCTIONS - 2),
                  static_cast<double>(operand_count) / (MAX_OPERANDS - 1));
}

Formula store_formula(const View& target, const Expression& values) {
  if (values.shape() != target.shape && broadcast(target.shape, values.shape()) != target.shape) {
    fail("{} does not broadcast to {}", to_string(values.shape()), to_string(target.shape));
  }
  const Expression stored = values.as(target.value.type);
  return lower({op_store, stored.domain(), target.shape, {stored.term()}, target});
}

Formula scatter_formula(const Value& target, const Expression& positions,
                        const Expression& values) {
  const Expression stored = values.as(target.type);
  return lower({op_scatter,
                stored.domain(),
                broadcast(positions.shape(), values.shape()),
                {stored.term(), positions.as(ElementType::i64).term()},
                target});
}

}  // namespace plumb::sdk
