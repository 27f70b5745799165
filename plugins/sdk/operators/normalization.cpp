#include "plugins/sdk/operators/tables.h"
#include "plugins/sdk/shapes.h"

namespace plumb::sdk {
namespace {

using enum ElementType;

Value mean_of(const Call& call, const Expression& x, const Integers& axes) {
  std::int64_t count = 1;
  for (const std::int64_t axis : axes) count *= x.shape().at(axis);
  return compute(call, reduce(call, op_add, x, axes) / count);
}

// In two passes: the mean of squares less the squared mean would cancel.
struct Moments {
  Moments(const Call& call, const Value& x, const Integers& axes)
      : mean(mean_of(call, x, axes)), variance(mean_of(call, square(x - mean), axes)) {}

  [[nodiscard]] Expression inverse_deviation(const Node& node) const {
    return 1 / sqrt(variance + node.real("epsilon"));
  }

  Value mean;
  Value variance;
};

void batch_normalization(Call& call) {
  const Node& node = call.node;
  const Expression x = call.operand(0);
  const std::size_t rank = x.shape().size();
  const auto per_channel = [&](std::size_t index) -> Expression {
    return rank < 2 ? call.input(index) : call.input(index).along(1, rank);
  };
  const auto emit_normalized = [&](const Expression& mean, const Expression& variance) {
    emit(call,
         (x - mean) * (per_channel(1) / sqrt(variance + node.real("epsilon"))) + per_channel(2));
  };
  if (node.integer_or("training_mode", node.outputs.size() > 1 ? 1 : 0) == 0) {
    return emit_normalized(per_channel(3), per_channel(4));
  }
  Integers axes = axes_between(2, rank);
  axes.push_back(0);
  const Moments batch(call, call.input(0), axes);
  emit_normalized(batch.mean, batch.variance);
  emit_batch_moments(call, batch.mean.reshaped({-1}), batch.variance.reshaped({-1}));
}

// InstanceNormalization has one group for each channel.
void group_normalization(Call& call) {
  const Value& input = call.input(0);
  expect_rank(input, 2);
  const Value& y = call.output(0, input.type, input.shape);
  if (y.size() == 0) return;
  const std::int64_t groups = call.node.integer_or("num_groups", input.shape[1]);
  expect_positive("num_groups", groups);
  const Value x = input.reshaped(
      {input.shape[0], groups, input.shape[1] / groups, size_between(input.shape, 2)});
  const Moments moments(call, x, {2, 3});
  const auto parameter = [&](std::size_t index) {
    return call.input(index).reshaped({groups, -1, 1});
  };
  assign(call, y.reshaped(x.shape),
         (x - moments.mean) * moments.inverse_deviation(call.node) * parameter(1) + parameter(2));
}

Integers trailing_axes(const Call& call) {
  const std::size_t rank = call.input(0).rank();
  return axes_between(axis_in(rank, call.node.integer("axis")), rank);
}

void layer_normalization(Call& call) {
  const Value& x = call.input(0);
  const Moments moments(call, x, trailing_axes(call));
  const Expression inverse = moments.inverse_deviation(call.node);
  const Expression scaled = (x - moments.mean) * inverse * call.input(1);
  emit(call, call.has_input(2) ? scaled + call.input(2) : scaled);
  const ElementType stash = type_or(call.node, "stash_type", f32);
  emit(call, 1, stash, moments.mean);
  emit(call, 2, stash, inverse);
}

void rms_normalization(Call& call) {
  const Value& x = call.input(0);
  const Expression root =
      sqrt(mean_of(call, square(x), trailing_axes(call)) + call.node.real("epsilon"));
  emit(call, 0, call.type(1), x / root * call.input(1));
}

void mean_variance_normalization(Call& call) {
  const Value& x = call.input(0);
  const Moments moments(call, x, axes_in(x.rank(), call.node.integers("axes")));
  emit(call, (x - moments.mean) / (sqrt(moments.variance) + 1e-9));
}

void lp_normalization(Call& call) {
  const Value& x = call.input(0);
  const Integers axes = axes_in(x.rank(), {call.node.integer("axis")});
  const Expression norm = call.node.integer("p") == 1 ? reduce(call, op_add, abs(x), axes)
                                                      : sqrt(reduce(call, op_add, square(x), axes));
  emit(call, where(norm == 0, 0, x / norm));
}

void local_response_normalization(Call& call) {
  const Node& node = call.node;
  const Value& x = call.input(0);
  expect_rank(x, 2);
  const std::int64_t size = node.integer("size");
  expect_positive("size", size);
  const std::int64_t channels = x.shape[1];
  const Expression channel = coordinate(x.shape, 1);
  const Expression here = position(x);
  Expression sum = 0;
  for (std::int64_t step = -std::min((size - 1) / 2, channels);
       step <= std::min(size / 2, channels); ++step) {
    sum = sum + where(within(channel + step, channels),
                      square(fetch(x, here + step * size_between(x.shape, 2))), 0);
  }
  const double weight = node.real("alpha") / static_cast<double>(size);
  emit(call, x / pow(node.real("bias") + weight * sum, node.real("beta")));
}

// The formula sees [outer, length, inner].
template <Expression (*formula)(const Call&, const Value&)>
void along_lines(Call& call) {
  const Value& x = call.input(0);
  const AxisSplit split(call.node, x.shape);
  const Shape lines{split.outer, split.length, split.inner};
  assign(call, call.output(0, x.type, x.shape).reshaped(lines), formula(call, x.reshaped(lines)));
}

Expression softmax(const Call& call, const Value& x) {
  const Value powers = compute(call, exp(x - reduce(call, op_maximum, x, {1})));
  return powers / reduce(call, op_add, powers, {1});
}

Expression log_softmax(const Call& call, const Value& x) {
  const Expression shifted = x - reduce(call, op_maximum, x, {1});
  return shifted - log(reduce(call, op_add, exp(shifted), {1}));
}

void hardmax(Call& call) {
  const Value& x = call.input(0);
  const AxisSplit split(call.node, x.shape);
  const Value& y = call.output(0, x.type, x.shape);
  if (y.size() == 0) return;
  const Value lines = x.reshaped({split.outer, split.length, split.inner});
  const Value best = invoke(call, "ArgMax", {lines}, {{"axis", std::int64_t{1}}})[0];
  assign(call, y, 0);
  scatter(call, y, position(View(lines).sliced(1, 0, 1)) + best * split.inner, 1);
}

constexpr std::array table{
    Operator{"BatchNormalization", batch_normalization, 6, true},
    Operator{"GroupNormalization", group_normalization},
    Operator{"Hardmax", hardmax},
    Operator{"InstanceNormalization", group_normalization},
    Operator{"LRN", local_response_normalization},
    Operator{"LayerNormalization", layer_normalization},
    Operator{"LogSoftmax", along_lines<log_softmax>},
    Operator{"LpNormalization", lp_normalization},
    Operator{"MeanVarianceNormalization", mean_variance_normalization},
    Operator{"RMSNormalization", rms_normalization},
    Operator{"Softmax", along_lines<softmax>},
};

}  // namespace

Operators normalization_operators() { return table; }

}  // namespace plumb::sdk
