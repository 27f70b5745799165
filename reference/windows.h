#pragma once

// The reference's own window geometry. The devices derive theirs from closed formulas; this one
// slides the window and counts, so that one slip cannot be in both.

#include <vector>

#include "reference/operator.h"

namespace plumb::reference {

// A row of windows over one axis of the covered tensor: the input of a convolution or pool, the
// output of a transposed convolution.
struct WindowAxis {
  std::int64_t length = 0;  // Of the covered tensor.
  std::int64_t kernel = 1;
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
  std::int64_t pad_begin = 0;
  std::int64_t pad_end = 0;
  std::int64_t count = 0;  // Of windows.

  [[nodiscard]] std::int64_t coordinate(std::int64_t window, std::int64_t tap) const {
    return window * stride - pad_begin + tap * dilation;
  }

  // One past the window's last tap.
  [[nodiscard]] std::int64_t end(std::int64_t window) const {
    return coordinate(window, kernel - 1) + 1;
  }
};

struct Windows {
  static constexpr std::int64_t in_padding = -1;
  static constexpr std::int64_t beyond_padding = -2;  // Only with ceil_mode.

  std::vector<WindowAxis> axes;

  // From the attributes of a convolution or pool, and the spatial shapes of input and kernel.
  static Windows over_input(const Call& call, const Shape& input, const Shape& kernel);
  static Windows over_transposed_output(const Call& call, const Shape& input, const Shape& kernel);

  [[nodiscard]] Shape shape_of(std::int64_t WindowAxis::* extent) const;
  [[nodiscard]] std::int64_t product_of(std::int64_t WindowAxis::* extent) const;
  [[nodiscard]] std::int64_t count() const { return product_of(&WindowAxis::count); }
  [[nodiscard]] std::int64_t taps() const { return product_of(&WindowAxis::kernel); }
  [[nodiscard]] std::int64_t plane() const { return product_of(&WindowAxis::length); }

  // A table of taps by windows, for `window_count` windows from `first` on: where in a plane of
  // the covered tensor each tap lies.
  [[nodiscard]] Integers positions(std::int64_t first, std::int64_t window_count) const;
};

// The axes after batch and channel. Throws when there are none.
Shape spatial(const Shape& shape);

// {batch, channels, spatial...}
Shape with_spatial(std::int64_t batch, std::int64_t channels, const Shape& spatial_shape);

}  // namespace plumb::reference
