#pragma once

// Sliding-window geometry, shared by the CPU and GPU devices. The reference has its own.

#include <algorithm>
#include <array>
#include <span>

#include "models/graph.h"

namespace plumb::sdk {

struct WindowAxis {
  std::int64_t input = 1;
  std::int64_t output = 1;
  std::int64_t kernel = 1;
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
  std::int64_t pad_begin = 0;
  // Of a transposed convolution, it is negative where output_padding exceeds the padding.
  std::int64_t pad_end = 0;

  [[nodiscard]] std::int64_t extent() const { return (kernel - 1) * dilation + 1; }
};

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

struct Window {
  static constexpr std::size_t max_rank = 3;

  // Depth, height and width. A window of lower rank has unit axes in front.
  std::array<WindowAxis, max_rank> axes;
  std::size_t rank = 0;

  // For a convolution or a pool. The input's shape includes batch and channels.
  static Window sliding(const Node& node, const Shape& input, std::span<const std::int64_t> kernel);
  static Window transposed(const Node& node, const Shape& input,
                           std::span<const std::int64_t> kernel);

  [[nodiscard]] std::span<const WindowAxis> own_axes() const { return std::span(axes).last(rank); }

  // One member over the window's own axes.
  [[nodiscard]] Shape list(std::int64_t WindowAxis::* member) const;
  [[nodiscard]] std::int64_t product(std::int64_t WindowAxis::* member) const {
    return axes[0].*member * axes[1].*member * axes[2].*member;
  }
  [[nodiscard]] Shape output_shape(std::int64_t batch, std::int64_t channels) const;
};

}  // namespace plumb::sdk
