// What the CPU and GPU devices do to whole graphs.

#include <algorithm>
#include <utility>

#include "models/builder.h"
#include "models/testing.h"
#include "plugins/host/core.h"

namespace plumb {
namespace {

using enum ElementType;
using testing::Contains;
using testing::DoubleNear;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::Not;
using testing::Pointwise;

Tensor wave(const Shape& shape, double level = 0) {
  std::vector<double> values(element_count(shape));
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = level + std::sin(1.7 * static_cast<double>(i + values.size()));
  return reals(shape, values);
}

class WholeGraph : public testing::TestWithParam<std::string> {
 protected:
  static InferRequest request(const Model& model, const std::string& device,
                              const Properties& properties = {}) {
    Core core;
    core.set_properties(device, properties);
    return core.compile_model(model, device).create_infer_request();
  }

  // Runs the model on each input in turn, checks it against the reference, and returns the kernels
  // of the last run.
  static std::vector<std::string> kernels(const Model& model, const std::vector<Tensor>& inputs,
                                          const Properties& properties = {}) {
    InferRequest own = request(model, GetParam(), properties);
    InferRequest truth = request(model, "REFERENCE");
    for (const Tensor& input : inputs) {
      for (InferRequest* each : {&own, &truth}) {
        each->set_input(0, input);
        each->infer();
      }
      for (std::size_t i = 0; i < model.graph.outputs.size(); ++i) {
        EXPECT_EQ(own.output(i).shape(), truth.output(i).shape());
        EXPECT_THAT(own.output(i).reals(), Pointwise(DoubleNear(1e-3), truth.output(i).reals()));
      }
    }
    return own.kernels();
  }

  std::string normalized_convolution(const std::string& x, const std::string& name) {
    const auto sum = graph.node("Conv", {x, graph.constant(name, wave({16, 16, 3, 3}))},
                                {{"pads", Integers{1, 1, 1, 1}}});
    const auto any = graph.constant(name + "_any", wave({16}));
    const auto variance = graph.constant(name + "_variance", wave({16}, 20));
    return graph.node("BatchNormalization", {sum, any, any, any, variance});
  }

  GraphBuilder graph{22};
};

INSTANTIATE_TEST_SUITE_P(On, WholeGraph, testing::Values("CPU", "GPU"),
                         [](const auto& test) { return test.param; });

TEST_P(WholeGraph, AResidualBlockRunsAsItsConvolutionsAlone) {
  const auto x = graph.input("x", f32, {1, 16, Dimension::dynamic, 8});
  const auto inner = graph.node("Relu", {normalized_convolution(x, "first")});
  graph.output(
      graph.node("Relu", {graph.node("Add", {x, normalized_convolution(inner, "second")})}));
  const std::vector inputs{wave({1, 16, 8, 8}), wave({1, 16, 5, 8})};
  EXPECT_THAT(kernels(graph.model(), inputs), testing::SizeIs(1));
  EXPECT_THAT(kernels(graph.model(), inputs, {{"OPTIMIZE", "false"}}),
              testing::SizeIs(testing::Gt(1)));
}

TEST_P(WholeGraph, AResidualThatBroadcastsInSomeRunsIsFusedOnlyInTheOthers) {
  const auto x = graph.input("x", f32, {Dimension::dynamic, Dimension::dynamic, 4});
  const auto rows = graph.node("Reshape", {x, graph.constant("shape", integers({3}, {1, -1, 4}))});
  const auto product = graph.node("MatMul", {x, graph.constant("w", wave({4, 4}))});
  graph.output(graph.node("Relu", {graph.node("Add", {product, rows})}));
  EXPECT_THAT(kernels(graph.model(), {wave({3, 1, 4}), wave({1, 3, 4})}), Not(Contains("formula")));
  EXPECT_THAT(kernels(graph.model(), {wave({1, 3, 4}), wave({3, 1, 4})}), Contains("formula"));
}

TEST_P(WholeGraph, AValueWithTwoReadersIsNotFusedAway) {
  const auto sum = normalized_convolution(graph.input("x", f32, {1, 16, 4, 4}), "w");
  graph.output(graph.node("Relu", {sum}));
  graph.output(graph.node("Flatten", {sum}));
  EXPECT_THAT(kernels(graph.model(), {wave({1, 16, 4, 4})}), Not(IsEmpty()));
}

TEST_P(WholeGraph, ConstantsAndShapesAreWorkedOutOnce) {
  const auto x = graph.input("x", f32, {Dimension::dynamic, 3});
  const auto reversed = graph.node(
      "Gather", {graph.node("Shape", {x}), graph.constant("order", integers({2}, {1, 0}))});
  graph.output(graph.node("Reshape", {x, reversed}));
  graph.output(graph.node("Transpose", {graph.node("Sin", {graph.constant("w", wave({2, 3}))})}));
  EXPECT_THAT(kernels(graph.model(), {wave({2, 3}), wave({5, 3}), wave({5, 3}, 1)}), IsEmpty());
  EXPECT_THAT(kernels(graph.model(), {wave({2, 3}), wave({5, 3})}), Contains("formula"));
}

TEST_P(WholeGraph, AResidualThatFollowsFromShapesIsNeverThatOfTheLastRun) {
  const auto x = graph.input("x", f32, {Dimension::dynamic, 2});
  const auto total = graph.node("ReduceSum", {x, graph.constant("axes", integers({1}, {0}))});
  const auto product = graph.node("MatMul", {total, graph.constant("w", wave({2, 2}))});
  const auto count = graph.node("Cast", {graph.node("Size", {x})}, {{"to", std::int64_t{1}}});
  graph.output(graph.node(
      "Add",
      {product, graph.node("Expand", {count, graph.constant("shape", integers({2}, {1, 2}))})}));
  EXPECT_THAT(kernels(graph.model(), {wave({3, 2}), wave({5, 2})}), Contains("formula"));
}

// On the CPU each of these reads a convolution's result in oneDNN's own layout.
TEST_P(WholeGraph, LayersAfterAConvolutionSeeItsElementsInOrder) {
  const auto x = graph.input("x", f32, {2, 5, 6, 7});
  const auto a = graph.node("Conv", {x, graph.constant("a", wave({20, 5, 3, 3}))});
  const auto b = graph.node("Conv", {x, graph.constant("b", wave({20, 5, 3, 3}, 0.1))});
  const auto any = graph.constant("any", wave({20}, 2));
  const Attributes window{{"kernel_shape", Integers{2, 2}}};
  for (const std::string& y :
       {graph.node("Sigmoid", {a}), graph.node("Sub", {a, b}), graph.node("Erf", {b}),
        graph.node("Flatten", {a}), graph.node("Concat", {a, b}, {{"axis", std::int64_t{1}}}),
        graph.node("Concat", {a, graph.node("Erf", {b})}, {{"axis", std::int64_t{-1}}}),
        graph.node("BatchNormalization", {a, any, any, any, any}), graph.node("Softmax", {a}),
        graph.node("LRN", {a}, {{"size", std::int64_t{5}}, {"alpha", 0.5F}}),
        graph.node("GlobalAveragePool", {a}), graph.node("MaxPool", {a}, window),
        graph.node("AveragePool", {b}, window)}) {
    graph.output(y);
  }
  EXPECT_THAT(kernels(graph.model(), {wave({2, 5, 6, 7})}), Not(IsEmpty()));
}

TEST_P(WholeGraph, AResidualThatIsReadAgainIsNotOverwritten) {
  const auto first = normalized_convolution(graph.input("x", f32, {1, 16, 6, 6}), "first");
  const auto block = [&](const std::string& x, const std::string& name) {
    return graph.node("Add", {normalized_convolution(graph.node("Tanh", {x}), name), x});
  };
  const auto second = block(first, "second");
  const auto same = graph.node("Identity", {second});
  const auto third = block(second, "third");
  const auto fourth = block(third, "fourth");
  graph.output(graph.node("Add", {normalized_convolution(fourth, "fifth"), fourth}));
  graph.output(graph.node("Neg", {first}));
  graph.output(graph.node("Neg", {same}));
  EXPECT_THAT(kernels(graph.model(), {wave({1, 16, 6, 6}), wave({1, 16, 6, 6}, 1)}),
              Not(IsEmpty()));
}

TEST_P(WholeGraph, ViewsOfViewsKeepTheirElements) {
  const auto list = [&](const Integers& numbers) {
    return graph.constant("list" + join(numbers, "_"), integers({std::ssize(numbers)}, numbers));
  };
  const auto sums = normalized_convolution(graph.input("x", f32, {2, 16, 5, 9}), "first");
  const auto groups = graph.node("Reshape", {sums, list({2, 4, 4, 5, 9})});
  const auto crossed = graph.node("Transpose", {groups}, {{"perm", Integers{0, 2, 1, 3, 4}}});
  const auto shuffled = graph.node("Reshape", {crossed, list({2, 16, 5, 9})});
  graph.output(normalized_convolution(shuffled, "second"));
  const auto backwards = graph.node("Slice", {sums, list({14}), list({2}), list({1}), list({-3})});
  graph.output(graph.node("Erf", {graph.node("Reshape", {backwards, list({2, 2, 2, 45})})}));
  graph.output(graph.node("Erf", {graph.node("Reshape", {shuffled, list({6, 240})})}));
  graph.output(graph.node("Relu", {graph.node("Pad", {sums, list({0, 1, 0, 2, 0, 0, 3, 1})})}));
  EXPECT_THAT(kernels(graph.model(), {wave({2, 16, 5, 9})}), Not(IsEmpty()));
}

TEST_P(WholeGraph, ConcatenationsThatGrowFromOneAnotherStayApart) {
  const auto join = [&](const std::string& a, const std::string& b) {
    return graph.node("Concat", {a, b}, {{"axis", std::int64_t{1}}});
  };
  const auto x = normalized_convolution(graph.input("x", f32, {2, 16, 3, 4}), "first");
  std::string all = x;
  for (const char* op : {"Erf", "Tanh", "Sin", "Cos", "Atan", "Abs", "Sigmoid"}) {
    const auto before = std::exchange(all, join(all, graph.node(op, {x})));
    const auto branch = join(before, graph.node("Neg", {x}));
    for (const std::string& y : {all, branch}) graph.output(graph.node("Relu", {y}));
  }
  EXPECT_THAT(kernels(graph.model(), {wave({2, 16, 3, 4}), wave({2, 16, 3, 4}, 1)}),
              Not(IsEmpty()));
}

TEST_P(WholeGraph, HeadsAreMultipliedWhereTheyLie) {
  const auto x = graph.input("x", f32, {Dimension::dynamic, 7, 3, 20});
  const auto heads = graph.node("Transpose", {x}, {{"perm", Integers{0, 2, 1, 3}}});
  const auto keys = graph.node("Transpose", {x}, {{"perm", Integers{0, 2, 3, 1}}});
  graph.output(graph.node("MatMul", {graph.node("MatMul", {heads, keys}), heads}));
  EXPECT_THAT(kernels(graph.model(), {wave({2, 7, 3, 20}), wave({1, 7, 3, 20})}), Not(IsEmpty()));
}

class SpelledOutNormalization : public WholeGraph {
 protected:
  // Returns the centred input. The chain's result is an output.
  std::string spell_out(double exponent) {
    const auto last = graph.constant("last", integers({1}, {-1}));
    const auto x = graph.input("x", f32, {3, 20});
    auto centred = graph.node("Sub", {x, graph.node("ReduceMean", {x, last})});
    const auto squares = graph.node("Pow", {centred, graph.constant("p", reals({}, {exponent}))});
    const auto variance = graph.node("Add", {graph.node("ReduceMean", {squares, last}),
                                             graph.constant("epsilon", reals({}, {0.25}))});
    const auto normal = graph.node("Div", {centred, graph.node("Sqrt", {variance})});
    const auto scaled = graph.node("Mul", {graph.constant("scale", wave({20})), normal});
    graph.output(graph.node("Add", {scaled, graph.constant("bias", wave({20}, 1))}));
    return centred;
  }

  bool is_joined() {
    return std::ranges::any_of(
        kernels(graph.model(), {wave({3, 20})}),
        [](const std::string& name) { return name.starts_with("layer_normalization:"); });
  }
};

INSTANTIATE_TEST_SUITE_P(On, SpelledOutNormalization, testing::Values("CPU", "GPU"),
                         [](const auto& test) { return test.param; });

TEST_P(SpelledOutNormalization, RunsAsOneOperator) {
  spell_out(2);
  EXPECT_EQ(is_joined(), GetParam() == "CPU");
}

TEST_P(SpelledOutNormalization, IsLeftAloneWithAnotherPower) {
  spell_out(4);
  EXPECT_FALSE(is_joined());
}

TEST_P(SpelledOutNormalization, IsLeftAloneIfAPartIsReadElsewhere) {
  graph.output(spell_out(2));
  EXPECT_FALSE(is_joined());
}

TEST_P(WholeGraph, AChainLongerThanOneFormulaIsSplit) {
  std::string x = graph.input("x", f32, {3, 50});
  for (int i = 0; i < 80; ++i) {
    x = graph.node("Tanh",
                   {graph.node("Sub", {x, graph.constant(text("c{}", i), wave({50}, i % 3))})});
  }
  graph.output(x);
  EXPECT_THAT(kernels(graph.model(), {wave({3, 50})}), Contains("formula"));
}

TEST_P(WholeGraph, AFailedRunLeavesTheModelUsable) {
  const auto x = graph.input("x", f32, {Dimension::dynamic});
  const auto folded = graph.node("Exp", {graph.node("Neg", {graph.constant("w", wave({3}))})});
  graph.output(graph.node("Add", {x, folded}));
  InferRequest own = request(graph.model(), GetParam());
  own.set_input(0, wave({2}));
  EXPECT_THAT([&] { own.infer(); }, fails_with("do not broadcast"));
  own.set_input(0, reals({1}, {0}));
  own.infer();
  EXPECT_NEAR(own.output(0).reals().at(0), std::exp(-wave({3}).reals()[0]), 1e-5);
}

TEST_P(WholeGraph, AnIndexOutOfRangeReadsZero) {
  graph.output(graph.node(
      "Gather", {graph.constant("table", reals({2, 2}, {1, 2, 3, 4})), graph.input("i", i64, {3})},
      {{"axis", std::int64_t{1}}}));
  InferRequest own = request(graph.model(), GetParam());
  own.set_input(0, integers({3}, {2, -1, INT64_MIN}));
  own.infer();
  EXPECT_THAT(own.output(0).reals(), ElementsAre(0, 2, 0, 0, 4, 0));
}

TEST_P(WholeGraph, OptimizeIsTrueOrFalse) {
  EXPECT_THAT([] { Core().set_properties(GetParam(), {{"OPTIMIZE", "no"}}); },
              fails_with("true or false"));
}

}  // namespace
}  // namespace plumb
