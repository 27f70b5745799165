#pragma once

#include "plugins/sdk/primitives.h"

namespace plumb::sdk {

// What a convolution or matrix product does to its result for the nodes that follow it:
//   y = y * scale + shift + residual;  y = clamp(y < 0 ? y * slope : y, lowest, highest)
// or, in place of the last step, one of the curves.
struct Epilogue {
  // In the order of kernels/common/epilogue.cl.
  enum class Curve : std::uint8_t { none, sigmoid, tanh, hard_swish, gelu };

  std::size_t channel_axis = 0;
  Value scale;     // f32, one for each channel. Each of the three may lack a buffer.
  Value shift;     // The same.
  Value residual;  // Of the result's type and shape.
  bool residual_is_spare = false;  // Whether no other value and no later node needs its memory.
  Curve curve = Curve::none;
  float slope = 1;
  float lowest = -std::numeric_limits<float>::infinity();
  float highest = std::numeric_limits<float>::infinity();

  [[nodiscard]] bool clamps() const { return std::isfinite(lowest) || std::isfinite(highest); }
  [[nodiscard]] bool activates() const { return slope != 1 || clamps() || curve != Curve::none; }
  [[nodiscard]] bool is_empty() const {
    return !scale.buffer && !shift.buffer && !residual.buffer && !activates();
  }

  // For a kernel that cannot do it on its way out.
  [[nodiscard]] Expression applied_to(const Call& call, Expression y) const;
};

// Whether an epilogue could stand for the node, if its operands suit.
bool may_be_absorbed(const Node& node);

// Takes as many of the call's followers as suit a result of this type and shape. The call's
// output is then that of the last one taken.
Epilogue absorb_followers(Call& call, ElementType type, const Shape& shape,
                          std::size_t channel_axis);

}  // namespace plumb::sdk
