// What transformers do to tokens before attention.

#include <array>

#include "reference/accumulation.h"
#include "reference/copying.h"
#include "reference/functions.h"
#include "reference/indexing.h"

namespace plumb::reference {
namespace {

// For each token, its row in the caches.
Integers cache_rows(const Call& call, const Shape& tokens, std::int64_t pairs) {
  const Value& cosines = call.input(1);
  check_shape(&call.input(2), "sin_cache", cosines.shape);
  if (call.optional_input(3) == nullptr) {
    check_shape(&cosines, "cos_cache", {tokens[0], tokens[1], pairs});
    return broadcast_positions(tokens, tokens);
  }
  check_shape(&call.input(3), "position_ids", tokens);
  check_shape(&cosines, "cos_cache", {cosines.shape.empty() ? 0 : cosines.shape[0], pairs});
  Integers rows = exact_integers(call, 3);
  for (std::int64_t& row : rows) row = normalize_index(row, cosines.shape[0]);
  return rows;
}

// Two products, which the standard's own function stores in the type, and their sum.
Outputs rotary_embedding(const Call& call) {
  Value y = widened_copy(call.unwidened(0));
  const bool packed = y.shape.size() == 3;
  if (!packed && y.shape.size() != 4) fail("X must have rank 3 or 4");
  const std::int64_t heads = packed ? call.node.integer("num_heads") : y.shape[1];
  if (packed && (heads < 1 || y.shape[2] % heads != 0))
    fail("{} is not {} heads", y.shape[2], heads);
  const std::int64_t steps = y.shape[packed ? 1 : 2];
  const std::int64_t size = packed ? y.shape[2] / heads : y.shape[3];
  const std::int64_t given = call.node.integer("rotary_embedding_dim");
  const std::int64_t rotated = given == 0 ? size : given;
  if (rotated < 0 || rotated > size || rotated % 2 != 0) {
    fail("cannot rotate {} of a head's {} numbers", rotated, size);
  }
  const std::int64_t pairs = rotated / 2;
  const Integers rows = cache_rows(call, {y.shape[0], steps}, pairs);
  const bool interleaved = call.node.integer("interleaved") != 0;
  Value cosines = call.input(1);
  Value sines = call.input(2);
  for (Value* cache : {&cosines, &sines}) cache->bound.resize(cache->size());
  const auto product = [format = info(y.type).format, limit = flush_limit(y.type)](Estimate a,
                                                                                   Estimate b) {
    const Estimate exact = flushed(a, limit) * flushed(b, limit);
    const double reach = std::abs(exact.value) + exact.bound;
    const double stored =
        reach > format.max ? infinity : exact.bound + format.half_ulp(reach) + limit;
    return Estimate{exact.value, std::abs(exact.value) < infinity ? stored : exact.bound};
  };
  y.verbatim = false;
  forget_range(y);
  y.bound.resize(y.size());
  for (std::int64_t line = 0; line * size < std::ssize(y.reals); ++line) {
    const std::int64_t token =
        packed ? line / heads : line / (heads * steps) * steps + line % steps;
    const auto from = [](const Value& x, std::int64_t first) {
      return Strip{x.reals.data() + first, x.bound.data() + first};
    };
    in_lanes(pairs, [=, cosine = from(cosines, rows[token] * pairs),
                     sine = from(sines, rows[token] * pairs), values = &y.reals[line * size],
                     bounds = &y.bound[line * size], step = interleaved ? 2UZ : 1UZ,
                     apart = interleaved ? 1 : pairs](std::size_t pair) {
      const auto put = [=](std::size_t at, Estimate result) {
        values[at] = result.value;
        bounds[at] = std::isnan(result.bound) ? infinity : result.bound;
      };
      const std::size_t first = pair * step;
      const Estimate x1{values[first], bounds[first]};
      const Estimate x2{values[first + apart], bounds[first + apart]};
      put(first, product(cosine[pair], x1) - product(sine[pair], x2));
      put(first + apart, product(sine[pair], x1) + product(cosine[pair], x2));
    });
  }
  return only(std::move(y));
}

// A depthwise convolution, which may be stored before its activation. The state is a copy.
Outputs causal_conv_with_state(const Call& call) {
  const Value& x = call.input(0);
  const Value& w = call.input(1);
  if (x.shape.size() != 3 || w.shape.size() != 3 || w.shape[2] < 1) {
    fail("the input and the weights must have rank 3, and the kernel a tap");
  }
  const std::int64_t channels = x.shape[1];
  const std::int64_t length = x.shape[2];
  const std::int64_t taps = w.shape[2];
  const Value no_past = blank(x.type, {x.shape[0], channels, taps - 1});
  const Value* past = call.optional_input(3);
  const Value* bias = call.optional_input(2);
  check_shape(&w, "weight", {channels, 1, taps});
  check_shape(bias, "bias", {channels});
  check_shape(past, "past_state", no_past.shape);
  const Value padded = joined({past == nullptr ? &no_past : past, &x}, 2);

  const auto add_sums = [&](const Factor& data, const Factor& kernel, Reals& y) {
    const Reals signal = data.all();
    const Reals weights = kernel.all();
    for (std::int64_t line = 0; line < x.shape[0] * channels; ++line) {
      for (std::int64_t tap = 0; tap < taps; ++tap) {
        const double weight = weights[line % channels * taps + tap];
        const double* from = &signal[line * padded.shape[2] + tap];
        for (std::int64_t t = 0; t < length; ++t) y[line * length + t] += weight * from[t];
      }
    }
  };
  Value addend = bias == nullptr ? Value() : *bias;
  addend.shape = {channels, 1};
  Outputs outputs(2);
  outputs[0] =
      accumulate(call, {padded, w, x.shape, taps, add_sums, bias == nullptr ? nullptr : &addend});
  outputs[1] = sliced(padded, 2, {length, taps - 1});
  const std::string& activation = call.node.word("activation");
  if (activation == "none") return outputs;
  if (activation != "silu" && activation != "swish")
    fail("there is no activation '{}'", activation);
  outputs[0].allow_storing();
  outputs[0] = Activation(call.profile(), x.type, function_named("Swish"), {1})(outputs[0]);
  return outputs;
}

}  // namespace

std::span<const Operator> token_mixing_operators() {
  static constexpr std::array table{
      Operator{"RotaryEmbedding", 23, rotary_embedding},
      Operator{"CausalConvWithState", 27, causal_conv_with_state},
  };
  return table;
}

}  // namespace plumb::reference
