#include <algorithm>

#include "conformance/shrink/moves.h"

namespace plumb {
namespace {

// One of the axes of the operands with the highest rank.
struct Axis {
  std::int64_t index;
  std::int64_t rank;

  [[nodiscard]] std::int64_t from_back() const { return rank - 1 - index; }
};

void remove_axis(Operand& operand, std::int64_t index) {
  const std::vector<Shape> before = operand.shapes;
  for (Shape& shape : operand.shapes) shape[index] = std::min<std::int64_t>(shape[index], 1);
  crop_values(operand, before, false);
  for (Shape& shape : operand.shapes) shape.erase(shape.begin() + index);
}

void renumber(std::int64_t& number, const Axis& gone) {
  if (number > gone.index) --number;
  if (number < gone.index - gone.rank) ++number;
}

// A list has one entry, or two, for each axis or for each but batch and channel. Or it names axes.
template <class Number>
void follow(std::string_view name, std::vector<Number>& list, const Axis& gone) {
  if constexpr (std::is_integral_v<Number>) {
    if (name == "axes" || name == "axis" || name == "perm") {
      std::erase(list, gone.index);
      std::erase(list, gone.index - gone.rank);
      for (Number& number : list) renumber(number, gone);
      return;
    }
  }
  for (const std::int64_t copies : {2, 1}) {
    for (const std::int64_t axes : {gone.rank - 2, gone.rank}) {
      if (std::ssize(list) != copies * axes || gone.from_back() >= axes) continue;
      for (std::int64_t copy = copies; copy > 0; --copy) {
        list.erase(list.begin() + (copy * axes - 1 - gone.from_back()));
      }
      return;
    }
  }
}

void follow(CaseSpec& spec, const Axis& gone) {
  for_each_node(spec, [&](CaseSpec& node) {
    for (auto& [name, value] : node.attributes) {
      if (auto* list = std::get_if<Integers>(&value)) follow(name, *list, gone);
      auto* number = std::get_if<std::int64_t>(&value);
      if (number != nullptr && name.contains("axis")) renumber(*number, gone);
    }
  });
  for_each_operand(spec, [&](Operand& operand, bool setting) {
    if (operand.is_drawn() || operand.shape().size() != 1 || operand.shapes.size() > 1) return;
    const auto shorten = [&](auto& lists) {
      for (auto& list : lists) {
        follow(operand.name, list, gone);
        operand.shapes = {{std::ssize(list)}};
      }
    };
    if (setting) shorten(operand.values);
    shorten(operand.reals);
  });
}

// From the operands of the highest rank, or from all that have it by the rule of broadcasting.
void remove_everywhere(CaseSpec& spec, const Axis& gone, bool broadcast) {
  follow(spec, gone);
  for_each_operand(spec, [&](Operand& operand) {
    const std::int64_t rank = std::ssize(operand.shape());
    if (rank > 1 && (rank == gone.rank || (broadcast && rank > gone.from_back()))) {
      remove_axis(operand, rank - 1 - gone.from_back());
    }
  });
}

}  // namespace

// None leaves a scalar, which runtimes treat apart and often get wrong in ways of their own.
void propose_axes(const CaseSpec& spec, Moves& moves) {
  std::vector<std::int64_t> ranks;
  for_each_operand(spec, [&](const Operand& o) { ranks.push_back(std::ssize(o.shape())); });
  const std::int64_t highest = ranks.empty() ? 0 : std::ranges::max(ranks);
  for (std::int64_t index = highest - 1; highest > 1 && index >= 0; --index) {
    for (const bool broadcast : {false, true}) {
      moves.emplace_back(
          [=](CaseSpec& edited) { remove_everywhere(edited, {index, highest}, broadcast); });
    }
  }
  for (std::size_t which = 0; which < ranks.size(); ++which) {
    for (std::int64_t index = 0; ranks[which] > 1 && index < ranks[which]; ++index) {
      moves.emplace_back([=](CaseSpec& edited) {
        std::size_t seen = 0;
        for_each_operand(edited, [&](Operand& operand) {
          if (seen++ == which) remove_axis(operand, index);
        });
      });
    }
  }
}

}  // namespace plumb
