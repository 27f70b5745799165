// Short chains that runtimes merge into one kernel, with the conditions under which they must not.

#include "conformance/generators/generator.h"
#include "conformance/generators/pairs.h"

namespace plumb {
namespace {

using enum ElementType;

constexpr int opset = 22;
constexpr std::array real_types{f32, f32, f16, bf16};
constexpr std::array flags{false, true};

Operand constant(std::string name, ElementType type, Shape shape, std::optional<Fill> fill = {}) {
  return {.name = std::move(name),
          .type = type,
          .shapes = {std::move(shape)},
          .constant = true,
          .fill = fill};
}

Operand scalar(std::string name, ElementType type, double value) {
  Operand operand = constant(std::move(name), type, {});
  if (is_real(type)) {
    operand.reals = {{value}};
  } else {
    operand.values = {{static_cast<std::int64_t>(value)}};
  }
  return operand;
}

Operand list(std::string name, const Integers& values) {
  return {std::move(name), i64, {{std::ssize(values)}}, true, {values}};
}

// A case that grows by a node at a time.
struct Chain {
  ElementType type;
  Shape shape;  // Of the first node's output, where later operands must suit it.
  CaseSpec spec{.opset = opset};

  [[nodiscard]] std::string last() const { return std::to_string(spec.then.size()); }

  Chain& start(std::string op, std::vector<Operand> operands, Attributes attributes = {}) {
    spec = {std::move(op), opset, std::move(operands), std::move(attributes)};
    return *this;
  }

  // The last result goes to the input `into`, if that is named.
  Chain& then(std::string op, const std::string& into, std::vector<Operand> others = {},
              Attributes attributes = {}) {
    if (!into.empty()) others.insert(others.begin(), Operand::from(into, last()));
    spec.then.push_back({std::move(op), opset, std::move(others), std::move(attributes)});
    return *this;
  }
};

enum class Head : std::uint8_t {
  pointwise,
  dense,
  depthwise,
  grouped,
  line,
  transposed,
  product,
  gemm,
  pool
};

Chain chain_from(Head head, ElementType type, bool biased, Random& random) {
  const std::int64_t batch = random.between(1, 2);
  const std::int64_t in = head == Head::grouped ? 136 : random.pick({3, 8, 17});
  const std::int64_t out =
      head == Head::pointwise || head >= Head::line ? random.pick({5, 16, 33}) : in;
  // A width equal to the channels lets a constant meant for the last axis pass for a bias.
  const Shape space =
      head == Head::line ? Shape{7} : Shape{3, out < 9 && random.one_in(2) ? out : 4};
  Chain chain{type, {batch, head == Head::pool ? in : out}};
  Shape input{batch, in};
  input.append_range(space);
  chain.shape.append_range(space);
  const auto convolve = [&](std::string op, Shape weights, Attributes attributes) {
    chain.start(std::move(op), {{"X", type, {input}}, constant("W", type, std::move(weights))},
                std::move(attributes));
    if (biased) chain.spec.operands.push_back(constant("B", type, {out}));
  };
  const Integers pads(2 * space.size(), 1);
  switch (head) {
    case Head::pointwise: convolve("Conv", {out, in, 1, 1}, {}); break;
    case Head::dense: convolve("Conv", {out, in, 3, 3}, {{"pads", pads}}); break;
    case Head::depthwise: convolve("Conv", {out, 1, 3, 3}, {{"pads", pads}, {"group", in}}); break;
    case Head::grouped: convolve("Conv", {out, in / 4, 1, 1}, {{"group", 4}}); break;
    case Head::line: convolve("Conv", {out, in, 3}, {{"pads", pads}}); break;
    case Head::transposed: convolve("ConvTranspose", {in, out, 3, 3}, {{"pads", pads}}); break;
    case Head::product:
      chain.shape = biased ? Shape{6, out} : Shape{batch, 6, out};
      input = chain.shape;
      input.back() = in;
      chain.start("MatMul", {{"A", type, {input}}, constant("B", type, {in, out})});
      break;
    case Head::gemm:
      chain.shape = {6, out};
      chain.start("Gemm", {{"A", type, {{6, in}}}, constant("B", type, {out, in})},
                  {{"transB", 1}});
      if (biased) chain.spec.operands.push_back(constant("C", type, {out}));
      break;
    case Head::pool:
      chain.start(biased ? "AveragePool" : "MaxPool", {{"X", type, {input}}},
                  {{"kernel_shape", Integers{3, 3}}, {"pads", pads}});
      break;
  }
  return chain;
}

// Only some of these are one number for each channel, and the last two enlarge the result.
enum class Spread : std::uint8_t {
  scalar,
  channels,
  full_rank_channels,
  last_axis,
  whole,
  larger_rank,
  more_items
};

Shape constant_shape(Spread spread, const Shape& result) {
  Shape shape(result.size(), 1);
  shape[1] = result[1];
  switch (spread) {
    case Spread::scalar: return {};
    case Spread::channels: shape.erase(shape.begin()); break;
    case Spread::full_rank_channels: break;
    case Spread::last_axis: return {result.back()};
    case Spread::whole: return result;
    case Spread::larger_rank: shape.insert(shape.begin(), 1); break;
    case Spread::more_items: shape[0] = result[0] == 1 ? 3 : result[0]; break;
  }
  return shape;
}

enum class Middle : std::uint8_t {
  none,
  add,
  add_to,
  subtract_from,
  multiply,
  normalize,
  residual
};

void add_middle(Chain& chain, Middle middle, Spread spread) {
  const ElementType type = chain.type;
  const Shape shape = constant_shape(spread, chain.shape);
  const Shape channels{chain.shape[1]};
  switch (middle) {
    case Middle::none: break;
    case Middle::add: chain.then("Add", "A", {constant("B", type, shape)}); break;
    case Middle::add_to: chain.then("Add", "B", {constant("A", type, shape)}); break;
    case Middle::subtract_from: chain.then("Sub", "B", {constant("A", type, shape)}); break;
    case Middle::multiply: chain.then("Mul", "A", {constant("B", type, shape)}); break;
    case Middle::residual:
      chain.then("Add", "A", {{"B", type, {spread < Spread::last_axis ? chain.shape : shape}}});
      break;
    case Middle::normalize:
      chain.then("BatchNormalization", "X",
                 {constant("scale", type, channels), constant("B", type, channels),
                  constant("input_mean", type, channels),
                  constant("input_var", type, channels, Fill::positive)},
                 spread == Spread::scalar ? Attributes() : Attributes{{"epsilon", 0.125F}});
      break;
  }
}

// Parameters differ from case to case, so a kernel that is cached without them shows.
void add_activation(Chain& chain, const std::string& op, Random& random) {
  const float slope = random.pick({0.125F, 0.3F, -0.5F, 2.0F});
  if (op == "LeakyRelu" || op == "Elu" || op == "HardSigmoid") {
    chain.then(op, "X", {}, {{"alpha", slope}});
  } else if (op == "Clip") {
    chain.then(op, "input",
               {scalar("min", chain.type, random.pick({0.0, -1.0})),
                scalar("max", chain.type, random.pick({6.0, 0.5}))});
  } else if (op == "PRelu") {
    chain.then(op, "X",
               {constant("slope", chain.type, constant_shape(Spread::channels, chain.shape))});
  } else if (op == "Swish") {
    const std::string gated = chain.last();
    chain.then("Sigmoid", "X").then("Mul", "B", {Operand::from("A", gated)});
  } else if (!op.empty()) {
    chain.then(op, op == "Tanh" ? "input" : "X");
  }
}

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
  static constexpr std::array table{Generator{"Fusion", "Fusion", "", fusion}};
  return table;
}

}  // namespace plumb
