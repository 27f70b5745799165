// A replay must never give what an earlier run computed or decided.

#include <algorithm>
#include <thread>

#include "models/builder.h"
#include "models/testing.h"
#include "plugins/host/core.h"

namespace plumb {
namespace {

using enum ElementType;
using Inputs = std::vector<Tensor>;
using Numbers = std::vector<std::vector<double>>;

Tensor wave(const Shape& shape, double phase) {
  std::vector<double> values(element_count(shape));
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = std::sin(1.7 * static_cast<double>(i) + phase);
  return reals(shape, values);
}

class Replays : public testing::Test {
 protected:
  [[nodiscard]] CompiledModel compiled(const Properties& properties) const {
    Core core;
    core.set_properties("CPU", properties);
    return core.compile_model(graph.model(), "CPU");
  }

  // Each output, after its shape.
  [[nodiscard]] static Numbers results(InferRequest& request, const Inputs& inputs,
                                       std::size_t outputs) {
    for (std::size_t i = 0; i < inputs.size(); ++i) request.set_input(i, inputs[i]);
    request.infer();
    Numbers all;
    all.reserve(outputs);
    for (std::size_t i = 0; i < outputs; ++i) {
      const Tensor& y = request.output(i);
      std::vector<double>& numbers = all.emplace_back(std::from_range, y.shape());
      is_real(y.type()) ? numbers.append_range(y.reals()) : numbers.append_range(y.integers());
    }
    return all;
  }

  // Compares each run with a model that never replays. Returns a letter for each: r if it was
  // replayed, d if a replay was dropped, and n if it ran node by node.
  [[nodiscard]] std::string course(const std::vector<Inputs>& runs) const {
    testing::internal::CaptureStderr();
    const CompiledModel model = compiled({{"VERBOSE", "true"}});
    testing::internal::GetCapturedStderr();
    InferRequest own = model.create_infer_request();
    InferRequest plain = compiled({{"OPTIMIZE", "false"}}).create_infer_request();
    std::string letters;
    for (const Inputs& inputs : runs) {
      testing::internal::CaptureStderr();
      const Numbers got = results(own, inputs, model.outputs.size());
      const std::string trace = testing::internal::GetCapturedStderr();
      letters += trace.contains("run the recorded")    ? 'r'
                 : trace.contains("drop the recorded") ? 'd'
                                                       : 'n';
      const Numbers wanted = results(plain, inputs, model.outputs.size());
      for (std::size_t i = 0; i < got.size(); ++i) {
        EXPECT_THAT(got[i], testing::Pointwise(testing::NanSensitiveDoubleNear(1e-4), wanted[i]))
            << "output " << i << " after " << letters;
      }
    }
    return letters;
  }

  // One run for each of the heights, on other data each time.
  static std::vector<Inputs> images(const Integers& heights) {
    std::vector<Inputs> runs;
    runs.reserve(heights.size());
    for (const std::int64_t height : heights)
      runs.push_back({wave({1, 4, height, 6}, static_cast<double>(runs.size()))});
    return runs;
  }

  void add_network() {
    const auto x = graph.input("x", f32, {1, 4, Dimension::dynamic, 6});
    const auto w = graph.constant("w", wave({4, 4, 3, 3}, 0));
    const auto convolved = [&](const std::string& from) {
      return graph.node("Conv", {from, w}, {{"pads", Integers{1, 1, 1, 1}}});
    };
    const auto first = graph.node("Tanh", {convolved(x)});
    const auto second = graph.node("Add", {convolved(graph.node("Erf", {first})), first});
    std::string all = second;
    for (const char* op : {"Sin", "Cos", "Abs"})
      all = graph.node("Concat", {all, graph.node(op, {second})}, {{"axis", std::int64_t{1}}});
    graph.output(graph.node("Softmax", {graph.node("Flatten", {all})}));
    graph.output(graph.node("Reshape", {second, graph.node("Shape", {x})}));
    graph.output(graph.node("Resize", {x, "", graph.constant("scales", reals({4}, {1, 1, 2, 2}))},
                            {{"mode", std::string("cubic")}}));
    graph.output(graph.node("Identity", {x}));
  }

  GraphBuilder graph{22};
};

TEST_F(Replays, FollowTheData) {
  add_network();
  EXPECT_EQ(course(images({5, 5, 5, 5})), "nnrr");
}

TEST_F(Replays, FollowTheDataThroughTheDevicesOwnLoops) {
  const auto x = graph.input("x", f32, {1, 4, 32, 6});
  const auto reshaped = [&](const std::string& from, const Integers& shape) {
    return graph.node("Reshape", {from, graph.constant(text("to{}", to_string(shape)),
                                                       integers({std::ssize(shape)}, shape))});
  };
  const auto bytes = graph.node("QuantizeLinear", {x, graph.constant("scale", reals({}, {0.01}))});
  const auto matrix = reshaped(bytes, {24, 32});
  graph.output(graph.node("Transpose", {matrix}));
  graph.output(graph.node("ReduceMax", {bytes, graph.constant("axes", integers({2}, {1, 3}))}));
  graph.output(
      graph.node("ConvInteger", {reshaped(bytes, {8, 4, 4, 6}), reshaped(bytes, {16, 4, 3, 4})}));
  graph.output(graph.node("ConvTranspose", {x, reshaped(x, {4, 2, 16, 6})}));
  graph.output(graph.node(
      "MatMul", {graph.node("ReduceMin",
                            {reshaped(x, {32, 24}), graph.constant("first", integers({1}, {0}))}),
                 graph.node("Cast", {matrix}, {{"to", std::int64_t{1}}})}));
  graph.output(graph.node("TopK", {reshaped(x, {768}), graph.constant("all", integers({1}, {768}))},
                          {}, 2)[1]);
  EXPECT_EQ(course(images({32, 32, 32, 32})), "nnrr");
}

TEST_F(Replays, AreForOneSetOfShapes) {
  add_network();
  EXPECT_EQ(course(images({5, 5, 5, 3, 5, 3, 3, 3, 5})), "nnrnrnnrn");
}

TEST_F(Replays, EndWhenAShapeLikeInputChanges) {
  graph.output(graph.node("Tile", {graph.input("x", f32, {2, 3}), graph.input("n", i64, {2})}));
  const Inputs wide{wave({2, 3}, 0), integers({2}, {1, 2})};
  const Inputs tall{wave({2, 3}, 1), integers({2}, {2, 1})};
  EXPECT_EQ(course({wide, wide, wide, tall, tall, tall, tall, tall, tall, tall, wide}),
            "nnrdnnnnnrd");
}

TEST_F(Replays, EndWhenTheDataGiveAnotherShapeAfterAnOutputIsWritten) {
  const auto x = graph.input("x", f32, {4});
  graph.output(graph.node("Neg", {x}));
  graph.output(graph.node("NonZero", {x}));
  EXPECT_EQ(course({{reals({4}, {0, 1, 2, 0})},
                    {reals({4}, {3, 0, 4, 0})},
                    {reals({4}, {0, 0, 5, 6})},
                    {reals({4}, {7, 8, 0, 9})}}),
            "nnrd");
}

TEST_F(Replays, EndWhenTheDataNoLongerSuitAPrimitive) {
  graph.output(graph.node("ReduceMax", {graph.input("x", f32, {2})}));
  const Inputs finite{reals({2}, {1, 2})};
  const Inputs endless{reals({2}, {-infinity, -infinity})};
  EXPECT_EQ(course({finite, finite, finite, endless}), "nnrd");
  EXPECT_EQ(course({endless, endless, endless, finite}), "nnrd");
}

TEST_F(Replays, EndWhenALoopStopsElsewhere) {
  GraphBuilder body(22, "body");
  body.input("trip", i64, {});
  body.input("goes_on", boolean, {});
  const auto before = body.input("before", f32, {});
  const auto doubled = body.node("Add", {before, before});
  body.output(body.node("Less", {doubled, body.constant("limit", reals({}, {100}))}));
  body.output(doubled);
  const auto start = graph.constant("start", integers({}, {1}, boolean));
  graph.output(ValueInfo::of(
      graph.node("Loop", {"", start, graph.input("x", f32, {})}, {{"body", body.subgraph()}}), f32,
      {}));
  EXPECT_EQ(course({{reals({}, {7})}, {reals({}, {8})}, {reals({}, {9})}, {reals({}, {1})}}),
            "nnrd");
}

TEST_F(Replays, DrawTheRandomNumbersThatAPlainRunDraws) {
  const auto x = graph.input("x", f32, {3});
  graph.output(graph.node("RandomNormalLike", {x}, {{"seed", 1.0F}}));
  graph.output(graph.node("NonZero", {x}));
  const Inputs two{reals({3}, {0, 1, 2})};
  const Inputs one{reals({3}, {0, 1, 0})};
  EXPECT_EQ(course({two, two, two, two, one, one}), "nnrrdn");
}

TEST_F(Replays, NeverStandForAKernelThatSizesItsOwnOutput) {
  graph.output(graph.node("NonMaxSuppression", {graph.input("boxes", f32, {1, 9, 4}),
                                                graph.input("scores", f32, {1, 1, 9}),
                                                graph.constant("most", integers({1}, {9}))}));
  const auto scene = [](double phase) {
    return Inputs{wave({1, 9, 4}, phase), wave({1, 1, 9}, phase)};
  };
  EXPECT_EQ(course({scene(0), scene(1), scene(2), scene(3)}), "nnnn");
}

TEST_F(Replays, ServeConcurrentRequests) {
  add_network();
  const CompiledModel model = compiled({});
  InferRequest plain = compiled({{"OPTIMIZE", "false"}}).create_infer_request();
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (const Inputs& inputs : images({5, 5, 5, 3})) {
    threads.emplace_back([&model, inputs, wanted = results(plain, inputs, 2)[1]] {
      InferRequest own = model.create_infer_request();
      for (int i = 0; i < 30; ++i) {
        ASSERT_THAT(results(own, inputs, 2)[1],
                    testing::Pointwise(testing::DoubleNear(1e-4), wanted));
      }
    });
  }
}

}  // namespace
}  // namespace plumb
