#include <algorithm>
#include <cmath>

#include "conformance/shrink/moves.h"
#include "models/text.h"
#include "reference/indexing.h"

namespace plumb {
namespace {

constexpr std::size_t most_edited_elements = 256;

template <class Number>
void crop(std::vector<std::vector<Number>>& lists, const std::vector<Shape>& before,
          const Operand& operand, bool keep_last) {
  for (std::size_t set = 0; set < lists.size(); ++set) {
    const Shape& from = before[set % before.size()];
    const Shape& to = operand.shape(set);
    std::vector<Number> kept(element_count(to));
    for (std::size_t i = 0; i < kept.size(); ++i) {
      const Shape index = reference::unravel(static_cast<std::int64_t>(i), to);
      std::int64_t position = 0;
      for (std::size_t axis = 0; axis < to.size(); ++axis) {
        position = position * from[axis] + index[axis] + (keep_last ? from[axis] - to[axis] : 0);
      }
      kept[i] = lists[set].at(position);
    }
    lists[set] = std::move(kept);
  }
}

// No value becomes 0, which as a scale or a divisor would start another fault.
void propose_elements(std::size_t node, std::size_t index, const Operand& operand, Moves& moves) {
  const std::size_t count = element_count(operand.shape());
  if (operand.is_drawn() || operand.type == ElementType::string || count > most_edited_elements ||
      operand.values.size() + operand.reals.size() != 1) {
    return;
  }
  const auto add = [&](std::size_t first, std::size_t end, int digits) {
    moves.emplace_back([=](CaseSpec& spec) {
      Operand& edited = node_at(spec, node).operands[index];
      for (std::size_t i = first; i < end; ++i) {
        if (edited.reals.empty()) {
          if (digits == 0) edited.values[0][i] = 1;
          continue;
        }
        double& real = edited.reals[0][i];
        real = digits == 0 ? 1 : std::strtod(text("{:.{}g}", real, digits).c_str(), nullptr);
      }
    });
  };
  for (std::size_t length = count; length > 0; length /= 2) {
    for (std::size_t first = 0; first < count; first += length) {
      add(first, std::min(first + length, count), 0);
    }
  }
  // Nine digits name every f32.
  for (const int digits : {1, 3, 9}) add(0, count, digits);
}

}  // namespace

void crop_values(Operand& operand, const std::vector<Shape>& before, bool keep_last) {
  if (operand.shapes == before) return;
  crop(operand.values, before, operand, keep_last);
  crop(operand.reals, before, operand, keep_last);
}

void propose_values(const CaseSpec& spec, Moves& moves) {
  for (std::size_t node = 0; node < node_count(spec); ++node) {
    const std::vector<Operand>& operands = node_at(spec, node).operands;
    for (std::size_t i = 0; i < operands.size(); ++i) {
      if (operands[i].source.empty() && !is_setting(node_at(spec, node), operands[i])) {
        propose_elements(node, i, operands[i], moves);
      }
    }
  }
}

std::int64_t input_elements(const CaseSpec& spec) {
  std::int64_t count = 0;
  for_each_operand(spec, [&](const Operand& operand) {
    for (std::size_t set = 0; set < (operand.constant ? 1 : spec.fills.size()); ++set) {
      count += element_count(operand.shape(set));
    }
  });
  return count;
}

}  // namespace plumb
