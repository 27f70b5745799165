// Work that the GPU device gathers into few launches, across the limits of one launch.

#include "tools/conformance/gpu_kernels_testing.h"

namespace plumb {
namespace {

using testing::Contains;
using testing::Not;

class GpuChains : public Program {
 protected:
  std::set<std::string> kernels_passing(const std::vector<std::string>& ids) {
    EXPECT_EQ(conformance(text("--device GPU --jobs 1 --filter '{}'", join(ids, ","))), 0)
        << out << err;
    EXPECT_EQ(count("passed"), std::ssize(ids));
    return kernels_reached(report);
  }
};

TEST_F(GpuChains, GeneratedCasesReachTheirKernels) {
  EXPECT_EQ(
      conformance(
          "--device GPU --jobs 1 --level smoke --type f32 --filter RNN,GRU,LSTM,NonMaxSuppression"),
      0);
  EXPECT_THAT(kernels_reached(report),
              testing::IsSupersetOf({"RNN f32 recurrence", "GRU f32 recurrence",
                                     "LSTM f32 recurrence", "NonMaxSuppression f32 suppression"}));
}

TEST_F(GpuChains, ALoopMayOutlastSeveralLaunches) {
  EXPECT_THAT(kernels_passing({"Loop-21/M=i64:scalar@200/cond=bool:scalar@1/v_initial.0=f32:300/"
                               "B=f32:300/body=sum/outputs=3/fill=ints"}),
              Contains("Loop i64 formula"));
}

TEST_F(GpuChains, OneKernelTakesARecurrenceThatFitsIt) {
  const auto layer = [](std::string_view op, int gates, int size) {
    return text(
        "{0}-22/X=f32:3x2x5/W=f32:1x{1}x5/R=f32:1x{1}x{2}/hidden_size={2}/outputs=2/"
        "fill=random",
        op, gates * size, size);
  };
  EXPECT_THAT(
      kernels_passing({layer("RNN", 1, 512), layer("GRU", 3, 300), layer("LSTM", 4, 300)}),
      testing::IsSupersetOf({"RNN f32 recurrence", "GRU f32 recurrence", "LSTM f32 recurrence"}));
  EXPECT_THAT(kernels_passing({layer("RNN", 1, 513)}), Not(Contains("RNN f32 recurrence")));
}

TEST_F(GpuChains, SuppressionGoesOnPastOneGroupOfBoxes) {
  EXPECT_THAT(kernels_passing({"NonMaxSuppression-11/boxes=f32:2x700x4/scores=f32:2x2x700/"
                               "max_output_boxes_per_class=i64:1@600/iou_threshold=f32:1@0.5/"
                               "fill=random"}),
              Contains("NonMaxSuppression f32 suppression"));
}

}  // namespace
}  // namespace plumb
