#include <array>

#include "reference/broadcast.h"
#include "reference/standardize.h"

namespace plumb::reference {
namespace {

constexpr Reading saves_inverse_deviation{
    "before opset 14, saved_var may hold 1 / sqrt(variance + epsilon)", true};
constexpr Reading saves_like_cudnn{
    "before opset 14, saved_var may hold 1 / sqrt(variance + epsilon), and the running variance "
    "be that of a sample",
    true};

// Those of the first stage over some axes, which they keep with the extent 1.
struct Statistics {
  Precision precision;
  Value mean;
  Value variance;
  Value inverse;

  Statistics(const Call& call, const Rows& rows, double epsilon, const Precision& stage)
      : precision(stage),
        mean(bounded_zeros(rows.value().type, rows.reduced_shape())),
        variance(mean),
        inverse(mean) {
    const Summation summation(call, summed_as(mean.type, precision), rows.length());
    for (std::int64_t r = 0; r < rows.count(); ++r) {
      const auto moments = Moments::of(rows[r], summation, precision);
      store(mean, r, moments.mean);
      store(variance, r, moments.variance);
      store(inverse, r, inverse_deviation(precision, moments.variance, epsilon));
    }
  }

  Statistics(const Call& call, const Rows& rows)
      : Statistics(call, rows, call.node.real("epsilon"),
                   stage_precision(call, rows.value().type)) {}

  [[nodiscard]] Value apply(const Call& call, const Value& x,
                            const std::optional<Affine>& affine) const {
    return standardized(call, precision, x, &mean, inverse, affine);
  }
};

const Value& parameter(const Call& call, std::size_t index, const Shape& shape) {
  const Value& value = call.input(index);
  if (value.shape != shape) {
    fail("input {} has the shape {}, not {}", index, to_string(value.shape), to_string(shape));
  }
  return value;
}

// With its first axis laid against the channels of x.
Value by_channel(Value value, const Value& x) {
  value.shape.resize(std::max(x.shape.size(), 2UZ) - 1, 1);
  return value;
}

std::int64_t channels_of(const Value& x) {
  if (x.shape.size() < 2) fail("the shape {} has no channel axis", to_string(x.shape));
  return x.shape[1];
}

std::int64_t elements_from(const Shape& shape, std::size_t axis) {
  return element_count(std::span(shape).subspan(std::min(axis, shape.size())));
}

Value retyped(Value value, ElementType type, Shape shape) {
  value.type = type;
  value.shape = std::move(shape);
  return value;
}

// old * momentum + current * (1 - momentum)
Value running(const Call& call, const Value& old, const Value& current, double correction = 1) {
  const Precision precision(call.profile(), narrower(old.type, current.type));
  const double momentum = call.node.real("momentum");
  // The attribute is an f32, and so may its complement be.
  const Estimate rest{(1 - momentum) * correction, 0x1p-23 * std::abs(1 - momentum) * correction};
  Value y = bounded_zeros(old.type, old.shape);
  for (std::size_t i = 0; i < y.size(); ++i) {
    store(y, i,
          precision.add(precision.multiply(estimate_at(old, i), {momentum}),
                        precision.multiply(estimate_at(current, i), rest)));
  }
  return y;
}

bool is_training(const Node& node) {
  if (node.version() >= 14) return node.integer("training_mode") != 0;
  if (node.version() < 7) return node.integer("is_test") == 0;
  return node.outputs.size() > 1;
}

Outputs batch_normalization(const Call& call) {
  const Value& x = call.streamed(0);
  if (x.shape.empty()) fail("X cannot be a scalar");
  // Without `spatial`, every position has statistics of its own.
  const std::size_t inner = call.node.integer_or("spatial", 1) != 0 ? 2 : x.shape.size();
  const Shape shape =
      x.shape.size() == 1 ? Shape{1} : Shape(x.shape.begin() + 1, x.shape.begin() + inner);
  const std::int64_t run = elements_from(x.shape, inner);
  const Value scale = by_channel(parameter(call, 1, shape), x);
  const Value bias = by_channel(parameter(call, 2, shape), x);
  const Affine affine{scale, &bias};
  const Value& mean = parameter(call, 3, shape);
  const Value& variance = parameter(call, 4, shape);
  const Precision precision(call.profile(), narrower(x.type, mean.type));
  const double epsilon = call.node.real("epsilon");

  if (!is_training(call.node)) {
    if (call.node.has_output(1) || call.node.has_output(2)) fail("only training has statistics");
    const Value centre = by_channel(mean, x);
    Value factors = bounded_zeros(x.type, centre.shape);
    for (std::size_t c = 0; c < factors.size(); ++c) {
      store(factors, c, inverse_deviation(precision, estimate_at(variance, c), epsilon));
    }
    return only(standardized(call, precision, x, &centre, factors, affine));
  }

  Integers axes = axes_between(inner, x.shape.size());
  axes.push_back(0);
  const Statistics batch(call, Rows(x, axes), epsilon, precision);
  const bool old = call.node.version() < 14 && call.node.outputs.size() > 2;
  const bool cudnn = old && call.follows(saves_like_cudnn);
  const bool inverted = cudnn || (old && call.follows(saves_inverse_deviation));
  const auto count = static_cast<double>(x.shape[0] * run);
  Outputs outputs = only(batch.apply(call, x, affine));
  outputs.push_back(running(call, mean, batch.mean));
  outputs.push_back(running(call, variance, batch.variance, cudnn ? count / (count - 1) : 1));
  outputs.push_back(retyped(batch.mean, x.type, shape));
  outputs.push_back(retyped(inverted ? batch.inverse : batch.variance, x.type, shape));
  return outputs;
}

Outputs instance_normalization(const Call& call) {
  const Value& x = call.streamed(0);
  const Shape shape{channels_of(x)};
  const Value scale = by_channel(parameter(call, 1, shape), x);
  const Value bias = by_channel(parameter(call, 2, shape), x);
  return only(Statistics(call, Rows(x, 2, x.shape.size())).apply(call, x, Affine{scale, &bias}));
}

Outputs group_normalization(const Call& call) {
  Value x = call.streamed(0);
  const Shape shape = x.shape;
  const std::int64_t channels = channels_of(x);
  const std::int64_t groups = call.node.integer("num_groups");
  if (groups < 1 || channels % groups != 0) {
    fail("{} channels do not form {} groups", channels, groups);
  }
  x.shape = {shape[0], groups, channels / groups, elements_from(shape, 2)};
  // Version 18 scales each group, and later ones each channel.
  const std::int64_t in_group = call.node.version() < 21 ? 1 : channels / groups;
  Value scale = parameter(call, 1, {groups * in_group});
  Value bias = parameter(call, 2, {groups * in_group});
  scale.shape = bias.shape = {groups, in_group, 1};
  Value y = Statistics(call, Rows(x, 2, 4)).apply(call, x, Affine{scale, &bias, true});
  y.shape = shape;
  return only(std::move(y));
}

Rows trailing_rows(const Call& call) {
  const Value& x = call.streamed(0);
  return {x, normalize_axis(call.node.integer("axis"), x.shape.size()), x.shape.size()};
}

Outputs layer_normalization(const Call& call) {
  Statistics layer(call, trailing_rows(call));
  Outputs outputs(3);
  outputs[0] =
      layer.apply(call, call.streamed(0), Affine{call.input(1), call.optional_input(2), true});
  layer.mean.type = layer.inverse.type = type_from_onnx(call.node.integer("stash_type"));
  outputs[1] = std::move(layer.mean);
  outputs[2] = std::move(layer.inverse);
  return outputs;
}

Outputs rms_normalization(const Call& call) {
  const Value& x = call.streamed(0);
  const Rows rows = trailing_rows(call);
  const Precision precision = stage_precision(call, x.type);
  const Summation summation(call, summed_as(x.type, precision), rows.length());
  const double epsilon = call.node.real("epsilon");
  Value factors = bounded_zeros(x.type, rows.reduced_shape());
  for (std::int64_t r = 0; r < rows.count(); ++r) {
    const Estimate square =
        precision.within(summation.mean(rows[r].powers(precision, 2)), 8 * precision.roundoff);
    store(factors, r, inverse_deviation(precision, square, epsilon));
  }
  Value y =
      standardized(call, precision, x, nullptr, factors, Affine{call.input(1), nullptr, true});
  y.type = call.input(1).type;
  return only(std::move(y));
}

// The text has no epsilon. The standard's function body adds 1e-9 to the deviation, as may a
// device.
Outputs mean_variance_normalization(const Call& call) {
  const Value& x = call.streamed(0);
  Integers axes = call.node.integers("axes");
  if (axes.empty()) axes = axes_between(0, x.shape.size());
  const Statistics statistics(call, Rows(x, axes), 0, Precision(call.profile(), x.type));
  Value y = statistics.apply(call, x, std::nullopt);
  Broadcast(y.shape, statistics.inverse.shape)
      .for_each([&](std::size_t i, std::size_t, std::size_t row) {
        y.bound[i] += 1.001e-9 * finite_size(y.reals[i] * statistics.inverse.reals[row]);
      });
  return only(std::move(y));
}

// A norm and a division. A row of zeros stays zero.
Outputs lp_normalization(const Call& call) {
  const Value& x = call.streamed(0);
  const std::int64_t p = norm_order(call.node);
  if (p > 2) fail("p must be 1 or 2, not {}", p);
  const Rows rows(x, Integers{call.node.integer("axis")});
  const Summation summation(call, x.type, rows.length());
  const Precision& precision = summation.precision;
  StripWriter y(x.type, x.shape);
  for (std::int64_t r = 0; r < rows.count(); ++r) {
    const Row row = rows[r];
    const Estimate sum = summation.total(row.powers(precision, p));
    const Estimate factor = all_zero(row.reals) && all_zero(row.bound) ? Estimate{}
                            : p == 1                                   ? precision.divide({1}, sum)
                                                                       : precision.power(sum, -0.5);
    row.map_into(
        y, [precision, factor](Estimate element) { return precision.multiply(element, factor); });
  }
  return only(rows.restored(y.finish()));
}

}  // namespace

std::span<const Operator> normalization_operators() {
  static constexpr std::array table{
      Operator{"BatchNormalization", 6, batch_normalization},
      Operator{"InstanceNormalization", 6, instance_normalization},
      Operator{"GroupNormalization", 18, group_normalization},
      Operator{"LayerNormalization", 17, layer_normalization},
      Operator{"RMSNormalization", 23, rms_normalization},
      Operator{"MeanVarianceNormalization", 9, mean_variance_normalization},
      Operator{"LpNormalization", 1, lp_normalization},
  };
  return table;
}

}  // namespace plumb::reference
