#include "plugins/cpu/integer_primitives.h"

#include "plugins/cpu/primitive.h"
#include "plugins/cpu/threads.h"
#include "plugins/sdk/primitives.h"

namespace plumb::cpu {
namespace {

using enum ElementType;
using sdk::WindowAxis;

Value packed_for(const Call& call, const Primitive& primitive, const View& view,
                 IntegerWeights& weights) {
  using Packing = std::pair<dnnl::memory::desc, Value>;
  const dnnl::memory::desc layout = primitive.descriptor().weights_desc(0);
  const auto* known = std::any_cast<Packing>(&weights.packing);
  if (known != nullptr && known->first == layout) return known->second;
  return weights.packing.emplace<Packing>(layout, packed(call, view, true, layout)).second;
}

Value multiplied(const Call& call, Primitive& primitive, const Address& x, const Value& weights,
                 const Shape& shape) {
  Value y = temporary(i32, shape);
  call.name_kernel(primitive.name());
  primitive.run({{DNNL_ARG_SRC, x}, {DNNL_ARG_WEIGHTS, weights}, {DNNL_ARG_DST, y}});
  return y;
}

std::int64_t work_of(const Value& x, const Value& weights, const Shape& result,
                     std::int64_t terms) {
  const std::int64_t outputs = element_count(result);
  return work_of_products(static_cast<double>(outputs) * static_cast<double>(terms) / 4,
                          (x.size() + weights.size()) / 4 + outputs);
}

}  // namespace

bool has_vnni() {
  const auto has = [](dnnl::cpu_isa wanted) {
    const auto bits = static_cast<unsigned>(wanted);
    return (static_cast<unsigned>(dnnl::get_effective_cpu_isa()) & bits) == bits;
  };
  return has(dnnl::cpu_isa::avx512_core_vnni) || has(dnnl::cpu_isa::avx2_vnni);
}

std::optional<Value> packed_product(const Call& call, const Value& a, IntegerWeights& b) {
  const auto describe = [](std::int64_t m, std::int64_t k, std::int64_t n) {
    return optimized(dnnl::matmul::primitive_desc(engine(), described({u8, {m, k}}),
                                                  any_layout(i8, {k, n}), described({i32, {m, n}}),
                                                  {}, or_empty));
  };
  const std::int64_t k = a.shape.back();
  Shape shape = a.shape;
  shape.back() = b.sums.size();
  const ThreadsFor threads(work_of(a, b.shifted, shape, k));
  Primitive& primitive = prepared(&call, describe, a.size() / k, k, shape.back());
  if (!primitive) return std::nullopt;
  return multiplied(call, primitive, a, packed_for(call, primitive, b.shifted, b), shape);
}

std::optional<Value> packed_convolution(const Call& call, const sdk::Convolution& conv,
                                        const Value& x, std::uint8_t padding, IntegerWeights& w) {
  const auto describe = [](const Shape& from, const Shape& weights, const Shape& to,
                           const Shape& strides, Shape gaps) {
    for (std::int64_t& gap : gaps) --gap;
    const Shape none(gaps.size());
    return optimized(dnnl::convolution_forward::primitive_desc(
        engine(), inference, dnnl::algorithm::convolution_direct,
        described(channels_last(u8, from)), any_layout(i8, weights),
        described(channels_last(i32, to)), strides, gaps, none, none, {}, or_empty));
  };
  const std::span<const WindowAxis> axes = conv.window.own_axes();
  Shape roomy = x.shape;
  for (std::size_t i = 0; i < axes.size(); ++i) roomy[2 + i] += axes[i].pad_begin + axes[i].pad_end;
  Shape shape = conv.window.list(&WindowAxis::kernel);
  shape.insert(shape.begin(), {conv.group_outputs, conv.group_inputs});
  if (conv.groups > 1) shape.insert(shape.begin(), conv.groups);
  // Dilated windows may be far apart in a padding that no memory would hold.
  if (element_count(roomy) > 4 * x.size() + 65536) return std::nullopt;
  const ThreadsFor threads(
      work_of(x, w.shifted, conv.output_shape, conv.group_inputs * conv.taps()));
  Primitive& primitive =
      prepared(&call, describe, roomy, shape, conv.output_shape,
               conv.window.list(&WindowAxis::stride), conv.window.list(&WindowAxis::dilation));
  if (!primitive) return std::nullopt;
  View inside = roomy == x.shape ? temporary(u8, roomy) : filled(u8, roomy, padding);
  inside.strides = channels_last(u8, roomy).strides;
  for (std::size_t i = 0; i < axes.size(); ++i)
    inside = inside.sliced(2 + i, axes[i].pad_begin, axes[i].input);
  sdk::assign(call, inside, x);
  return multiplied(call, primitive, inside.value,
                    packed_for(call, primitive, w.shifted.reshaped(shape), w), conv.output_shape);
}

}  // namespace plumb::cpu
