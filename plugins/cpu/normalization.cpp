#include "plugins/cpu/normalization.h"

#include <algorithm>
#include <array>

#include "plugins/sdk/operands.h"
#include "plugins/sdk/shapes.h"

namespace plumb::cpu {
namespace {

using enum dnnl::normalization_flags;
using enum ElementType;

bool softmax(Call& call) {
  const Value x = widened(call, 0);
  const sdk::AxisSplit split(call.node, x.shape);
  const auto describe = [](std::int64_t outer, std::int64_t length, std::int64_t inner) {
    const auto lines = described({f32, {outer, length, inner}});
    return optimized(dnnl::softmax_forward::primitive_desc(
        engine(), inference, dnnl::algorithm::softmax_accurate, lines, lines, 1));
  };
  return run(call, prepared(&call, describe, split.outer, split.length, split.inner),
             {f32, x.shape}, {{DNNL_ARG_SRC, x}});
}

template <Flags kind>
bool layer_normalization(Call& call) {
  const Node& node = call.node;
  const Shape& shape = call.input(0).shape;
  const std::size_t axis = sdk::axis_in(shape.size(), node.integer("axis"));
  const Shape row(shape.begin() + axis, shape.end());
  if (call.type(0) != call.type(1)) return false;
  std::array<Value, 4> parameters;
  for (std::size_t i = 1; call.has_input(i); ++i) {
    const Value& given = call.input(i);
    // One that varies from row to row is left to formulas.
    if (given.shape == row) {
      parameters.at(i - 1) = widened(call, i);
    } else if (const Shape both = sdk::broadcast(given.shape, row);
               both.size() <= shape.size() && element_count(both) == element_count(row) &&
               sdk::broadcast(given.shape, shape) == shape) {
      parameters.at(i - 1) = compute(call, f32, sdk::Expression(given).expanded(row));
    } else {
      return false;
    }
  }
  const bool keeps_moments = node.has_output(1) || node.has_output(2);
  if (keeps_moments) {
    Shape moments = shape;
    std::fill(moments.begin() + axis, moments.end(), 1);
    parameters[2] = temporary(f32, moments);
    parameters[3] = temporary(f32, moments);
  }
  const auto describe = [](std::int64_t rows, std::int64_t length, float epsilon, Flags flags,
                           bool training) {
    const auto x = described({f32, {rows, length}});
    return optimized(dnnl::layer_normalization_forward::primitive_desc(engine(), mode_for(training),
                                                                       x, x, epsilon, flags));
  };
  Primitive& primitive = prepared(
      &call, describe, sdk::size_between(shape, 0, axis), element_count(row), node.real("epsilon"),
      kind | use_scale | (call.has_input(2) ? use_shift : none), keeps_moments);
  if (!normalize(call, primitive, widened(call, 0), parameters)) return false;
  if (!keeps_moments) return true;
  const ElementType stash = sdk::type_or(node, "stash_type", f32);
  emit(call, 1, stash, parameters[2]);
  emit(call, 2, stash, 1 / sqrt(parameters[3] + node.real("epsilon")));
  return true;
}

// InstanceNormalization has one group for each channel.
bool group_normalization(Call& call) {
  const Shape& shape = call.input(0).shape;
  // Formulas are faster than its loops over large planes.
  if (shape.size() < 2 || sdk::size_between(shape, 2) >= 1024) return false;
  const std::int64_t groups = call.node.integer_or("num_groups", shape[1]);
  const bool by_channel = has_parameters(call, {shape[1]});
  if (groups < 1 || shape[1] % groups != 0 || (!by_channel && !has_parameters(call, {groups})))
    return false;
  const auto parameter = [&](std::size_t i) {
    return by_channel ? widened(call, i)
                      : compute(call, f32, View(call.input(i)).repeated(1, shape[1] / groups));
  };
  const auto describe = [](const Shape& planes, std::int64_t count, float epsilon) {
    const auto x = described({f32, planes});
    return optimized(dnnl::group_normalization_forward::primitive_desc(
        engine(), inference, x, x, count, epsilon, use_scale | use_shift, {}, or_empty));
  };
  const std::array<Value, 4> parameters{parameter(1), parameter(2)};
  return normalize(call,
                   prepared(&call, describe, Shape{shape[0], shape[1], sdk::size_between(shape, 2)},
                            groups, call.node.real("epsilon")),
                   widened(call, 0), parameters);
}

// Its windows are centred, as ONNX's are only when their size is odd.
bool response_normalization(Call& call) {
  const Node& node = call.node;
  const Value& input = call.input(0);
  if (input.rank() != 4 || node.integer("size") % 2 != 1) return false;
  const auto describe = [](const Layout& x, std::int64_t size, float alpha, float beta,
                           float bias) {
    return optimized(
        dnnl::lrn_forward::primitive_desc(engine(), inference, dnnl::algorithm::lrn_across_channels,
                                          described(x), described(x), size, alpha, beta, bias));
  };
  const View x = arranged(call, input, layout_like(input, f32, input.shape));
  return normalize(call,
                   prepared(&call, describe, Layout(x), node.integer("size"), node.real("alpha"),
                            node.real("beta"), node.real("bias")),
                   x, {});
}

}  // namespace

bool has_parameters(const Call& call, const Shape& shape) {
  return std::ranges::all_of(std::span(call.inputs).subspan(1),
                             [&](const Value* x) { return x->shape == shape; });
}

Arguments arguments_of(const View& x, const std::array<Value, 4>& parameters) {
  constexpr std::array roles{DNNL_ARG_SCALE, DNNL_ARG_SHIFT, DNNL_ARG_MEAN, DNNL_ARG_VARIANCE};
  Arguments arguments{{DNNL_ARG_SRC, address_of(x)}};
  for (std::size_t i = 0; i < roles.size(); ++i) {
    if (parameters.at(i).buffer) arguments.emplace_back(roles.at(i), parameters.at(i));
  }
  return arguments;
}

bool normalize(Call& call, Primitive& primitive, const View& x,
               const std::array<Value, 4>& parameters) {
  return run(call, primitive, Layout(x), arguments_of(x, parameters));
}

// LogSoftmax is left out: oneDNN 3.13's logarithm is good to only about 2e-6.
std::span<const sdk::Operator> normalization_operators() {
  using sdk::Operator;
  static constexpr std::array table{
      Operator{"BatchNormalization", batch_normalization, 6, true},
      Operator{"GroupNormalization", either<group_normalization>},
      Operator{"InstanceNormalization", either<group_normalization>},
      Operator{"LRN", either<response_normalization>},
      Operator{"LayerNormalization", either<layer_normalization<none>>},
      Operator{"RMSNormalization", either<layer_normalization<rms_norm>>},
      Operator{"Softmax", either<softmax>},
  };
  return table;
}

}  // namespace plumb::cpu
