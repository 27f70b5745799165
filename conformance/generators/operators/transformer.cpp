#include <algorithm>

#include "conformance/generators/sweep.h"
#include "models/builder.h"
#include "models/error.h"

namespace plumb {
namespace {

using enum ElementType;

// Only the batch and the numbers of tokens change in a dynamic case.
struct Heads {
  std::int64_t batch;
  std::int64_t queries;
  std::int64_t keys;
  std::int64_t kv_heads;
  std::int64_t q_heads;
  std::int64_t size;
  std::int64_t v_size;

  static Heads of(Draft& draft) {
    const Shape tokens = small_shape(draft.sizes, 2);
    Heads h{draft.sizes.between(1, 2), tokens[0], tokens[1], draft.random.between(1, 3)};
    h.q_heads = h.kv_heads * (h.kv_heads == 3 ? 1 : draft.in_turn({2, 1, 3, 1}));
    h.size = draft.random.pick({1, 2, 3, 4, 4, 5, 8, 8, 8, 9, 16, 16, 17, 32, 64});
    h.v_size = draft.random.one_in(2) ? h.size : draft.random.pick({1, 3, 6, 8, 17});
    switch (draft.extents.value_or(Extents::small)) {
      case Extents::equal: h.keys = h.queries; break;
      case Extents::ones: (draft.sizes.one_in(4) ? h.keys : h.queries) = 1; break;
      case Extents::tail: h.keys = draft.sizes.pick(tail_sizes); break;
      case Extents::tiles: h.queries = draft.sizes.pick({9, 17, 33}); break;
      case Extents::empty: h.batch = draft.sizes.one_in(6) ? 0 : 3; break;
      case Extents::long_one:
        h = draft.in_turn({Heads{1, 2, 4099, 1, 2, 8, 8}, Heads{1, 130, 131, 1, 1, 64, 64}});
        break;
      case Extents::small: break;
    }
    if (h.batch * h.q_heads * h.queries * h.keys > 500) h.batch = 1;
    return h;
  }

  [[nodiscard]] Shape shape(bool packed, std::int64_t heads, std::int64_t tokens,
                            std::int64_t extent) const {
    return packed ? Shape{batch, tokens, heads * extent} : Shape{batch, heads, tokens, extent};
  }
};

void product_attention(Draft& draft, const Heads& h, bool packed) {
  draft.add_data("Q", h.shape(packed, h.q_heads, h.queries, h.size));
  draft.add_data("K", h.shape(packed, h.kv_heads, h.keys, h.size));
  draft.add_data("V", h.shape(packed, h.kv_heads, h.keys, h.v_size));
  // In 16 bits, a large scale on a wide head leaves the scores too uncertain.
  const float largest =
      info(draft.type).bits > 16 ? 1 : std::min(1.0F, 8 / static_cast<float>(h.size));
  if (draft.random.one_in(3)) {
    draft.spec.attributes["scale"] =
        std::min(draft.random.pick({0.01F, 0.125F, 0.3F, 1.0F}), largest);
  }
  if (draft.random.one_in(5)) {
    const ElementType precision = draft.random.pick({f32, f32, f64, draft.type});
    draft.spec.attributes["softmax_precision"] = static_cast<std::int64_t>(precision);
  }
  // Scaled scores overflow an exp that does not subtract the peak. 16 bits cannot resolve them.
  draft.spec.fills = {Fill::random, info(draft.type).bits > 16 ? Fill::scaled : Fill::positive};
}

void attention(Draft& draft) {
  const Heads h = Heads::of(draft);
  const bool packed = draft.random.one_in(3);
  product_attention(draft, h, packed);
  if (packed) {
    draft.spec.attributes["q_num_heads"] = h.q_heads;
    draft.spec.attributes["kv_num_heads"] = h.kv_heads;
  }
  const bool cached = draft.in_turn({true, false, false});
  const bool padded = !cached && draft.opset() >= 24 && draft.random.one_in(3);
  const std::int64_t past = cached ? draft.sizes.pick({0, 1, 3, 6, 9}) : 0;
  // Where the diagonal of a padded cache lies is disputed.
  draft.set("is_causal", draft.random.one_in(2) && !padded ? 1 : 0, 0);
  if (draft.random.one_in(4))
    draft.spec.attributes["softcap"] = draft.random.pick({0.5F, 2.0F, 30.0F});

  std::int64_t columns = past + h.keys;
  if (!draft.random.one_in(3)) {
    if (draft.opset() >= 24 && draft.random.one_in(5) && columns > 2)
      columns = draft.sizes.between(2, columns - 1);
    Shape mask{draft.random.one_in(2) ? 1 : h.batch, draft.random.one_in(2) ? 1 : h.q_heads,
               draft.random.one_in(5) ? 1 : h.queries, columns};
    mask.erase(mask.begin(), mask.begin() + draft.random.pick({0, 0, 1, 2, 2}));
    draft.add({"attn_mask", draft.random.one_in(2) ? boolean : draft.type, {mask}, draft.constant});
  }
  if (cached) {
    draft.add_data("past_key", h.shape(false, h.kv_heads, past, h.size));
    draft.add_data("past_value", h.shape(false, h.kv_heads, past, h.v_size));
    draft.spec.outputs = 3;
  }
  if (padded) {
    Integers lengths(h.batch);
    for (std::int64_t& length : lengths) length = draft.values.between(1, columns);
    draft.add(draft.list("nonpad_kv_seqlen", lengths));
  }
  if (draft.random.one_in(3)) {
    draft.spec.outputs = 4;
    draft.spec.omitted_outputs = cached ? 0 : 0b110;
    draft.set("qk_matmul_output_mode", draft.random.between(0, 3), 0);
  }
}

void flex_attention(Draft& draft) {
  product_attention(draft, Heads::of(draft), false);
  const std::string score_mod = draft.in_turn({"causal", "softcap", "", "distance", "halved"});
  if (!score_mod.empty()) draft.spec.attributes["score_mod"] = score_mod;
  if (draft.random.one_in(4))
    draft.spec.attributes["prob_mod"] = draft.random.pick({"halved", "squared"});
}

std::shared_ptr<const Graph> modifier(const CaseSpec& spec, const std::string& attribute) {
  const auto& kind = std::get<std::string>(spec.attributes.at(attribute));
  const ElementType type = type_from_onnx(
      integer_of(spec, "softmax_precision", static_cast<int>(spec.type() == f64 ? f64 : f32)));
  GraphBuilder graph(21, attribute);
  const Shape open(4, Dimension::dynamic);
  const std::string x = graph.input(attribute + "_in", type, open);
  int constants = 0;
  const auto constant = [&](Tensor tensor) {
    return graph.constant(text("{}_c{}", attribute, constants++), std::move(tensor));
  };
  const auto real = [&](double number) {
    return constant(Tensor::from_reals(type, {}, {&number, 1}));
  };
  const auto whole = [&](std::int64_t n) {
    return constant(Tensor::from_integers(i64, {}, {&n, 1}));
  };
  const auto places = [&](std::int64_t axis) {
    const std::string extent = graph.node("Gather", {graph.node("Shape", {x}), whole(axis)});
    return graph.node("Range", {whole(0), extent, whole(1)});
  };
  std::string y;
  if (kind == "halved") {
    y = graph.node("Mul", {x, real(0.5)});
  } else if (kind == "squared") {
    y = graph.node("Mul", {x, x});
  } else if (kind == "softcap") {
    y = graph.node("Mul", {graph.node("Tanh", {graph.node("Div", {x, real(2)})}), real(2)});
  } else if (kind == "causal" || kind == "distance") {
    const std::string rows = graph.node("Flatten", {places(2)});
    const std::string behind = graph.node("Sub", {rows, places(3)});
    if (kind == "causal") {
      y = graph.node("Where", {graph.node("Less", {behind, whole(0)}), real(-infinity), x});
    } else {
      const std::string apart = graph.node("Cast", {graph.node("Abs", {behind})},
                                           {{"to", static_cast<std::int64_t>(type)}});
      y = graph.node("Sub", {x, graph.node("Mul", {apart, real(0.25)})});
    }
  } else {
    fail("there is no modifier '{}'", kind);
  }
  graph.output(ValueInfo::of(y, type, open));
  return graph.subgraph();
}

// The first key is never masked, so that no row is left empty.
Tensor fill_attention(const CaseSpec&, std::string_view operand, Draw draw) {
  if (operand != "attn_mask") {
    draw.scale = operand == "Q" || operand == "K" ? 12 : 1;
    // Only the values lean to one side, which keeps their mean well above its error.
    if (draw.fill == Fill::positive && operand != "V" && operand != "past_value") {
      draw.fill = Fill::random;
    }
    return draw.tensor();
  }
  std::int64_t position = 0;
  const auto masked = [&] {
    return !draw.shape.empty() && position++ % draw.shape.back() != 0 && draw.random.one_in(3);
  };
  if (!is_real(draw.type)) return draw.integers([&] { return masked() ? 0 : 1; });
  return draw.reals(
      [&] { return masked() ? draw.random.pick({-infinity, -1e4}) : draw.random.uniform(-2, 2); });
}

void rotary_embedding(Draft& draft) {
  const Heads h = Heads::of(draft);
  const bool packed = draft.in_turn({false, true, false});
  const std::int64_t size = draft.random.pick({2, 4, 6, 8, 8, 10, 16, 18, 34, 64});
  const std::int64_t tokens = h.q_heads * size > 64 ? std::min<std::int64_t>(h.keys, 9) : h.keys;
  const std::int64_t rotated = draft.random.one_in(2) ? 0 : 2 * draft.random.between(1, size / 2);
  const std::int64_t pairs = (rotated == 0 ? size : rotated) / 2;
  draft.add_data("X", h.shape(packed, h.q_heads, tokens, size));
  if (packed || draft.random.one_in(4)) draft.spec.attributes["num_heads"] = h.q_heads;
  draft.set("rotary_embedding_dim", rotated, 0);
  draft.set("interleaved", draft.in_turn({0, 1}), 0);
  const bool positions = !draft.random.one_in(3);
  const Shape cache =
      positions ? Shape{std::max<std::int64_t>(70, tokens), pairs} : Shape{h.batch, tokens, pairs};
  draft.add_data("cos_cache", cache, draft.constant);
  draft.add_data("sin_cache", cache, draft.constant);
  if (positions) draft.add({"position_ids", i64, {{h.batch, tokens}}});
  draft.spec.fills = {Fill::random, Fill::ints};
}

Tensor fill_rotary(const CaseSpec& spec, std::string_view operand, Draw draw) {
  const Operand* cache = find_operand(spec, "cos_cache");
  if (operand != "position_ids" || cache == nullptr) return draw.tensor();
  const std::int64_t last = std::max<std::int64_t>(cache->shape(draw.data_set).at(0) - 1, 0);
  return draw.integers([&] { return draw.random.one_in(8) ? last : draw.random.between(0, last); });
}

void linear_attention(Draft& draft) {
  Heads h = Heads::of(draft);
  // Past one chunk, and with less work than a full attention's sizes would be.
  if (draft.extents == Extents::long_one) h.keys = std::min<std::int64_t>(h.keys, 515);
  if (h.size * h.v_size > 300 && draft.extents != Extents::long_one)
    h.keys = std::min<std::int64_t>(h.keys, 5);
  if (draft.extents == Extents::ones) h.keys = 1;
  const std::string rule =
      draft.in_turn({"gated_delta", "linear", "gated", "delta", "gated_delta"});
  draft.add_data("query", h.shape(true, h.q_heads, h.keys, h.size));
  draft.add_data("key", h.shape(true, h.kv_heads, h.keys, h.size));
  draft.add_data("value", h.shape(true, h.kv_heads, h.keys, h.v_size));
  if (draft.random.one_in(2)) {
    draft.add({"past_state",
               draft.random.pick({draft.type, f32}),
               {{h.batch, h.kv_heads, h.size, h.v_size}}});
  }
  if (rule.starts_with("gated")) {
    const std::int64_t gates = draft.random.one_in(2) ? 1 : h.size;
    draft.add_data("decay", h.shape(true, h.kv_heads, h.keys, gates));
  }
  if (rule.ends_with("delta")) {
    draft.add_data("beta", {h.batch, h.keys, draft.random.one_in(3) ? 1 : h.kv_heads});
  }
  draft.spec.attributes = {{"q_num_heads", h.q_heads}, {"kv_num_heads", h.kv_heads}};
  draft.set("update_rule", rule, "gated_delta");
  draft.set("scale", draft.random.pick({0.0F, 0.0F, 0.3F, 1.0F}), 0.0F);
  draft.set("chunk_size", draft.random.pick({64, 64, 1, 4, 16}), 64);
  draft.spec.fills = {Fill::random, Fill::scaled};
}

// Keys have the length 1, as the text asks. Scaled gates are so steep that their running sum
// overflows an exp of its negation.
Tensor fill_linear(const CaseSpec& spec, std::string_view operand, Draw draw) {
  if (operand == "beta") return draw.reals([&] { return draw.random.uniform(0.1, 1); });
  if (operand == "decay") {
    const double steepest = draw.fill == Fill::scaled ? 8 : 0.5;
    return draw.reals([&] { return -draw.random.uniform(0, steepest); });
  }
  if (operand != "key" || draw.shape.empty()) return draw.tensor();
  std::vector<double> keys = draw.tensor().reals();
  const std::size_t size =
      draw.shape.back() / std::max<std::int64_t>(integer_of(spec, "kv_num_heads", 1), 1);
  for (std::size_t first = 0; size > 0 && first + size <= keys.size(); first += size) {
    const std::span key(&keys[first], size);
    double squares = 0;
    for (const double x : key) squares += x * x;
    for (double& x : key) x /= std::sqrt(squares);
  }
  return Tensor::from_reals(draw.type, draw.shape, keys);
}

void causal_conv(Draft& draft) {
  Shape shape = draft.shape(3, 2);
  if (shape[1] == 0 || shape[2] == 0) std::ranges::replace(shape, 0, 1);
  const std::int64_t taps = draft.random.pick({1, 2, 3, 4, 4, 4, 5, 9});
  draft.add_data("input", shape);
  draft.add_data("weight", {shape[1], 1, taps}, draft.constant);
  if (draft.random.one_in(2)) draft.add_data("bias", {shape[1]}, draft.constant);
  if (draft.in_turn({true, false})) {
    draft.add_data("past_state", {shape[0], shape[1], taps - 1});
  }
  draft.set("activation", draft.in_turn({"none", "silu", "none", "swish", "silu"}), "none");
  draft.spec.fills = {Fill::random, Fill::ints};
}

}  // namespace

std::span<const Generator> transformer_generators() {
  static constexpr std::array table{
      Generator{"Attention", "Transformer", "ScaledDotProductAttention", sweep<attention, 1000>,
                fill_attention},
      Generator{"ai.onnx.preview.FlexAttention", "Transformer", "", sweep<flex_attention, 200>,
                fill_attention, false, modifier},
      Generator{"RotaryEmbedding", "Transformer", "", sweep<rotary_embedding, 300>, fill_rotary},
      Generator{"LinearAttention", "Transformer", "", sweep<linear_attention, 300>, fill_linear},
      Generator{"CausalConvWithState", "Transformer", "", sweep<causal_conv, 250>, nullptr, true},
  };
  return table;
}

}  // namespace plumb
