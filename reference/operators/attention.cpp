// Scaled dot-product attention. The bounds follow the standard's chain of operators, each of which
// may store its result in the type.

#include <algorithm>
#include <array>

#include "reference/accumulation.h"
#include "reference/arithmetic.h"
#include "reference/copying.h"
#include "reference/exponentials.h"
#include "reference/functions.h"
#include "reference/stacked_product.h"

namespace plumb::reference {
namespace {

// Adds the error of so many roundings to a type, of each number or of a multiple of it.
void allow_roundings(Value& x, ElementType type, double count) {
  const FloatFormat& format = info(type).format;
  const double relative = count * format.unit_roundoff();
  x.verbatim = false;
  forget_range(x);
  map_bounds(x, [relative, floor = format.half_ulp(0)](Estimate number) {
    const double reach = finite_size(std::abs(number.value) + number.bound);
    return number.bound + (reach == 0 ? 0 : relative * reach + floor);
  });
}

// Each head of b serves a group of adjacent heads of a, whose rows then form one matrix.
Value grouped_product(const Call& call, Value a, const Value& b, bool transposed_b, double scale) {
  const Shape shape{a.shape[0], a.shape[1], a.shape[2], b.shape[transposed_b ? 2 : 3]};
  a.shape = {shape[0], b.shape[1], shape[1] / b.shape[1] * shape[2], a.shape[3]};
  const StackedProduct product(a.shape, b.shape, false, transposed_b);
  Value y = accumulate(
      call, {a, b, product.shape(), product.inner(), std::cref(product), nullptr, scale});
  y.shape = shape;
  return y;
}

// Both factors may first be multiplied by the rounded root of the scale, and stored.
Value scores_of(const Call& call, Value q, const Value& k, const Value& v) {
  if (q.shape.size() != 4 || k.shape.size() != 4 || v.shape.size() != 4 || k.shape[1] == 0 ||
      q.shape[1] % k.shape[1] != 0) {
    fail("the heads of {} and {} do not match", to_string(q.shape), to_string(k.shape));
  }
  check_shape(&k, "K", {q.shape[0], k.shape[1], k.shape[2], q.shape[3]});
  check_shape(&v, "V", {q.shape[0], k.shape[1], k.shape[2], v.shape[3]});
  const double scale = call.node.has("scale") ? call.node.real("scale")
                                              : 1 / std::sqrt(static_cast<double>(q.shape[3]));
  const ElementType type = q.type;
  allow_roundings(q, type, 2);
  Value scores = grouped_product(call, std::move(q), k, true, scale);
  // The scale is an f32 whatever the type, and comes from two roots and a division.
  allow_roundings(scores, ElementType::f32, 16);
  allow_roundings(scores, type, 3);
  return scores;
}

ElementType softmax_type(const Call& call, ElementType fallback) {
  if (!call.node.has("softmax_precision")) return fallback;
  const ElementType type = type_from_onnx(call.node.integer("softmax_precision"));
  if (!is_real(type)) fail("softmax cannot be computed in {}", name_of(type));
  return type;
}

// The terms may be stored before or after their division by the sum.
Value probabilities_of(const Call& call, Value scores, ElementType precision) {
  const ElementType type = scores.type;
  if (precision != type && precision != ElementType::f64) {
    scores.type = precision;
    scores.allow_storing();
  }
  Value probabilities = softmax(call, scores, Rows(scores, 3, 4));
  if (info(precision).bits == 16) allow_roundings(probabilities, precision, 2);
  probabilities.type = type;
  return probabilities;
}

Value weighted_values(const Call& call, Value probabilities, const Value& v) {
  allow_roundings(probabilities, v.type, 1);
  return grouped_product(call, std::move(probabilities), v, false, 1);
}

Value with_heads(const Call& call, std::size_t input, std::string_view attribute) {
  const Value& x = call.input(input);
  if (x.shape.size() != 3) return x;
  const std::int64_t heads = call.node.integer(attribute);
  if (heads < 1 || x.shape[2] % heads != 0) fail("{} is not {} heads", x.shape[2], heads);
  return transposed(x, {x.shape[0], x.shape[1], heads, x.shape[2] / heads}, {0, 2, 1, 3});
}

void cap(const Call& call, Value& scores, double limit) {
  const Precision f(call.profile(), scores.type);
  scores = map_reals(scores, scores.type, [=](Estimate x) { return f.divide(x, {limit}); });
  // The limit, the quotient, the tangent and the product may each be stored.
  allow_roundings(scores, scores.type, 2);
  scores = Activation(call.profile(), scores.type, function_named("Tanh"))(scores);
  scores = map_reals(scores, scores.type, [=](Estimate x) { return x * Estimate{limit}; });
  allow_roundings(scores, scores.type, 3);
}

constexpr Reading pads_one_column{"a mask of one column is padded, not broadcast", true};

void add_mask(const Call& call, Value& scores, const Value& mask) {
  Value bias = Value::zeros(scores.type, mask.shape);
  if (mask.type == ElementType::boolean) call.needs_exact(mask);
  for (std::size_t i = 0; i < bias.size(); ++i) {
    store(bias, i,
          mask.type != ElementType::boolean ? number_at(mask, i)
                                            : Estimate{mask.integers[i] != 0 ? 0 : -infinity});
  }
  if (mask.type != bias.type) bias.allow_storing();
  const std::int64_t missing = bias.shape.empty() ? 0 : scores.shape[3] - bias.shape.back();
  if (missing > 0 && (bias.shape.back() != 1 || call.follows(pads_one_column))) {
    std::vector<Walk> walks = whole_walks(bias.shape);
    walks.back().runs.push_back({Run::outside, missing});
    const Value excluded{bias.type, {}, {-infinity}};
    bias = walked(bias, std::move(walks), &excluded);
  }
  check_broadcasts_to(bias.shape, scores.shape);
  scores = add(scores, bias);
  allow_roundings(scores, scores.type, 1);
}

// Hides the keys past the diagonal, which starts after the past ones, and the padding.
void hide_keys(const Call& call, Value& scores, std::int64_t past) {
  const bool causal = call.node.integer("is_causal") != 0;
  const std::int64_t total = scores.shape[3];
  check_shape(call.optional_input(6), "nonpad_kv_seqlen", {scores.shape[0]});
  const Integers lengths = call.optional_input(6) == nullptr ? Integers(scores.shape[0], total)
                                                             : exact_integers(call, 6);
  std::int64_t start = 0;
  for (const std::int64_t length : lengths) {
    for (std::int64_t head = 0; head < scores.shape[1]; ++head) {
      for (std::int64_t row = 0; row < scores.shape[2]; ++row, start += total) {
        const std::int64_t seen = causal ? std::min(length, past + row + 1) : length;
        for (std::int64_t key = std::max<std::int64_t>(seen, 0); key < total; ++key) {
          scores.reals[start + key] = -infinity;
          scores.bound[start + key] = 0;
        }
      }
    }
  }
}

constexpr Reading product_is_capped{"qk_matmul_output_mode 0 gives the scores after softcap", true};

constexpr Reading hides_with_lowest{"a masked score is the lowest finite number", true};

// The text gives a masked score no value. Added to the score, that number may still overflow.
Value shown_scores(const Call& call, Value scores) {
  if (!std::ranges::contains(scores.reals, -infinity) || !call.follows(hides_with_lowest)) {
    return scores;
  }
  const double largest = info(scores.type).format.max;
  for (std::size_t i = 0; i < scores.size(); ++i) {
    if (scores.reals[i] == -infinity) store(scores, i, {-largest, largest / 64});
  }
  return scores;
}

Outputs attention(const Call& call) {
  Outputs outputs(4);
  const Value* past_keys = call.optional_input(4);
  if ((past_keys == nullptr) != (call.optional_input(5) == nullptr)) {
    fail("past_key and past_value must be given together");
  }
  for (const std::size_t i : {1UZ, 2UZ}) {
    outputs[i] = with_heads(call, i, "kv_num_heads");
    if (past_keys != nullptr) outputs[i] = joined({&call.input(3 + i), &outputs[i]}, 2);
  }
  Value scores = scores_of(call, with_heads(call, 0, "q_num_heads"), outputs[1], outputs[2]);

  const double limit = call.node.real("softcap");
  std::int64_t shown = call.node.has_output(3) ? call.node.integer("qk_matmul_output_mode") : -1;
  if (shown < -1 || shown > 3) fail("there is no qk_matmul_output_mode {}", shown);
  if (shown == 0 && limit > 0 && call.follows(product_is_capped)) shown = 1;
  if (shown == 0) outputs[3] = scores;
  if (limit > 0) cap(call, scores, limit);
  if (shown == 1) outputs[3] = scores;
  if (const Value* mask = call.optional_input(3)) add_mask(call, scores, *mask);
  hide_keys(call, scores, past_keys == nullptr ? 0 : past_keys->shape[2]);
  if (shown == 2) outputs[3] = shown_scores(call, scores);
  const ElementType precision = softmax_type(call, scores.type);
  Value probabilities = probabilities_of(call, std::move(scores), precision);
  if (shown == 3) outputs[3] = probabilities;

  Value& y = outputs[0] = weighted_values(call, std::move(probabilities), outputs[2]);
  if (call.input(0).shape.size() == 3) {
    y = transposed(y, y.shape, {0, 2, 1, 3});
    y.shape = {y.shape[0], y.shape[1], y.shape[2] * y.shape[3]};
  }
  return outputs;
}

void modify(const Call& call, std::string_view attribute, Value& x) {
  if (!call.node.has(attribute)) return;
  Outputs results = call.run(call.node.graph(attribute), {x});
  if (results.size() != 1 || results[0].type != x.type || results[0].shape != x.shape) {
    fail("{} must give one tensor like the one it takes", attribute);
  }
  x = std::move(results[0]);
  x.allow_storing();
}

Outputs flex_attention(const Call& call) {
  const Value& v = call.input(2);
  const ElementType precision =
      softmax_type(call, v.type == ElementType::f64 ? v.type : ElementType::f32);
  Value scores = scores_of(call, call.input(0), call.input(1), v);
  scores.type = precision;
  scores.allow_storing();
  modify(call, "score_mod", scores);
  Value probabilities = probabilities_of(call, std::move(scores), precision);
  modify(call, "prob_mod", probabilities);
  // The values and the result pass through the softmax's type, and are summed in the narrower one.
  const bool narrower = precision != v.type && info(precision).bits <= info(v.type).bits;
  if (narrower) {
    allow_roundings(probabilities, precision, 2);
  } else {
    probabilities.type = v.type;
  }
  Value y = weighted_values(call, std::move(probabilities), v);
  y.type = v.type;
  return only(std::move(y));
}

}  // namespace

std::span<const Operator> attention_operators() {
  static constexpr std::array table{
      Operator{"Attention", 23, attention},
      Operator{"ai.onnx.preview.FlexAttention", 1, flex_attention},
  };
  return table;
}

}  // namespace plumb::reference
