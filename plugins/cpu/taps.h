#pragma once

#include <algorithm>

#include "plugins/sdk/window.h"

namespace plumb::cpu {

// The positions p in [first, last) for which p * step + shift lies in [0, length).
struct Overlap {
  std::int64_t shift;
  std::int64_t first;
  std::int64_t last;

  Overlap(std::int64_t count, std::int64_t step, std::int64_t offset, std::int64_t length)
      : shift(offset),
        first(std::max<std::int64_t>((step - 1 - shift) / step, 0)),
        last(std::min(count, (length - shift + step - 1) / step)) {}
};

// Calls visit(window, element) for each window whose given tap meets data. Both are positions in
// a plane. A transposed convolution has its windows on the input and its elements on the output.
template <class Visit>
void for_each_meeting(const sdk::Window& window, bool transposed, std::int64_t tap, Visit visit) {
  const auto& [depth, height, width] = window.axes;
  const auto count = transposed ? &sdk::WindowAxis::input : &sdk::WindowAxis::output;
  const auto length = transposed ? &sdk::WindowAxis::output : &sdk::WindowAxis::input;
  const auto overlap = [&](const sdk::WindowAxis& axis, std::int64_t k) {
    return Overlap(axis.*count, axis.stride, k * axis.dilation - axis.pad_begin, axis.*length);
  };
  const Overlap zs = overlap(depth, tap / width.kernel / height.kernel);
  const Overlap ys = overlap(height, tap / width.kernel % height.kernel);
  const Overlap xs = overlap(width, tap % width.kernel);
  for (std::int64_t z = zs.first; z < zs.last; ++z) {
    for (std::int64_t y = ys.first; y < ys.last; ++y) {
      const std::int64_t windows = (z * height.*count + y) * width.*count;
      const std::int64_t row =
          (z * depth.stride + zs.shift) * height.*length + y * height.stride + ys.shift;
      const std::int64_t elements = row * width.*length + xs.shift;
      for (std::int64_t x = xs.first; x < xs.last; ++x) {
        visit(windows + x, elements + x * width.stride);
      }
    }
  }
}

}  // namespace plumb::cpu
