#pragma once

#include <cstring>

#include "plugins/sdk/window.h"

namespace plumb::cpu {

// Calls visit(window, element, length) for each stretch of adjacent windows whose given tap meets
// data. Both are positions in a plane, and the elements are a stride apart. A transposed
// convolution has its windows on the input and its elements on the output.
template <class Visit>
void for_each_stretch(const sdk::Window& window, bool transposed, std::int64_t tap, Visit visit) {
  const auto& [depth, height, width] = window.axes;
  const auto count = transposed ? &sdk::WindowAxis::input : &sdk::WindowAxis::output;
  const auto length = transposed ? &sdk::WindowAxis::output : &sdk::WindowAxis::input;
  const auto overlap = [&](const sdk::WindowAxis& axis, std::int64_t k) {
    return sdk::Overlap(axis.*count, axis.stride, k * axis.dilation - axis.pad_begin, axis.*length);
  };
  const sdk::Overlap zs = overlap(depth, tap / width.kernel / height.kernel);
  const sdk::Overlap ys = overlap(height, tap / width.kernel % height.kernel);
  const sdk::Overlap xs = overlap(width, tap % width.kernel);
  if (xs.first >= xs.last) return;
  for (std::int64_t z = zs.first; z < zs.last; ++z) {
    for (std::int64_t y = ys.first; y < ys.last; ++y) {
      const std::int64_t windows = (z * height.*count + y) * width.*count;
      const std::int64_t row =
          (z * depth.stride + zs.shift) * height.*length + y * height.stride + ys.shift;
      const std::int64_t elements = row * width.*length + xs.shift;
      visit(windows + xs.first, elements + xs.first * width.stride, xs.last - xs.first);
    }
  }
}

// The same for each window: visit(window, element).
template <class Visit>
void for_each_meeting(const sdk::Window& window, bool transposed, std::int64_t tap, Visit visit) {
  const std::int64_t stride = window.axes.back().stride;
  for_each_stretch(window, transposed, tap,
                   [&](std::int64_t first, std::int64_t element, std::int64_t length) {
                     for (std::int64_t i = 0; i < length; ++i)
                       visit(first + i, element + i * stride);
                   });
}

// Copies what one tap of each window meets in each of some planes to that plane's row. Padding is
// left as it is. Small planes have short stretches, so each is found once for all planes.
template <class T>
void unfold_tap(const sdk::Window& window, std::int64_t tap, std::int64_t planes, const T* x,
                std::int64_t plane_pitch, T* rows, std::int64_t row_pitch) {
  const std::int64_t stride = window.axes.back().stride;
  for_each_stretch(window, false, tap,
                   [=](std::int64_t first, std::int64_t element, std::int64_t length) {
                     for (std::int64_t plane = 0; plane < planes; ++plane) {
                       const T* in = x + plane * plane_pitch + element;
                       T* out = rows + plane * row_pitch + first;
                       if (stride == 1 && length >= 8) {
                         std::memcpy(out, in, length * sizeof(T));
                       } else {
#pragma GCC novector
                         for (std::int64_t i = 0; i < length; ++i) out[i] = in[i * stride];
                       }
                     }
                   });
}

}  // namespace plumb::cpu
