// Where the reference must decide although an operand is inexact, and where it must not.

#include "reference/testing.h"

namespace plumb::reference {
namespace {

using enum ElementType;

TEST(OpenCases, AComputedScaleLeavesAQuantizedConvolutionDecidable) {
  GraphBuilder graph(22);
  const auto bytes = [&](const char* name, const Shape& shape, std::int64_t value) {
    return graph.constant(name, Tensor::from_integers(u8, shape, Integers{value}));
  };
  const std::string third = graph.input("third", f32, {});
  const std::string scale = graph.node("Mul", {third, third});
  const std::string zero = bytes("zero", {}, 0);
  const std::string one = graph.constant("one", reals({}, {1}));
  graph.output(graph.node("QLinearConv", {bytes("x", {1, 1, 1}, 90), scale, zero,
                                          bytes("w", {1, 1, 1}, 2), one, zero, one, zero}));
  const Evaluation result = evaluate(graph.model().graph, std::array{reals({}, {1.0 / 3})});
  EXPECT_EQ(result.undecidable, "");
  EXPECT_EQ(result.outputs[0].integers, Integers{20});
}

TEST(OpenCases, ACentredBoxOfNegativeWidthIsUndecidable) {
  const auto undecidable = [](double width) {
    return run("NonMaxSuppression", {reals({1, 1, 4}, {0, 0, width, 1}), reals({1, 1, 1}, {1})},
               {{"center_point_box", 1}})
        .undecidable;
  };
  EXPECT_EQ(undecidable(1), "");
  EXPECT_THAT(undecidable(-1), testing::HasSubstr("negative width"));
}

}  // namespace
}  // namespace plumb::reference
