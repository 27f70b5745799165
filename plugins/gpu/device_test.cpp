#include <chrono>

#include "models/builder.h"
#include "models/testing.h"
#include "plugins/host/core.h"

namespace plumb {
namespace {

InferRequest square_of(std::int64_t extent, const Properties& properties) {
  GraphBuilder graph(22);
  const auto x = graph.input("x", ElementType::f32, {extent, extent});
  graph.output(graph.node("MatMul", {x, x}));
  InferRequest request =
      Core().compile_model(graph.model(), "GPU", properties).create_infer_request();
  request.set_input(0, reals({extent, extent}, std::vector<double>(extent * extent, 1)));
  request.infer();
  return request;
}

TEST(GpuProfiling, IsOffUnlessAskedFor) {
  EXPECT_EQ(square_of(4, {}).device_seconds(), std::nullopt);
  EXPECT_THAT([] { square_of(4, {{"PROFILING", "1"}}); }, fails_with("true or false"));
}

TEST(GpuProfiling, TellsAPartOfEachRunsTime) {
  InferRequest request = square_of(128, {{"PROFILING", "true"}});
  for (int run = 0; run < 20; ++run) {
    const auto start = std::chrono::steady_clock::now();
    request.infer();
    const std::chrono::duration<double> whole = std::chrono::steady_clock::now() - start;
    EXPECT_GT(request.device_seconds(), 0);
    EXPECT_LT(request.device_seconds(), whole.count());
  }
}

}  // namespace
}  // namespace plumb
