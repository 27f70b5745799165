#include "plugins/gpu/selection.h"

#include "models/files.h"
#include "models/testing.h"

namespace plumb::gpu {
namespace {

using testing::ElementsAre;

class GpuSelection : public testing::Test {
 protected:
  auto select(const std::vector<Candidate>& candidates, const std::string& platform = "") {
    return select_devices(candidates, find_device_nodes(dev.path), platform);
  }

  ScratchFolder dev;
  Candidate pocl{"Portable Computing Language", "The pocl project", "cpu", 0x10006, false};
  Candidate card{"NVIDIA CUDA", "NVIDIA Corporation", "H100", 0x10de, true};
  Candidate integrated{"Intel(R) OpenCL Graphics", "Intel", "Iris", 0x8086, true};
  Candidate simulator{"Oclgrind", "University of Bristol", "Simulator", 0, false};
};

TEST_F(GpuSelection, RealGpusComeFirstWhateverTheOrder) {
  write_file(dev / "nvidia0", "");
  EXPECT_THAT(select({pocl, simulator, card, card}), ElementsAre(2, 3));
}

TEST_F(GpuSelection, EmulatesOnlyWhereThereIsNoGpu) {
  write_file(dev / "dri/card0", "");  // A display alone.
  EXPECT_THAT(select({simulator, pocl}), ElementsAre(1));
  EXPECT_THAT([&] { select({}); }, fails_with("no GPU, and no PoCL"));
}

TEST_F(GpuSelection, AnUnreachableGpuStopsTheRun) {
  write_file(dev / "dri/renderD128", "");
  EXPECT_THAT([&] { select({pocl}); }, fails_with("renderD128 exists"));
  EXPECT_THAT([&] { select({pocl}); }, fails_with("--config OPENCL_PLATFORM=pocl"));
  EXPECT_THAT(select({pocl}, "PoCL"), ElementsAre(0));
}

TEST_F(GpuSelection, AnIntegratedGpuDoesNotHideABrokenCard) {
  write_file(dev / "dri/renderD128", "");
  EXPECT_THAT(select({pocl, integrated}), ElementsAre(1));
  write_file(dev / "nvidia0", "");
  EXPECT_THAT([&] { select({pocl, integrated}); }, fails_with("nvidia0 exists"));
  EXPECT_THAT(select({pocl, integrated}, "intel"), ElementsAre(1));
}

TEST_F(GpuSelection, AnAmdCardCountsTooButNotBesideAWorkingCard) {
  write_file(dev / "kfd", "");
  EXPECT_THAT([&] { select({pocl, integrated}); }, fails_with("kfd exists"));
  EXPECT_THAT(select({pocl, card}), ElementsAre(1));
}

}  // namespace
}  // namespace plumb::gpu
