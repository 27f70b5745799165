// NonMaxSuppression compares each box, best first, with the few that it has kept.

#include <algorithm>
#include <cmath>

#include "plugins/cpu/memory.h"
#include "plugins/sdk/operands.h"

namespace plumb::cpu {
namespace {

struct Box {
  Box(const float* given, bool centred) {
    for (std::size_t axis = 0; axis < 2; ++axis) {
      const float a = given[axis];
      const float b = given[axis + 2];
      low[axis] = centred ? a - b / 2 : std::min(a, b);
      high[axis] = centred ? a + b / 2 : std::max(a, b);
    }
  }

  [[nodiscard]] float area() const { return (high[0] - low[0]) * (high[1] - low[1]); }

  [[nodiscard]] float overlap(const Box& other) const {
    const auto side = [&](std::size_t i) {
      return std::max(std::min(high[i], other.high[i]) - std::max(low[i], other.low[i]), 0.0F);
    };
    const float common = side(0) * side(1);
    return common / (area() + other.area() - common);
  }

  std::array<float, 2> low{};
  std::array<float, 2> high{};
};

}  // namespace

void suppress_non_maxima(Call& call) {
  const auto [batch, classes, count] = sdk::extents<3>(call.input(1));
  sdk::expect_shape(call.input(0), {batch, count, 4});
  const std::int64_t most = sdk::integer_input(call, 2, 0);
  const auto threshold = [&](std::size_t i) {
    return call.has_input(i) ? *data<float>(call.input(i).reshaped({})) : 0;
  };
  const float most_overlap = threshold(3);
  const float least_score = threshold(4);
  const bool centred = call.node.integer("center_point_box") != 0;
  call.name_kernel("suppression");
  Integers found;
  std::vector<std::pair<float, std::int64_t>> heap;
  std::vector<Box> kept;
  for (std::int64_t line = 0; line < batch * classes; ++line) {
    const float* scores = data<float>(call.input(1)) + line * count;
    const float* boxes = data<float>(call.input(0)) + line / classes * count * 4;
    heap.clear();
    kept.clear();
    // Of equal scores the first wins, and NaN counts as the largest.
    for (std::int64_t i = 0; i < count; ++i) {
      if (!call.has_input(4) || scores[i] > least_score)
        heap.emplace_back(std::isnan(scores[i]) ? HUGE_VALF : scores[i], -i);
    }
    std::ranges::make_heap(heap);
    for (; !heap.empty() && std::ssize(kept) < most; heap.pop_back()) {
      std::ranges::pop_heap(heap);
      const std::int64_t index = -heap.back().second;
      const Box box(boxes + index * 4, centred);
      if (std::ranges::any_of(kept, [&](const Box& x) { return x.overlap(box) > most_overlap; }))
        continue;
      kept.push_back(box);
      found.insert(found.end(), {line / classes, line % classes, index});
    }
  }
  std::ranges::copy(
      found, data<std::int64_t>(call.output(0, ElementType::i64, {std::ssize(found) / 3, 3})));
}

}  // namespace plumb::cpu
