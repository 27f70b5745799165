#include "conformance/generators/chain.h"

namespace plumb::chains {
namespace {

using enum ElementType;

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

}  // namespace

Operand constant(std::string name, ElementType type, Shape shape, std::optional<Fill> fill) {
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

}  // namespace plumb::chains
