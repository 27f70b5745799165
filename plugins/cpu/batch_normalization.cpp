#include <algorithm>
#include <cmath>
#include <utility>

#include "plugins/common/clones.h"
#include "plugins/cpu/normalization.h"
#include "plugins/cpu/post_ops.h"
#include "plugins/cpu/recording.h"
#include "plugins/cpu/threads.h"
#include "plugins/sdk/layouts.h"
#include "plugins/sdk/operands.h"

namespace plumb::cpu {
namespace {

using enum dnnl::normalization_flags;
using enum ElementType;

Descriptor describe_batch(const Layout& x, float epsilon, Flags flags) {
  const bool trains = (flags & use_global_stats) == none;
  return dnnl::batch_normalization_forward::primitive_desc(engine(), mode_for(trains), described(x),
                                                           described(x), epsilon,
                                                           flags | use_scale | use_shift);
}

Primitive& batch_primitive(const Call& call, const Layout& x, Flags flags) {
  return prepared(
      &call, [](const auto&... parts) { return describe_batch(parts...); }, x,
      call.node.real("epsilon"), flags);
}

bool has_batch_form(const Call& call) {
  const Shape& shape = call.input(0).shape;
  return shape.size() >= 2 && shape.size() <= 5 && call.node.version() >= 7 &&
         has_parameters(call, {shape[1]});
}

bool train_batch(Call& call) {
  if (!has_batch_form(call)) return false;
  const Value& input = call.input(0);
  const Layout layout = layout_like(input, f32, input.shape);
  const std::array parameters{widened(call, 1), widened(call, 2), temporary(f32, {input.shape[1]}),
                              temporary(f32, {input.shape[1]})};
  if (!normalize(call, batch_primitive(call, layout, none), arranged(call, input, layout),
                 parameters))
    return false;
  sdk::emit_batch_moments(call, parameters[2], parameters[3]);
  return true;
}

// y = max((x - mean) * factor + shift, lowest), for pixels whose channels are `pitch` apart in x.
CLONED void normalize_pixels(std::int64_t pixels, std::int64_t channels, std::int64_t pitch,
                             const float* x, const std::array<const float*, 3>& lists, float lowest,
                             float* y) {
  const float* mean = lists[0];
  const float* factor = lists[1];
  const float* shift = lists[2];
  for (; pixels > 0; --pixels, x += pitch, y += channels) {
#pragma omp simd
    for (std::int64_t i = 0; i < channels; ++i) {
      const float number = (x[i] - mean[i]) * factor[i] + shift[i];
      y[i] = number < lowest ? lowest : number;
    }
  }
}

// A concatenation may leave room after each pixel's channels, which oneDNN does not take.
bool has_spaced_pixels(const View& x) {
  if (x.value.type != f32 || x.shape.size() < 3 || x.shape.back() == 1 ||
      x.strides.back() <= x.shape[1])
    return false;
  Shape roomy = x.shape;
  roomy[1] = x.strides.back();
  return sdk::has_strides(x, channels_last(f32, roomy).strides);
}

View normalize_spaced(const Call& call, const View& x, const std::array<Value, 4>& parameters,
                      bool rectifies) {
  const auto& [scale, shift, mean, variance] = parameters;
  const Value factor = compute(call, scale / sqrt(variance + call.node.real("epsilon")));
  call.name_kernel("spaced_normalization");
  View y = temporary(channels_last(f32, x.shape));
  const std::int64_t channels = x.shape[1];
  const std::int64_t pitch = x.strides.back();
  const auto kernel = [=](const Address& from, const std::vector<Value>& given, const Value& to) {
    const std::array<const float*, 3> lists{data<float>(given[0]), data<float>(given[1]),
                                            data<float>(given[2])};
    const auto* in = from.get<float>();
    auto* out = data<float>(to);
    share_out(to.size() / channels, to.size(), [&](std::int64_t first, std::int64_t end) {
      normalize_pixels(end - first, channels, pitch, in + first * pitch, lists,
                       rectifies ? 0 : -HUGE_VALF, out + first * channels);
    });
  };
  launch(kernel, address_of(x), std::vector{mean, factor, shift}, y.value);
  return y;
}

View normalize_dense(const Call& call, const Layout& layout, const std::array<Value, 4>& parameters,
                     bool rectifies) {
  Primitive& primitive =
      batch_primitive(call, layout, use_global_stats | (rectifies ? fuse_norm_relu : none));
  const View x = arranged(call, call.input(0), layout);
  View y = temporary(layout);
  Arguments arguments = arguments_of(x, parameters);
  arguments.emplace_back(DNNL_ARG_DST, address_of(y));
  call.name_kernel(primitive.name());
  primitive.run(arguments);
  return y;
}

// The scale and the shift take in those of the nodes that follow, and the primitive their Relu.
bool infer_batch(Call& call) {
  if (!has_batch_form(call)) return false;
  const Value& input = call.input(0);
  const Layout layout = layout_like(input, f32, input.shape);
  const View stored = sdk::in_memory(input);
  const bool spaced = has_spaced_pixels(stored);
  // A formula is three times as fast as its loop for row-major planes.
  if (layout.strides[1] != 1 && !spaced) return false;
  sdk::Epilogue rest = absorb_followers(call, input.type, input.shape, 1);
  std::array parameters{widened(call, 1), widened(call, 2), widened(call, 3), widened(call, 4)};
  const Value factors = std::exchange(rest.scale, {});
  const Value terms = std::exchange(rest.shift, {});
  if (factors.buffer || terms.buffer) {
    parameters[0] = scaled_and_shifted(parameters[0], factors, {});
    parameters[1] = scaled_and_shifted(parameters[1], factors, terms);
  }
  const bool rectifies = !rest.residual.buffer && rest.lowest == 0 && std::isinf(rest.highest);
  const View y = spaced ? normalize_spaced(call, stored, parameters, rectifies)
                        : normalize_dense(call, layout, parameters, rectifies);
  if (rectifies || rest.is_empty()) {
    deliver(call, input.type, y);
  } else {
    emit(call, 0, input.type, rest.applied_to(call, y));
  }
  return true;
}

}  // namespace

void batch_normalization(Call& call) {
  if (!sdk::may_be_absorbed(call.node)) return either<train_batch>(call);
  // With followers to absorb, it gains nothing by waiting for their formula.
  const bool suits =
      std::ranges::all_of(call.inputs, [](const Value* x) { return suits_primitive(*x); });
  if (!suits || (call.may_defer && call.followers.empty()) || !infer_batch(call))
    sdk::run_shared(call);
}

}  // namespace plumb::cpu
