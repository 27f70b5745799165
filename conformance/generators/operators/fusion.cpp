// Short chains that runtimes merge into one kernel, with the conditions under which they must not.

#include "conformance/generators/chain.h"
#include "conformance/generators/pairs.h"

namespace plumb {
namespace {

using enum ElementType;
using namespace chains;

constexpr std::array real_types{f32, f32, f16, bf16};
constexpr std::array flags{false, true};

// After a layer: a bias, a scale, a normalisation or a residual, and then an activation.
void epilogues(Cases& cases) {
  enum class Sharing : std::uint8_t { none, exposed, second_consumer };
  using enum Head;
  Random random = cases.section("epilogues", /*sharp=*/24);
  for (const auto& [head, middle, spread, activation, sharing, type, biased] : all_pairs(
           random, cases.rounds(24),
           std::array{pointwise, dense, depthwise, grouped, line, transposed, product, gemm, pool},
           std::array{0, 1, 2, 3, 4, 5, 6}, std::array{0, 1, 2, 3, 4, 5, 6},
           std::vector<std::string>{"", "Relu", "Relu", "LeakyRelu", "Clip", "Sigmoid", "Tanh",
                                    "HardSwish", "HardSigmoid", "Elu", "Gelu", "PRelu", "Swish"},
           std::array{Sharing::none, Sharing::none, Sharing::exposed, Sharing::second_consumer},
           real_types, flags)) {
    // Rounded again to bf16, many weights leave a bound that means nothing.
    const bool rescaled = static_cast<Middle>(middle) == Middle::multiply ||
                          static_cast<Middle>(middle) == Middle::normalize;
    const bool short_sum = head == pointwise || head == depthwise || head >= product;
    Chain chain =
        chain_from(head, type == bf16 && rescaled && !short_sum ? f16 : type, biased, random);
    add_middle(chain, static_cast<Middle>(middle), static_cast<Spread>(spread));
    add_activation(chain, activation, random);
    if (chain.spec.then.empty()) continue;
    chain.spec.exposed = sharing == Sharing::exposed;
    if (sharing == Sharing::second_consumer && chain.spec.then.size() < 3)
      chain.then("Add", "B", {Operand::from("A", "0")});
    // Whole numbers would drive a smooth activation to its ends.
    const bool exact = (activation.empty() || activation == "Relu") && random.one_in(2);
    chain.spec.fills.assign(2, exact ? Fill::ints : Fill::random);
    cases.add(chain.spec);
  }
}

// A layer's own padding is zero for Conv, is never a maximum, and may not count in an average.
void padded_windows(Cases& cases) {
  enum class Padding : std::uint8_t { zero, zero_given, other_value, reflect, edge, channels_too };
  Random random = cases.section("padded windows", /*sharp=*/8);
  for (const auto& [op, kind, type, own_pads, variant] : all_pairs(
           random, cases.rounds(16), std::array<std::string, 3>{"MaxPool", "AveragePool", "Conv"},
           std::array{0, 1, 2, 3, 4, 5}, real_types, flags, flags)) {
    const auto padding = static_cast<Padding>(kind);
    const std::int64_t more_channels = padding == Padding::channels_too ? 1 : 0;
    const Shape shape{random.between(1, 2), random.pick({1, 3, 8}), random.between(4, 7),
                      random.between(4, 7)};
    const Integers pads{0,
                        0,
                        random.between(0, 2),
                        1,
                        0,
                        more_channels,
                        random.between(1, 2),
                        random.between(0, 2)};
    Chain chain{type};
    chain.start("Pad", {{"data", type, {shape}}, list("pads", pads)});
    if (padding == Padding::zero_given || padding == Padding::other_value) {
      chain.spec.operands.push_back(
          scalar("constant_value", type, padding == Padding::zero_given ? 0 : -0.5));
    }
    if (padding == Padding::reflect || padding == Padding::edge) {
      chain.spec.attributes["mode"] = padding == Padding::edge ? "edge" : "reflect";
    }
    Attributes attributes{{"kernel_shape", Integers{3, 3}},
                          {"strides", Integers{random.between(1, 2), 2}}};
    if (own_pads) attributes["pads"] = Integers{1, 0, 0, 1};
    if (variant && op != "Conv")
      attributes[op == "MaxPool" ? "ceil_mode" : "count_include_pad"] = 1;
    std::vector<Operand> weights;
    if (op == "Conv") weights.push_back(constant("W", type, {4, shape[1] + more_channels, 3, 3}));
    chain.then(op, "X", weights, attributes).spec.fills = {Fill::random, Fill::negative};
    cases.add(chain.spec);
  }
}

std::vector<Operand> scale_and_zero(const std::string& prefix, double scale, ElementType type,
                                    double zero) {
  return {scalar(prefix + "_scale", f32, scale), scalar(prefix + "_zero_point", type, zero)};
}

// Runtimes cancel these pairs, or run what lies between them on integers.
void quantized_pairs(Cases& cases) {
  Random random = cases.section("quantised pairs", /*sharp=*/8);
  for (const auto& [between, from, to, rescales, scale] :
       all_pairs(random, cases.rounds(12),
                 std::vector<std::string>{"round trip", "", "Relu", "MaxPool", "Conv", "MatMul"},
                 std::array{u8, i8}, std::array{u8, i8}, flags, std::array{0.0078125, 0.01})) {
    const auto zero_of = [&](ElementType type) {
      return static_cast<double>((type == u8 ? 128 : 0) + random.between(-9, 9));
    };
    const double zero = zero_of(from);
    const Shape shape{1, random.pick({3, 4, 16}), 5, random.pick({4, 9})};
    Chain chain{f32};
    if (between == "round trip") {
      chain.start("QuantizeLinear", {{"x", f32, {shape}}});
      chain.spec.operands.append_range(scale_and_zero("y", scale, from, zero));
      chain.then("DequantizeLinear", "x",
                 scale_and_zero("x", rescales ? 2 * scale : scale, from, zero));
    } else {
      chain.start("DequantizeLinear", {{"x", from, {shape}}});
      chain.spec.operands.append_range(scale_and_zero("x", scale, from, zero));
      const bool product = between == "Conv" || between == "MatMul";
      if (product) {
        std::vector weights{
            constant("x", i8, between == "Conv" ? Shape{6, shape[1], 3, 3} : Shape{shape[3], 7})};
        weights.append_range(scale_and_zero("x", scale, i8, 0));
        chain.then("DequantizeLinear", "", weights);
        chain.then(between, between == "Conv" ? "W" : "B",
                   {Operand::from(between == "Conv" ? "X" : "A", "0")});
      } else if (!between.empty()) {
        chain.then(between, "X", {},
                   between == "Relu" ? Attributes() : Attributes{{"kernel_shape", Integers{2, 2}}});
      }
      const double result_scale = product ? 0.09 : rescales ? 1.7 * scale : scale;
      chain.then("QuantizeLinear", "x",
                 scale_and_zero("y", result_scale, to, from == to ? zero : zero_of(to)));
    }
    chain.spec.fills = {Fill::random, Fill::random};
    cases.add(chain.spec);
  }
}

// A node before a layer becomes a view or a flag of it, and neighbours of one kind are merged.
void prologues(Cases& cases) {
  Random random = cases.section("prologues", /*sharp=*/8);
  for (int round = 0; round < cases.rounds(40); ++round) {
    const ElementType type = random.pick(real_types);
    const Shape shape = small_shape(random, 4);
    const Operand data{"data", type, {shape}};
    const auto add = [&](Chain& chain) {
      chain.spec.fills = {Fill::random, Fill::random};
      cases.add(chain.spec);
    };
    Integers order{0, 1, 2, 3};
    Integers next_order = order;
    random.shuffle(order);
    random.shuffle(next_order);
    const std::int64_t first = random.between(0, shape[1] - 1);
    Chain chain{type};
    add(chain.start("Transpose", {data}, {{"perm", order}})
            .then("MatMul", "A", {constant("B", type, {shape[order[3]], 5})}));
    add(chain.start("Transpose", {data}, {{"perm", order}})
            .then("MatMul", "B", {{"A", type, {{5, shape[order[2]]}}}}));
    add(chain.start("Transpose", {data}, {{"perm", order}})
            .then("Relu", "X")
            .then("Transpose", "data", {}, {{"perm", next_order}}));
    add(chain
            .start("Slice",
                   {data, list("starts", {first}), list("ends", {first + 1}), list("axes", {1})})
            .then("Conv", "X", {constant("W", type, {3, 1, 1, 1})}));
    add(chain.start("Mul", {{"A", type, {shape}}, scalar("B", type, random.pick({0.125, -3.0}))})
            .then("Softmax", "input", {}, {{"axis", random.between(-4, 3)}}));
    add(chain.start("Relu", {{"X", type, {shape}}})
            .then("Clip", "input",
                  {scalar("min", type, random.pick({-1.0, 0.25})),
                   scalar("max", type, random.pick({0.5, -0.5}))}));
    // Through an integer, the first cast cannot be dropped.
    add(chain.start("Mul", {{"A", type, {shape}}, scalar("B", type, 8)})
            .then("Cast", "input", {}, {{"to", static_cast<std::int64_t>(i32)}})
            .then("Cast", "input", {}, {{"to", static_cast<std::int64_t>(type)}}));
  }
}

// Two nodes that differ in one property, which a cache of kernels may leave out of its key. They
// share a model, since two cases need not meet in one process.
void twins(Cases& cases) {
  struct Twin {
    const char* op;
    const char* input;
    Attributes shared;
    const char* attribute;
    std::array<Attribute, 2> values;
  };
  const Attributes window{{"kernel_shape", Integers{3, 3}}, {"pads", Integers{1, 1, 1, 1}}};
  const std::array<Attribute, 2> close{1000015.0F, 1000024.0F};
  const std::array<Attribute, 2> steps{Integers{1, 2}, Integers{2, 1}};
  const std::vector<Twin> all{{"LeakyRelu", "X", {}, "alpha", close},
                              {"Elu", "X", {}, "alpha", close},
                              {"Selu", "X", {}, "gamma", close},
                              {"Softmax", "input", {}, "axis", {2, 3}},
                              {"AveragePool", "X", window, "count_include_pad", {0, 1}},
                              {"MaxPool", "X", window, "dilations", steps},
                              {"Conv", "X", window, "dilations", steps},
                              {"ConvTranspose", "X", window, "dilations", steps}};
  const Operand weights = constant("W", f32, {3, 3, 3, 3});
  const auto add = [&](Chain& chain) {
    chain.spec.fills = {Fill::random, Fill::random};
    cases.add(chain.spec);
  };
  for (const int first : {0, 1}) {
    cases.section("twins", first == 0 ? 9 : 0);
    Chain chain{f32};
    for (const Twin& twin : all) {
      std::vector<Operand> operands{{twin.input, f32, {{1, 3, 5, 5}}}};
      if (std::string_view(twin.op).starts_with("Conv")) operands.push_back(weights);
      Attributes attributes = twin.shared;
      attributes[twin.attribute] = twin.values[first];
      chain.start(twin.op, operands, attributes);
      operands[0] = Operand::from(twin.input, twin.input);
      attributes[twin.attribute] = twin.values[1 - first];
      add(chain.then(twin.op, "", operands, attributes));
    }
    add(chain.start("Conv", {{"X", f32, {{1, 3, 5, 5}}}, weights})
            .then(first == 0 ? "Relu" : "Sigmoid", "X")
            .then("Conv", "", {Operand::from("X", "X"), weights})
            .then(first == 0 ? "Sigmoid" : "Relu", "X"));
  }
}

// The smallest chains whose usual merger is wrong.
void known_slips(Cases& cases) {
  Random random = cases.section("known slips", /*sharp=*/4);
  const auto add = [&](Chain chain) {
    chain.spec.fills = {Fill::random, Fill::negative};
    cases.add(chain.spec);
  };
  Chain grouped = chain_from(Head::grouped, f32, false, random);
  add_middle(grouped, Middle::add, Spread::whole);
  add(grouped);
  for (const bool average : flags) {
    add(chain_from(Head::pool, f32, average, random)
            .then("Relu", "X")
            .then("Add", "B", {Operand::from("A", "0")}));
  }
  add(Chain{f32}
          .start("Pad", {{"data", f32, {{1, 2, 4, 5}}}, list("pads", {0, 0, 1, 1, 0, 0, 1, 1})})
          .then("MaxPool", "X", {}, {{"kernel_shape", Integers{3, 3}}}));
}

// Parts of real networks, in which runtimes keep a layout, work in place or leave out a copy.
void network_blocks(Cases& cases) {
  Random random = cases.section("network blocks", /*sharp=*/4);
  const auto add = [&](Chain& chain) {
    chain.spec.fills = {Fill::random, Fill::random};
    cases.add(chain.spec);
  };
  for (int round = 0; round < cases.rounds(12); ++round) {
    const Chain first = chain_from(Head::pointwise, f32, random.one_in(2), random);
    const Shape& shape = first.shape;

    Chain shortcut = first;
    shortcut
        .then("Conv", "",
              {Operand::from("X", "X"), constant("W", f32, first.spec.operands[1].shapes[0])})
        .then("Add", "A", {Operand::from("B", "0")});
    add(shortcut.then("Relu", "X"));

    Chain dense = first;
    for (std::int64_t joins = random.between(1, 4); joins > 0; --joins) {
      dense.then("Concat", "inputs.0", {Operand::from("inputs.1", "0")}, {{"axis", 1}});
      dense.shape[1] += shape[1];
    }
    for (const Middle middle : {Middle::normalize, Middle::multiply, Middle::add})
      add_middle(dense, middle, Spread::channels);
    add(dense.then("Relu", "X"));

    Chain shuffle = chain_from(Head::grouped, f32, false, random);
    const Shape whole = shuffle.shape;
    shuffle.then("Reshape", "data", {list("shape", {whole[0], 4, -1, whole[2], whole[3]})})
        .then("Transpose", "data", {}, {{"perm", Integers{0, 2, 1, 3, 4}}})
        .then("Reshape", "data", {list("shape", whole)});
    add(shuffle.then("Conv", "X", {constant("W", f32, {whole[1], 1, 3, 3})},
                     {{"group", whole[1]}}));

    const Operand rows{"X", f32, {{2, 3, random.pick(tail_sizes)}}};
    const Shape row{rows.shapes[0].back()};
    Chain norm{f32};
    norm.start("Relu", {rows})
        .then("ReduceMean", "data", {list("axes", {-1})})
        .then("Sub", "B", {Operand::from("A", "0")})
        .then("Pow", "X", {scalar("Y", f32, 2)})
        .then("ReduceMean", "data", {list("axes", {-1})})
        .then("Add", "A", {scalar("B", f32, 0.125)})
        .then("Sqrt", "X")
        .then("Div", "B", {Operand::from("A", "2")})
        .then("Mul", "A", {constant("B", f32, row)});
    add(norm.then("Add", "A", {constant("B", f32, row)}));
  }
}

void fusion(Cases& cases) {
  twins(cases);
  known_slips(cases);
  epilogues(cases);
  padded_windows(cases);
  quantized_pairs(cases);
  prologues(cases);
  network_blocks(cases);
}

}  // namespace

std::span<const Generator> fusion_generators() {
  static constexpr std::array table{Generator{"Fusion", "", "", fusion}};
  return table;
}

}  // namespace plumb
