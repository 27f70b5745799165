#include "plugins/cpu/post_ops.h"
#include "plugins/cpu/recording.h"

#include <algorithm>
#include <cmath>

namespace plumb::cpu {

PostOps::PostOps(const sdk::Epilogue& epilogue)
    : scales(epilogue.scale.buffer != nullptr),
      shifts(epilogue.shift.buffer != nullptr),
      residual(epilogue.residual.buffer ? Residual::operand : Residual::none),
      curve(epilogue.curve),
      slope(epilogue.slope) {
  if (epilogue.clamps()) limits = {epilogue.lowest, epilogue.highest};
}

dnnl::primitive_attr PostOps::attributes(const Layout& result, std::size_t channel_axis) const {
  using enum dnnl::algorithm;
  using Curve = sdk::Epilogue::Curve;
  Shape channels(result.shape.size(), 1);
  channels[channel_axis] = result.shape[channel_axis];
  dnnl::post_ops steps;
  if (scales) steps.append_binary(binary_mul, described({ElementType::f32, channels}));
  if (shifts) steps.append_binary(binary_add, described({ElementType::f32, channels}));
  if (residual == Residual::operand) steps.append_binary(binary_add, described(result));
  if (residual == Residual::in_place) steps.append_sum();
  if (curve == Curve::sigmoid) steps.append_eltwise(eltwise_logistic, 0, 0);
  if (curve == Curve::tanh) steps.append_eltwise(eltwise_tanh, 0, 0);
  if (curve == Curve::hard_swish) steps.append_eltwise(eltwise_hardswish, 1.0F / 6, 0.5F);
  if (slope != 1) steps.append_eltwise(eltwise_relu, slope, 0);
  if (limits && limits->first == 0 && std::isinf(limits->second)) {
    steps.append_eltwise(eltwise_relu, 0, 0);
  } else if (limits) {
    steps.append_eltwise(eltwise_clip_v2, limits->first, limits->second);
  }
  dnnl::primitive_attr attributes;
  attributes.set_post_ops(steps);
  return attributes;
}

void PostOps::add_operands(const sdk::Epilogue& epilogue,
                           const std::optional<Address>& residual_data,
                           Arguments& arguments) const {
  int step = 0;
  const auto add = [&](const Address& operand) {
    arguments.emplace_back(DNNL_ARG_ATTR_MULTIPLE_POST_OP(step++) | DNNL_ARG_SRC_1, operand);
  };
  if (scales) add(epilogue.scale);
  if (shifts) add(epilogue.shift);
  if (residual == Residual::operand && residual_data) add(*residual_data);
}

Value scaled_and_shifted(const Value& list, const Value& scale, const Value& shift) {
  const std::int64_t count = (list.buffer ? list : scale.buffer ? scale : shift).size();
  Value result = temporary(ElementType::f32, {count});
  launch(
      [count](const Value& x, const Value& factors, const Value& terms, const Value& target) {
        auto* y = data<float>(target);
        x.buffer ? std::copy_n(data<float>(x), count, y) : std::fill_n(y, count, 0.0F);
        if (factors.buffer)
          std::transform(y, y + count, data<float>(factors), y, std::multiplies());
        if (terms.buffer) std::transform(y, y + count, data<float>(terms), y, std::plus());
      },
      list, scale, shift, result);
  return result;
}

}  // namespace plumb::cpu
