// Which nodes reach oneDNN's primitives, and which must not.

#include "models/builder.h"
#include "models/testing.h"
#include "plugins/host/core.h"

namespace plumb {
namespace {

using enum ElementType;
using testing::Contains;
using testing::Not;
using testing::StartsWith;

Tensor ramp(const Shape& shape) {
  std::vector<double> values(element_count(shape));
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = static_cast<double>(i % 13) / 16 - 0.3;
  return reals(shape, values);
}

class CpuLayers : public testing::Test {
 protected:
  std::string constant(const Tensor& tensor) {
    return graph.constant(text("c{}", constants++), tensor);
  }

  // The kernels of a second run, which finds the weights packed. Both must match the reference.
  std::vector<std::string> kernels(const std::vector<std::string>& outputs, const Tensor& input) {
    for (const std::string& y : outputs) graph.output(y);
    Core core;
    InferRequest own = core.compile_model(graph.model(), "CPU").create_infer_request();
    InferRequest truth = core.compile_model(graph.model(), "REFERENCE").create_infer_request();
    for (InferRequest* each : {&truth, &own, &own}) {
      each->set_input(0, input);
      each->infer();
      for (std::size_t i = 0; i < outputs.size(); ++i) {
        EXPECT_THAT(each->output(i).reals(),
                    testing::Pointwise(testing::DoubleNear(1e-4), truth.output(i).reals()))
            << outputs[i];
      }
    }
    return own.kernels();
  }

  GraphBuilder graph{22};
  int constants = 0;
};

TEST_F(CpuLayers, EachPrimitiveRuns) {
  const Shape shape{2, 4, 16};
  const auto x = graph.input("x", f32, shape);
  const auto channels = constant(ramp({4}));
  const auto recurrent = [&](const std::string& op, std::int64_t gates) {
    return graph.node(op,
                      {x, constant(ramp({1, gates * 3, 16})), constant(ramp({1, gates * 3, 3}))},
                      {{"hidden_size", std::int64_t{3}}});
  };
  const auto ran =
      kernels({graph.node("ReduceSum", {x, constant(integers({1}, {2}))}),
               graph.node("PRelu", {x, constant(ramp({4, 1}))}),
               graph.node("Resize", {x, "", constant(reals({3}, {1, 1, 2}))}), recurrent("RNN", 1),
               recurrent("GRU", 3), recurrent("LSTM", 4),
               graph.node("InstanceNormalization", {x, channels, channels}),
               graph.node("Transpose", {x}, {{"perm", Integers{1, 0, 2}}}),
               graph.node("Sub", {x, constant(ramp(shape))}), graph.node("Sum", {x, x, x})},
              ramp(shape));
  for (const char* primitive : {"reduction:", "prelu:", "resampling:", "rnn:",
                                "group_normalization:", "reorder:", "binary:", "sum:"})
    EXPECT_THAT(ran, Contains(StartsWith(primitive)));
}

TEST_F(CpuLayers, AResizeReadsAConvolutionInItsOwnLayout) {
  const auto sums =
      graph.node("Conv", {graph.input("x", f32, {1, 5, 6, 7}), constant(ramp({20, 5, 3, 3}))});
  const auto y = graph.node("Resize", {sums, "", constant(reals({4}, {1, 1, 2, 3}))},
                            {{"mode", std::string("linear")}});
  EXPECT_THAT(kernels({y}, ramp({1, 5, 6, 7})), Contains(StartsWith("resampling:")));
}

TEST_F(CpuLayers, ANormalizationTakesInTheScaleTheShiftAndTheReluAfterIt) {
  const auto sums =
      graph.node("Conv", {graph.input("x", f32, {1, 5, 6, 7}), constant(ramp({20, 5, 3, 3}))});
  const auto both = graph.node("Concat", {sums, sums}, {{"axis", std::int64_t{1}}});
  const auto any = constant(ramp({40}));
  const auto variance = constant(reals({40}, std::vector(40, 2.0)));
  auto y = graph.node("BatchNormalization", {both, any, any, any, variance});
  for (const char* op : {"Mul", "Add"}) y = graph.node(op, {y, constant(ramp({40, 1, 1}))});
  const auto ran = kernels({graph.node("Relu", {y})}, ramp({1, 5, 6, 7}));
  EXPECT_THAT(ran, Contains(StartsWith("batch_normalization:")));
  EXPECT_THAT(ran, Not(Contains("formula")));
}

TEST_F(CpuLayers, ASinglePixelIsResizedByAFormula) {
  const auto y = graph.node(
      "Resize", {graph.input("x", f32, {2, 6, 1, 1}), "", constant(reals({4}, {1, 1, 2, 3}))});
  EXPECT_THAT(kernels({y}, ramp({2, 6, 1, 1})), Not(Contains(StartsWith("resampling:"))));
}

// 1,024 products of 255 and 127, less one, make an odd number that f32 cannot hold.
TEST_F(CpuLayers, ConstantIntegerWeightsGiveExactSums) {
  Integers factors(2048, 127);
  factors[0] = 126;
  graph.output(graph.node("MatMulInteger", {graph.input("x", u8, {1, 1024}),
                                            constant(integers({1024, 2}, factors, i8))}));
  InferRequest own = Core().compile_model(graph.model(), "CPU").create_infer_request();
  own.set_input(0, integers({1, 1024}, Integers(1024, 255), u8));
  own.infer();
  EXPECT_THAT(own.output(0).integers(), testing::ElementsAre(33161985, 33162240));
}

TEST_F(CpuLayers, AMaximumMayBeMinusInfinity) {
  const auto y = graph.node("ReduceMax", {graph.input("x", f32, {2})});
  EXPECT_THAT(kernels({y}, reals({2}, {-infinity, -infinity})),
              Not(Contains(StartsWith("reduction:"))));
}

}  // namespace
}  // namespace plumb
