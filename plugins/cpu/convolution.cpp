#include <algorithm>

#include "plugins/cpu/post_ops.h"
#include "plugins/cpu/threads.h"
#include "plugins/cpu/unfolded_convolution.h"
#include "plugins/sdk/layouts.h"

namespace plumb::cpu {
namespace {

using enum ElementType;
using sdk::Convolution;
using sdk::WindowAxis;
using Residual = PostOps::Residual;

// A primitive for one pair of shapes. It is empty where oneDNN has none worth using.
struct Plan {
  Shape x_shape;
  Shape w_shape;
  std::size_t absorbed;
  PostOps wanted;
  bool folds = false;  // Whether the epilogue's scale and shift are in the weights and the bias.

  ElementType type = f32;  // That the primitive works in.
  bool finishes = false;   // Whether it applies the epilogue.
  Primitive primitive;
  std::string name = "unfolded_convolution";
  dnnl::memory::desc weights_layout;
  Value constant_weights;
  Value folded_bias;
};

// oneDNN orders weights as [groups, outputs, inputs, kernel...] in both directions.
View weights_of(const Convolution& conv, const Value& w) {
  Shape shape = conv.window.list(&WindowAxis::kernel);
  shape.insert(shape.begin(), {conv.groups, conv.group_outputs, conv.group_inputs});
  View view = w.reshaped(shape);
  if (conv.transposed) {
    view.strides[1] = conv.taps();
    view.strides[2] = conv.taps() * conv.group_outputs;
  }
  return conv.groups == 1 ? view.at(0, 0) : view;
}

Descriptor describe(const Convolution& conv, ElementType type, bool has_bias,
                    const PostOps& post_ops) {
  const Layout y = channels_last(type, conv.output_shape);
  const auto bias = has_bias ? described({f32, {conv.outputs()}}) : dnnl::memory::desc();
  Shape gaps = conv.window.list(&WindowAxis::dilation);
  for (std::int64_t& gap : gaps) --gap;  // oneDNN counts dilation from 0.
  const auto create = [&]<class Kind>(dnnl::algorithm algorithm) {
    return optimized(typename Kind::primitive_desc(
        engine(), inference, algorithm, described(channels_last(type, conv.x.shape)),
        any_layout(type, weights_of(conv, conv.w).shape), bias, described(y),
        conv.window.list(&WindowAxis::stride), gaps, conv.window.list(&WindowAxis::pad_begin),
        conv.window.list(&WindowAxis::pad_end), post_ops.attributes(y, 1), or_empty));
  };
  if (conv.transposed) {
    return create.operator()<dnnl::deconvolution_forward>(dnnl::algorithm::deconvolution_direct);
  }
  return create.operator()<dnnl::convolution_forward>(dnnl::algorithm::convolution_direct);
}

// Unless it is depthwise, oneDNN's deconvolution calls a kernel for each row, whose vectors hold
// output channels. With few of those or short rows, unfolding is faster, if its products fit.
bool is_too_thin(const Convolution& conv) {
  constexpr std::int64_t most_products = 1 << 22;
  const std::int64_t outputs = conv.group_outputs;
  if (conv.groups > 1 && conv.group_inputs == 1 && outputs == 1) return false;
  return (outputs < (conv.groups == 1 ? 8 : 4) || outputs * conv.window.axes.back().input < 64) &&
         conv.window.product(&WindowAxis::input) <= most_products / outputs / conv.taps();
}

bool suits_primitive(const Convolution& conv) {
  return conv.offset == nullptr && conv.x.size() > 0 && !(conv.transposed && is_too_thin(conv));
}

// oneDNN 3.13's 16-bit kernels for AVX-512 and AMX go wrong on these. Its f32 ones do not.
bool trips_16_bit_kernels(const Convolution& conv) {
  return std::ranges::any_of(conv.window.own_axes(), [&](const WindowAxis& axis) {
    // They read outside an input so short that only one tap at a time meets it.
    const bool one_tap = axis.kernel > 1 && axis.input <= axis.dilation;
    // They lose the bias of outputs that no input reaches.
    return one_tap || (conv.transposed && conv.bias != nullptr && axis.stride > 1);
  });
}

// Only f32 weights take a factor with no rounding that matters.
bool may_fold(const Convolution& conv, const sdk::Epilogue& epilogue) {
  return conv.x.type == f32 && (conv.bias == nullptr || conv.bias->constant) &&
         (epilogue.scale.buffer ? conv.w.constant && is_finite(epilogue.scale)
                                : epilogue.shift.buffer != nullptr);
}

void prepare(Plan& plan, const Call& call, const Convolution& conv, const sdk::Epilogue& epilogue) {
  const std::int64_t outputs = element_count(conv.output_shape);
  const ThreadsFor threads(work_of_products(
      static_cast<double>(outputs) * static_cast<double>(conv.taps() * conv.group_inputs),
      conv.x.size() + conv.w.size() + outputs));
  // Processors without 16-bit arithmetic compute in f32.
  for (const ElementType type : {conv.x.type, f32}) {
    if (type != f32 && trips_16_bit_kernels(conv)) continue;
    Descriptor descriptor;
    if (plan.wanted.is_possible())
      descriptor = describe(conv, type, plan.folds || conv.bias != nullptr, plan.wanted);
    plan.finishes = static_cast<bool>(descriptor);
    if (!plan.finishes && !epilogue.is_empty())
      descriptor = describe(conv, type, conv.bias != nullptr, {});
    if (!descriptor) continue;
    plan.type = type;
    plan.primitive = Primitive(descriptor);
    plan.name = descriptor.impl_info_str();
    if (plan.finishes && plan.wanted.residual == Residual::in_place) plan.name += "+in_place";
    plan.weights_layout = descriptor.weights_desc(0);
    const bool folded = plan.finishes && plan.folds;
    if (folded)
      plan.folded_bias = scaled_and_shifted(conv.bias == nullptr ? Value{} : *conv.bias,
                                            epilogue.scale, epilogue.shift);
    if (!conv.w.constant) return;
    plan.constant_weights =
        packed(call, weights_of(conv, as_type(conv.w, type)), true, plan.weights_layout,
               folded ? epilogue.scale : Value{}, conv.groups == 1 ? 0b1 : 0b11);
    return;
  }
}

// Whether the result can take the memory of the residual, which spares the cache a third tensor.
bool may_add_in_place(const sdk::Epilogue& epilogue) {
  const Value& residual = epilogue.residual;
  if (!epilogue.residual_is_spare || residual.type != f32 || !has_channels_last(residual))
    return false;
  const sdk::Buffer& memory = *residual.buffer->view()->value.buffer;
  return static_cast<const HostBuffer&>(memory).is_scratch && !memory.reused;
}

Plan& plan_for(Call& call, const Convolution& conv, const sdk::Epilogue& epilogue) {
  PostOps wanted(epilogue);
  const bool folds = may_fold(conv, epilogue);
  if (folds) wanted.scales = wanted.shifts = false;
  if (!conv.transposed && !wanted.scales && !wanted.shifts && may_add_in_place(epilogue))
    wanted.residual = Residual::in_place;
  Plan* known = std::any_cast<Plan>(&call.state);
  if (known != nullptr && known->x_shape == conv.x.shape && known->w_shape == conv.w.shape &&
      known->wanted == wanted && known->folds == folds && known->absorbed == call.absorbed) {
    return *known;
  }
  Plan plan{conv.x.shape, conv.w.shape, call.absorbed, wanted, folds};
  if (suits_primitive(conv)) prepare(plan, call, conv, epilogue);
  return call.state.emplace<Plan>(std::move(plan));
}

View run_primitive(const Call& call, Plan& plan, const Convolution& conv,
                   const sdk::Epilogue& epilogue) {
  const View x = arranged(call, conv.x, channels_last(plan.type, conv.x.shape));
  const Value w =
      plan.constant_weights.buffer
          ? plan.constant_weights
          : packed(call, weights_of(conv, as_type(conv.w, plan.type)), false, plan.weights_layout);
  const Value bias =
      plan.folded_bias.buffer || conv.bias == nullptr ? plan.folded_bias : as_type(*conv.bias, f32);
  const Layout layout = channels_last(plan.type, conv.output_shape);
  const PostOps post_ops = plan.finishes ? plan.wanted : PostOps();
  std::optional<View> residual;
  if (post_ops.residual != Residual::none) residual = arranged(call, epilogue.residual, layout);
  View y = residual && post_ops.residual == Residual::in_place ? *residual : temporary(layout);
  Arguments arguments{
      {DNNL_ARG_SRC, address_of(x)}, {DNNL_ARG_WEIGHTS, w}, {DNNL_ARG_DST, address_of(y)}};
  if (bias.buffer) arguments.emplace_back(DNNL_ARG_BIAS, bias);
  post_ops.add_operands(epilogue, residual.transform(address_of), arguments);
  plan.primitive.run(arguments);
  return y;
}

}  // namespace

void convolution(Call& call) {
  const Convolution conv(call);
  const sdk::Epilogue epilogue = absorb_followers(call, conv.x.type, conv.output_shape, 1);
  const auto output = [&] { return call.output(0, conv.output_type, conv.output_shape); };
  if (element_count(conv.output_shape) == 0) return void(output());
  if (!is_real(conv.x.type)) return integer_convolution(call, conv);

  Plan& plan = plan_for(call, conv, epilogue);
  call.name_kernel(plan.name);
  if (!plan.primitive && epilogue.is_empty()) return unfolded_convolution(conv, output());
  const View result = plan.primitive ? run_primitive(call, plan, conv, epilogue)
                                     : View(temporary(f32, conv.output_shape));
  if (!plan.primitive) unfolded_convolution(conv, result.value);
  if (plan.finishes || epilogue.is_empty()) return deliver(call, conv.output_type, result);
  emit(call, 0, conv.output_type, epilogue.applied_to(call, result));
}

}  // namespace plumb::cpu
