#pragma once

#include "conformance/generators/generator.h"
#include "conformance/generators/windows.h"

namespace plumb {

enum class Given : std::uint8_t { absent, input, constant };

// One description for all five convolutions, which each spell it out in their own way.
struct ConvolutionLayer {
  WindowSpec window;
  std::int64_t batch = 1;
  std::int64_t groups = 1;
  std::int64_t group_inputs = 2;
  std::int64_t group_outputs = 3;
  Given bias = Given::input;
  Given weights = Given::input;

  // An index that wraps round the operator's own list: f32, f16, bf16, or the pairs of signedness.
  int type = 0;
  int opset = 0;             // 0 for the newest.
  bool spelled_out = false;  // Gives kernel_shape, and group even where it is 1.

  // The operator's own optional operands: the zero points and scales, or mask and offset groups.
  int variant = 0;

  // Runs small, large, then small again in one compiled model.
  bool dynamic = false;

  [[nodiscard]] CaseSpec spec(const std::string& op) const;
};

int convolution_type_count(std::string_view op);
int convolution_variant_count(std::string_view op);

Tensor fill_convolution(const CaseSpec& spec, std::string_view operand, Draw draw);

}  // namespace plumb
