#include "reference/evaluate.h"

#include <ctime>

#include "reference/testing.h"
#include "reference/time_limit.h"

namespace plumb::reference {
namespace {

using enum ElementType;
using testing::ElementsAre;

TEST(Reference, SamePaddingPutsTheOddUnitOnItsSide) {
  const std::vector inputs{reals({1, 1, 3}, {1, 2, 3}), reals({1, 1, 2}, {10, 1})};
  EXPECT_THAT(value_of("Conv", inputs, {{"auto_pad", "SAME_UPPER"}}).reals,
              ElementsAre(12, 23, 30));
  EXPECT_THAT(value_of("Conv", inputs, {{"auto_pad", "SAME_LOWER"}}).reals, ElementsAre(1, 12, 23));
}

TEST(Reference, UnreachedTransposedOutputsHoldTheBias) {
  const Value y = value_of("ConvTranspose",
                           {reals({1, 1, 2}, {1, 2}), reals({1, 1, 2}, {10, 100}), reals({1}, {7})},
                           {{"strides", Integers{3}}, {"output_padding", Integers{1}}});
  EXPECT_THAT(y.reals, ElementsAre(17, 107, 7, 27, 207, 7));
  EXPECT_TRUE(y.bound.empty()) << "small integers sum exactly";
}

TEST(Reference, DilationKeepsItsPhaseInThePadding) {
  const Value y = value_of(
      "MaxPool", {reals({1, 1, 4}, {1, 9, 2, 8})},
      {{"kernel_shape", Integers{2}}, {"dilations", Integers{2}}, {"pads", Integers{1, 1}}});
  EXPECT_THAT(y.reals, ElementsAre(9, 2, 9, 2));
}

TEST(Reference, CeilModeDropsAWindowInThePaddingAndOldVersionsMayKeepIt) {
  const Attributes attributes{{"kernel_shape", Integers{2}},
                              {"strides", Integers{2}},
                              {"pads", Integers{1, 1}},
                              {"ceil_mode", 1}};
  const std::vector input{reals({1, 1, 5}, {1, 2, 3, 4, 5})};
  EXPECT_THAT(value_of("MaxPool", input, attributes).reals, ElementsAre(1, 3, 5));
  EXPECT_TRUE(run("MaxPool", input, attributes).other_readings.empty());
  EXPECT_EQ(run("MaxPool", input, attributes, 12).other_readings.size(), 1);
}

TEST(Reference, OverhangNeverCountsInAnAverage) {
  const Value y = value_of("AveragePool", {reals({1, 1, 9}, std::vector(9, 1.0))},
                           {{"kernel_shape", Integers{7}},
                            {"strides", Integers{3}},
                            {"pads", Integers{3, 3}},
                            {"ceil_mode", 1},
                            {"count_include_pad", 1}});
  EXPECT_THAT(y.reals, ElementsAre(4.0 / 7, 1, 6.0 / 7, 3.0 / 6));
}

TEST(Reference, SoftmaxFollowsItsVersion) {
  const std::vector input{reals({1, 2, 2}, {0, 0, 0, 0})};
  EXPECT_EQ(value_of("Softmax", input, {{"axis", 1}}, 11).reals[0], 0.25);
  EXPECT_EQ(value_of("Softmax", input, {{"axis", 1}}, 13).reals[0], 0.5);
}

TEST(Reference, WideIntegersNeverPassThroughDouble) {
  const std::int64_t odd = (std::int64_t{1} << 60) + 1;
  EXPECT_THAT(value_of("Add", {integers({}, {odd}), integers({}, {2})}).integers,
              ElementsAre(odd + 2));
  EXPECT_THAT(value_of("MatMul", {integers({1}, {odd}), integers({1}, {3})}).integers,
              ElementsAre(3 * odd));
  // Just above a tie of f32, which rounding to double first would hide.
  const Value cast = value_of("Cast", {integers({}, {odd + (std::int64_t{1} << 36)})}, {{"to", 1}});
  EXPECT_THAT(cast.reals, ElementsAre(0x1p60 + 0x1p37));
}

TEST(Reference, LeavesUndefinedWhatTheStandardDoes) {
  EXPECT_THAT(value_of("Add", {integers({2}, {100, 1}, i8), integers({}, {100}, i8)}).bound,
              ElementsAre(infinity, 0));
  EXPECT_THAT(value_of("Cast", {reals({2}, {300, -1.5})}, {{"to", 3}}).bound,
              ElementsAre(infinity, 0));
  EXPECT_THAT(run("ConvTranspose", {reals({1, 1, 1}, {1}), reals({1, 1, 1}, {1})},
                  {{"strides", Integers{3}}, {"auto_pad", "SAME_UPPER"}})
                  .undecidable,
              testing::HasSubstr("negative"));
}

TEST(Reference, ErrorsPassFromNodeToNode) {
  GraphBuilder graph(22);
  const auto x = graph.input("x", f16, {1});
  const auto sum = graph.node("Add", {x, graph.constant("tiny", reals({1}, {0x1p-12}, f16))});
  const auto scaled = graph.node("MatMul", {sum, graph.constant("k", reals({1, 1}, {1000}, f16))});
  graph.output(scaled);
  const std::vector input{reals({1}, {1}, f16)};
  // A device that stores the sum loses the tiny term.
  EXPECT_GE(evaluate(graph.model().graph, input).outputs[0].bound.at(0), 1000 * 0x1p-12);
  graph.output(graph.node("NonZero", {scaled}));
  EXPECT_THAT(evaluate(graph.model().graph, input).undecidable, testing::HasSubstr("NonZero"));
}

TEST(Reference, ASpecialValueWidensOnlyTheBoundsThatItTouches) {
  for (const double special : {infinity, not_a_number, -3e38}) {
    const Value y = value_of("MatMul", {reals({2, 1}, {special, 0.1}), reals({1}, {0.3})});
    EXPECT_LT(y.bound_at(1), 1e-8) << special;
  }
  const Value y = value_of("MatMul", {reals({2, 1}, {1e-40, 1e-30}), reals({1}, {1e30})});
  EXPECT_GE(y.bound_at(0), y.reals[0]) << "a subnormal factor may be flushed";
  EXPECT_LT(y.bound_at(1), 1e-6);
}

TEST(Reference, AnInfiniteWeightMayOrMayNotMeetThePadding) {
  const std::vector inputs{reals({1, 1, 1}, {1}), reals({1, 1, 2}, {infinity, 1})};
  EXPECT_NE(run("Conv", inputs, {{"pads", Integers{1, 0}}}).undecidable, "");
}

TEST(Reference, DeformedSamplesMayBeStoredInTheirType) {
  // The sample, 1 + 2^-11, is a tie in f16, and the weights cancel all but the rounding.
  const Value y = value_of(
      "DeformConv", {reals({1, 1, 3}, {1, 1 + 0x1p-10, 1}, f16), reals({1, 1, 2}, {1, -1}, f16),
                     reals({1, 2, 2}, {0.5, 0, 1, 0}, f16)});
  EXPECT_EQ(y.reals[0], 0x1p-11);
  EXPECT_GE(y.bound_at(0), 0x1p-11);
}

TEST(Reference, RefusesWrongTypesAndEndlessEmptyTensors) {
  EXPECT_THAT([] { run("Add", {reals({1}, {1}), integers({1}, {1})}); }, fails_with("i64"));
  EXPECT_THAT([] { run("Softmax", {integers({1}, {1})}); }, fails_with("i64"));
  EXPECT_THAT([] { run("Softmax", {reals({1LL << 40, 0}, {})}); }, fails_with("too large"));
}

TEST(Reference, BadOperandsAreNamed) {
  const Tensor x = reals({1, 2, 1}, {1, 2});
  EXPECT_THAT([&] { run("Conv", {x, reals({1, 1, 1}, {1})}); },
              fails_with("Conv-22: the input has 2 channels"));
  EXPECT_THAT([&] { run("Conv", {x, x}, {{"strides", Integers{0}}}); }, fails_with("strides must"));
  EXPECT_THAT([&] { run("Add", {x, reals({3, 1}, {1, 2, 3})}); }, fails_with("do not broadcast"));
  EXPECT_THAT([&] { run("Dropout", {x}, {}, 6); }, fails_with<Unsupported>("lacks Dropout-6"));
}

// Each iteration of the outer loop is a whole inner loop, so no count of iterations ends it soon.
TEST(Reference, ALoopThatNeverEndsRunsOutOfTime) {
  const auto body_of = [](const std::string& name, const std::shared_ptr<const Graph>& inner) {
    GraphBuilder body(22, name);
    body.input(name + "_i", i64, {});
    const std::string goes_on = body.input(name + "_goes_on", boolean, {});
    const std::string x = body.input(name + "_x", f32, {1});
    body.output(body.node("Identity", {goes_on}));
    body.output(inner ? body.node("Loop", {"in0", "", x}, {{"body", inner}})
                      : body.node("Neg", {x}));
    return body.subgraph();
  };
  const std::vector inputs{integers({}, {100000}), integers({}, {1}, boolean), reals({1}, {1})};
  limit_time(std::chrono::milliseconds(50));
  EXPECT_THAT([&] { run("Loop", inputs, {{"body", body_of("outer", body_of("inner", nullptr))}}); },
              fails_with("has not finished within 0.05 s"));
  limit_time(std::chrono::minutes(1));
}

// Every value is an output too.
TEST(Reference, TimeGrowsInStepWithTheNodes) {
  const auto seconds_for = [](int count) {
    const std::vector inputs{reals({2}, {1, 2})};
    Graph graph = one_node("Neg", inputs);
    for (int i = 1; i < count; ++i) {
      Node node = graph.nodes.back();
      node.inputs = std::exchange(node.outputs, {text("value{}", i)});
      graph.outputs.push_back({node.outputs[0]});
      graph.nodes.push_back(std::move(node));
    }
    const std::clock_t start = std::clock();
    EXPECT_THAT(evaluate(graph, inputs).outputs.back().reals, ElementsAre(1, 2));
    return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  };
  EXPECT_LT(seconds_for(100000), 40 * seconds_for(10000));
}

}  // namespace
}  // namespace plumb::reference
