#pragma once

#include "plugins/sdk/backend.h"
#include "plugins/sdk/window.h"

namespace plumb::sdk {

// Any of ONNX's five convolutions, with its operands found and their shapes checked.
struct Convolution {
  explicit Convolution(const Call& call);

  const Value& x;
  const Value& w;
  const Value* bias = nullptr;
  bool transposed;
  Window window;
  std::int64_t batch;
  std::int64_t groups;
  std::int64_t group_inputs;
  std::int64_t group_outputs;
  ElementType output_type;
  Shape output_shape;

  // DeformConv
  const Value* offset = nullptr;
  const Value* mask = nullptr;
  std::int64_t offset_groups = 1;

  // ConvInteger and QLinearConv. The weights' own hold one number, or one for each output channel.
  const Value* w_zero_point = nullptr;
  const Value* w_scale = nullptr;
  std::int64_t x_zero_point = 0;
  std::int64_t y_zero_point = 0;
  float scale_ratio = 1;  // x_scale / y_scale

  [[nodiscard]] std::int64_t taps() const { return window.product(&WindowAxis::kernel); }
  [[nodiscard]] std::int64_t outputs() const { return groups * group_outputs; }
};

}  // namespace plumb::sdk
