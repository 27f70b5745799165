// Pointwise nodes that stand alone, in whichever layout their input has.

#include <algorithm>
#include <array>

#include "plugins/cpu/layers.h"
#include "plugins/sdk/operands.h"

namespace plumb::cpu {
namespace {

using enum dnnl::algorithm;
using enum ElementType;

// A formula reads any other view where it lies, and a primitive would need a copy.
bool is_dense(const Value& x) {
  return x.buffer->view() == nullptr || x.constant || has_channels_last(x);
}

// Calls attempt(type) with the operands' own type, and then with f32, until one returns true.
template <class Attempt>
bool in_either_type(const Call& call, Attempt attempt) {
  return attempt(call.type(0)) || (call.type(0) != f32 && attempt(f32));
}

bool activate(Call& call, dnnl::algorithm algorithm, float alpha, float beta) {
  const auto describe = [](ElementType type, std::int64_t count, dnnl::algorithm kind, float a,
                           float b) {
    const auto x = described({type, {count}});
    return optimized(
        dnnl::eltwise_forward::primitive_desc(engine(), inference, kind, x, x, a, b, {}, or_empty));
  };
  const Value& input = call.input(0);
  return is_dense(input) && in_either_type(call, [&](ElementType type) {
           if (type == f16) return false;
           Primitive& primitive =
               prepared(&call, describe, type, input.size(), algorithm, alpha, beta);
           if (!primitive) return false;
           const View x = arranged(call, input, layout_like(input, type, input.shape));
           return run(call, primitive, Layout(x), {{DNNL_ARG_SRC, address_of(x)}});
         });
}

template <dnnl::algorithm algorithm>
bool activation(Call& call) {
  return activate(call, algorithm, call.node.real_or("alpha", 0), call.node.real_or("beta", 0));
}

bool hard_swish(Call& call) { return activate(call, eltwise_hardswish, 1.0F / 6, 0.5F); }

bool clip(Call& call) {
  if (call.node.version() < 11)
    return activate(call, eltwise_clip_v2, call.node.real("min"), call.node.real("max"));
  const auto limit = [&](std::size_t index, double absent) {
    return static_cast<float>(call.has_input(index) ? sdk::real_inputs(call, index).at(0) : absent);
  };
  const double largest = info(call.type(0)).format.max;
  return activate(call, eltwise_clip_v2, limit(1, -largest), limit(2, largest));
}

// The whole operand as [outer, channels, inner], of which the other has only the channels. Empty
// for any other kind of broadcast.
Shape around_channels(const Layout& whole, Shape part) {
  if (part == whole.shape) return {1, element_count(part), 1};
  if (sdk::broadcast(whole.shape, part) != whole.shape) return {};
  part.insert(part.begin(), whole.shape.size() - part.size(), 1);
  const std::int64_t channels = element_count(part);
  const auto first =
      std::ranges::find_if(part, [](std::int64_t x) { return x != 1; }) - part.begin();
  auto end = std::ssize(part);
  while (end > first && part[end - 1] == 1) --end;
  if (!std::equal(part.begin() + first, part.begin() + end, whole.shape.begin() + first)) return {};
  if (end - first > 1 && whole.strides != sdk::row_major_strides(whole.shape)) return {};
  const std::int64_t count = element_count(whole.shape);
  const std::int64_t inner = channels == 1 ? count : whole.strides[end - 1];
  return {count / channels / inner, channels, inner};
}

Descriptor describe_binary(dnnl::algorithm algorithm, ElementType type, const Shape& around) {
  const bool equal = around[0] == 1 && around[2] == 1;
  const Shape a = equal ? Shape{around[1]} : around[2] == 1 ? Shape{around[0], around[1]} : around;
  Shape b(a.size(), 1);
  b[equal ? 0 : 1] = around[1];
  return optimized(dnnl::binary::primitive_desc(engine(), algorithm, described({type, a}),
                                                described({type, b}), described({type, a}), {},
                                                or_empty));
}

// Only the second operand may broadcast.
template <dnnl::algorithm algorithm>
bool arithmetic(Call& call) {
  if (call.inputs.size() != 2 || call.node.has("axis")) return false;
  const bool commutes = algorithm != binary_sub && algorithm != binary_div;
  const std::size_t first = commutes && call.input(1).size() > call.input(0).size() ? 1 : 0;
  const Value& whole = call.input(first);
  const Value& part = call.input(1 - first);
  const bool equal = part.shape == whole.shape;
  if (!is_dense(whole) || !is_dense(part) ||
      (equal && has_channels_last(whole) != has_channels_last(part)))
    return false;
  return in_either_type(call, [&](ElementType type) {
    const Layout layout = layout_like(whole, type, whole.shape);
    const Shape around = around_channels(layout, part.shape);
    if (around.empty()) return false;
    Primitive& primitive = prepared(
        &call,
        [](ElementType element, const Shape& shape) {
          return describe_binary(algorithm, element, shape);
        },
        type, around);
    if (!primitive) return false;
    const View a = arranged(call, whole, layout);
    const View b = arranged(call, part, equal ? layout : Layout(type, part.shape));
    return run(call, primitive, layout,
               {{DNNL_ARG_SRC_0, address_of(a)}, {DNNL_ARG_SRC_1, address_of(b)}});
  });
}

bool sum(Call& call) {
  if (call.inputs.size() < 3) return arithmetic<binary_add>(call);
  const Shape& shape = call.input(0).shape;
  if (call.inputs.size() > most_operands ||
      !std::ranges::all_of(call.inputs, [&](const Value* x) { return x->shape == shape; }))
    return false;
  const Layout layout = layout_like(call.input(0), f32, shape);
  std::vector<View> terms;
  terms.reserve(call.inputs.size());
  Arguments arguments;
  for (const Value* x : call.inputs) {
    arguments.emplace_back(DNNL_ARG_MULTIPLE_SRC + arguments.size(),
                           address_of(terms.emplace_back(arranged(call, *x, layout))));
  }
  const auto describe = [](std::size_t count, std::int64_t size) {
    const std::vector layouts(count, described({f32, {size}}));
    return optimized(dnnl::sum::primitive_desc(engine(), layouts[0], std::vector(count, 1.0F),
                                               layouts, {}, or_empty));
  };
  return run(call, prepared(&call, describe, terms.size(), element_count(shape)), layout,
             std::move(arguments));
}

// To an integer it would round and saturate.
bool cast(Call& call) {
  const Value& x = call.input(0);
  const ElementType type =
      call.node.op == "Cast" ? type_from_onnx(call.node.integer("to")) : call.type(1);
  if ((type != f32 && type != f16 && type != bf16) || type == x.type) return false;
  const auto describe = [](ElementType from, ElementType to, std::int64_t count) {
    const dnnl::reorder::primitive_desc descriptor(engine(), described({from, {count}}), engine(),
                                                   described({to, {count}}), {}, or_empty);
    // Its "simple" conversions are scalar loops too.
    const bool vectorized =
        descriptor && std::string_view(descriptor.impl_info_str()).starts_with("jit");
    return vectorized ? Descriptor(descriptor) : Descriptor();
  };
  Primitive& primitive = prepared(&call, describe, x.type, type, x.size());
  if (!primitive || !is_dense(x)) return false;
  const View from = arranged(call, x, layout_like(x, x.type, x.shape));
  return run(call, primitive, {type, x.shape, from.strides}, {{DNNL_ARG_FROM, address_of(from)}},
             type);
}

// For slopes that run along adjacent axes, which become the primitive's channels.
bool parametric_relu(Call& call) {
  const Value& input = call.input(0);
  if (call.node.version() < 7) return false;
  const Layout layout = layout_like(input, f32, input.shape);
  const Shape around = around_channels(layout, call.input(1).shape);
  if (around.empty()) return false;
  const bool equal = call.input(1).shape == input.shape;
  const View slope =
      arranged(call, call.input(1), equal ? layout : Layout(f32, call.input(1).shape));
  // It also multiplies a positive x's slope by zero.
  if (!is_finite(slope)) return false;
  const auto describe = [](const Shape& shape) {
    const auto x = described({f32, shape});
    return optimized(dnnl::prelu_forward::primitive_desc(
        engine(), inference, x, described({f32, {1, shape[1], 1}}), x, {}, or_empty));
  };
  const View x = arranged(call, input, layout);
  return run(call, prepared(&call, describe, around), layout,
             {{DNNL_ARG_SRC, address_of(x)}, {DNNL_ARG_WEIGHTS, address_of(slope)}});
}

template <bool (*primitive)(Call&)>
constexpr sdk::Operator row(std::string_view op) {
  return {op, either<primitive>, 1, true};
}

}  // namespace

// Left out, because oneDNN 3.13 gets them wrong: its logarithm is good to only about 2e-6, which
// spoils Log and Softplus; its Exp of NaN is infinite; its Gelu of infinity is NaN.
std::span<const sdk::Operator> pointwise_operators() {
  static constexpr std::array table{
      row<activation<eltwise_abs>>("Abs"),
      row<activation<eltwise_elu>>("Elu"),
      row<activation<eltwise_hardsigmoid>>("HardSigmoid"),
      row<activation<eltwise_logistic>>("Sigmoid"),
      row<activation<eltwise_mish>>("Mish"),
      row<activation<eltwise_relu>>("LeakyRelu"),
      row<activation<eltwise_relu>>("Relu"),
      row<activation<eltwise_round>>("Round"),
      row<activation<eltwise_sqrt>>("Sqrt"),
      row<activation<eltwise_swish>>("Swish"),
      row<activation<eltwise_tanh>>("Tanh"),
      row<arithmetic<binary_add>>("Add"),
      row<sum>("Sum"),
      row<arithmetic<binary_div>>("Div"),
      row<arithmetic<binary_max>>("Max"),
      row<arithmetic<binary_min>>("Min"),
      row<arithmetic<binary_mul>>("Mul"),
      row<arithmetic<binary_sub>>("Sub"),
      sdk::Operator{"Cast", either<cast>, 6, true},
      sdk::Operator{"CastLike", either<cast, 1>, 1, true},
      sdk::Operator{"Clip", either<clip, 1>, 6, true},
      row<hard_swish>("HardSwish"),
      row<parametric_relu>("PRelu"),
  };
  return table;
}

}  // namespace plumb::cpu
