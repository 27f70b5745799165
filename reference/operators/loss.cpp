#include <array>

#include "reference/exponentials.h"
#include "reference/indexing.h"

namespace plumb::reference {
namespace {

void check_shapes(const Value& input, const Value& target, const Value* weights) {
  if (input.shape.size() < 2) fail("the shape {} has no axis of classes", to_string(input.shape));
  Shape samples = input.shape;
  samples.erase(samples.begin() + 1);
  if (target.shape != samples) {
    fail("the labels have the shape {}, not {}", to_string(target.shape), to_string(samples));
  }
  if (weights != nullptr && weights->shape != Shape{input.shape[1]}) {
    fail("the weights {} do not suit {} classes", to_string(weights->shape), input.shape[1]);
  }
}

// A product for each sample, two sums and a division. The standard defines these operators as
// functions of others, so each step may be stored in the type.
// `logarithm` gives that of the probability of a sample's class.
Value negative_log_likelihood(
    const Call& call, bool stored_input,
    const std::function<Estimate(std::int64_t, std::int64_t)>& logarithm) {
  const Value& input = call.unwidened(0);
  const Value& target = call.input(1);
  const Value* weights = call.optional_input(2);
  call.needs_exact(target);
  const std::string& reduction = call.node.word("reduction");
  if (reduction != "none" && reduction != "sum" && reduction != "mean") {
    fail("reduction cannot be '{}'", reduction);
  }
  const auto classes = Lines::along(input.shape, 1, 2);
  const Summation summation(call, input.type, classes.count);
  const Precision& precision = summation.precision;
  const FloatFormat& format = info(input.type).format;
  const auto stored = [&](Estimate x) {
    return Estimate{x.value, x.bound + format.half_ulp(finite_size(x.value) + x.bound)};
  };
  const bool ignores = call.node.has("ignore_index");
  const std::int64_t ignored = call.node.integer_or("ignore_index", 0);

  Value each = bounded_zeros(input.type, target.shape);
  Terms losses;
  Terms applied;
  for (std::int64_t i = 0; i < classes.count; ++i) {
    const std::int64_t c = target.integers[i];
    if (ignores && c == ignored) continue;
    if (c < 0 || c >= classes.length) fail("label {} is not one of {} classes", c, classes.length);
    Estimate loss = -logarithm(i, c);
    const Estimate weight = weights == nullptr ? Estimate{1} : estimate_at(*weights, c);
    if (stored_input) loss = stored(loss);
    if (weights != nullptr) loss = precision.multiply(loss, weight);
    store(each, i, loss);
    losses.add(weights == nullptr ? loss : stored(loss));
    applied.add(weight);
  }
  if (reduction == "none") return each;
  Value y = bounded_zeros(input.type, {});
  const Estimate sum = summation.total(losses);
  store(
      y, 0,
      (reduction == "sum" ? sum : precision.divide(stored(sum), stored(summation.total(applied)))));
  return y;
}

Outputs negative_log_likelihood_loss(const Call& call) {
  const Value& input = call.streamed(0);
  check_shapes(input, call.input(1), call.optional_input(2));
  const auto classes = Lines::along(input.shape, 1, 2);
  return only(negative_log_likelihood(call, false, [&](std::int64_t sample, std::int64_t c) {
    const std::int64_t at = classes.position(sample, c);
    return Estimate{visit_reals(input, [at](auto x) -> double { return x[at]; }),
                    input.bound_at(at)};
  }));
}

Outputs softmax_cross_entropy_loss(const Call& call) {
  const Value& scores = call.streamed(0);
  check_shapes(scores, call.input(1), call.optional_input(2));
  const Rows rows(scores, 1, 2);
  const Precision precision(call.profile(), scores.type);
  Exponentials exponentials(precision);
  Outputs outputs =
      only(negative_log_likelihood(call, true, [&](std::int64_t sample, std::int64_t c) {
        const Row row = rows[sample];
        return precision.add(row[c], exponentials.log_shift(row));
      }));
  if (call.node.has_output(1)) outputs.push_back(log_softmax(call, scores, rows));
  return outputs;
}

}  // namespace

std::span<const Operator> loss_operators() {
  static constexpr std::array table{
      Operator{"NegativeLogLikelihoodLoss", 12, negative_log_likelihood_loss},
      Operator{"SoftmaxCrossEntropyLoss", 12, softmax_cross_entropy_loss},
  };
  return table;
}

}  // namespace plumb::reference
