#include "plugins/cpu/layers.h"

#include <algorithm>
#include <array>

#include "plugins/sdk/layouts.h"
#include "plugins/sdk/operands.h"

namespace plumb::cpu {
namespace {

using enum dnnl::algorithm;
using enum ElementType;

// The axes of a Reduce operator or a global pool, and the shape that it leaves.
struct Reduced {
  explicit Reduced(const Call& call) {
    const Node& node = call.node;
    const Shape& from = call.input(0).shape;
    axes = node.op.starts_with("Global") ? sdk::axes_between(2, from.size())
                                         : sdk::axes_in(from.size(), sdk::list_of(call, "axes", 1));
    if (axes.empty() && node.op.starts_with("Reduce") &&
        node.integer_or("noop_with_empty_axes", 0) == 0)
      axes = sdk::axes_between(0, from.size());
    for (std::size_t axis = 0; axis < from.size(); ++axis) {
      if (!has(axis) || node.integer_or("keepdims", 1) != 0)
        shape.push_back(has(axis) ? 1 : from[axis]);
    }
  }

  [[nodiscard]] bool has(std::size_t axis) const { return std::ranges::contains(axes, axis); }

  Integers axes;
  Shape shape;
};

// Only trailing axes have more than a scalar loop.
template <dnnl::algorithm algorithm>
bool reduction(Call& call) {
  const Reduced reduced(call);
  const Shape& from = call.input(0).shape;
  std::int64_t length = 1;
  for (std::size_t axis = 0; axis < from.size(); ++axis) {
    if (!reduced.has(axis) && length > 1 && from[axis] > 1) return false;
    if (reduced.has(axis)) length *= from[axis];
  }
  if (length == 1 || (length < shortest_vector_row && call.input(0).size() / length >= length))
    return false;
  const Value x = widened(call, 0);
  // Its extremes drop a NaN, and start from a finite number.
  if ((algorithm == reduction_max || algorithm == reduction_min) && !is_finite(x)) return false;
  const auto describe = [](std::int64_t rows, std::int64_t columns) {
    return optimized(dnnl::reduction::primitive_desc(
        engine(), algorithm, described({f32, {rows, columns}}), described({f32, {rows, 1}}), 0, 0));
  };
  return run(call, prepared(&call, describe, x.size() / length, length), {f32, reduced.shape},
             {{DNNL_ARG_SRC, x}});
}

// Integers and booleans keep their width, where the shared form would take them to 64 bits.
template <sdk::Operation operation>
void extreme(Call& call) {
  const ElementType type = call.type(0);
  if (is_real(type) || call.input(0).size() == 0)
    return either<reduction<operation == sdk::op_maximum ? reduction_max : reduction_min>, 1>(call);
  const Reduced reduced(call);
  const Shape& from = call.input(0).shape;
  Value x = sdk::compute(call, type, call.operand(0));
  if (type == boolean) x.type = u8;
  std::int64_t length = 1;
  for (std::size_t axis = 0; axis < from.size(); ++axis) {
    if (reduced.has(axis)) length *= from[axis];
    // Adjacent axes are taken together.
    if (length == 1 || reduced.has(axis + 1)) continue;
    const std::int64_t inner = sdk::size_between(from, axis + 1);
    const Value y = temporary(x.type, {x.size() / length});
    call.backend.accumulate(call, {operation, false, y.size() / inner, length, inner, x, y});
    x = y;
    length = 1;
  }
  x.type = type;
  sdk::emit(call, x.reshaped(reduced.shape));
}

bool global_average(Call& call) {
  const Value& input = call.input(0);
  if (!has_channels_last(input) || input.rank() > 5) return reduction<reduction_mean>(call);
  Shape shape = input.shape;
  std::fill(shape.begin() + 2, shape.end(), 1);
  const auto describe = [](const Layout& x, const Layout& y) {
    const Shape window(x.shape.begin() + 2, x.shape.end());
    const Shape zeros(window.size());
    return optimized(dnnl::pooling_forward::primitive_desc(
        engine(), inference, pooling_avg_exclude_padding, described(x), described(y), window,
        window, zeros, zeros, zeros, {}, or_empty));
  };
  const View x = arranged(call, input, channels_last(f32, input.shape));
  const Layout y = channels_last(f32, shape);
  return run(call, prepared(&call, describe, Layout(x), y), y, {{DNNL_ARG_SRC, address_of(x)}});
}

}  // namespace

bool suits_primitive(const Value& x) {
  return (x.type == f32 || x.type == f16 || x.type == bf16) && x.size() > 0 &&
         x.rank() <= DNNL_MAX_NDIMS && dynamic_cast<const HostBuffer*>(x.buffer.get()) != nullptr;
}

Value widened(const Call& call, std::size_t index) { return as_type(call.input(index), f32); }

bool run(Call& call, Primitive& primitive, const Layout& result, Arguments arguments,
         std::optional<ElementType> output_type) {
  if (!primitive) return false;
  call.name_kernel(primitive.name());
  const ElementType type = output_type.value_or(call.type(0));
  const bool direct = type == result.type && result.strides == sdk::row_major_strides(result.shape);
  const View y = direct ? View(call.output(0, type, result.shape)) : temporary(result);
  arguments.emplace_back(DNNL_ARG_DST, address_of(y));
  primitive.run(arguments);
  if (!direct) deliver(call, type, y);
  return true;
}

std::span<const sdk::Operator> layer_operators() {
  using sdk::Operator;
  static constexpr std::array table{
      Operator{"Concat", either<concat>},
      Operator{"GRU", recurrent},
      Operator{"GlobalAveragePool", either<global_average>},
      Operator{"GlobalMaxPool", either<reduction<reduction_max>>},
      Operator{"GridSample", either<sample_grid>},
      Operator{"LSTM", recurrent},
      Operator{"MaxRoiPool", either<pool_regions>},
      Operator{"RNN", recurrent},
      Operator{"ReduceMax", extreme<sdk::op_maximum>},
      Operator{"ReduceMean", either<reduction<reduction_mean>, 1>},
      Operator{"ReduceMin", extreme<sdk::op_minimum>},
      Operator{"ReduceProd", either<reduction<reduction_mul>, 1>},
      Operator{"ReduceSum", either<reduction<reduction_sum>, 1>},
      Operator{"Resize", either<resample, 1>},
      Operator{"RoiAlign", either<align_regions, 2>},
      Operator{"Upsample", either<resample, 1>, 7},
  };
  return table;
}

}  // namespace plumb::cpu
