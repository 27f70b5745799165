// The standard level reaches each path that the CPU device has for speed.

#include <set>

#include "tools/conformance/testing.h"

namespace plumb {
namespace {

using testing::Contains;
using testing::ContainsRegex;

class CpuKernels : public Program {
 protected:
  // A glob or an operator selects only cases that the level lists.
  void expect_reached(const std::string& selection, const std::vector<std::string>& patterns) {
    ASSERT_EQ(conformance("--device CPU --jobs 1 " + selection), 0) << out << err;
    std::set<std::string> reached;
    for (const auto& each : report.at("cases"))
      reached.insert_range(each.value("kernels", std::vector<std::string>()));
    for (const std::string& pattern : patterns)
      EXPECT_THAT(reached, Contains(ContainsRegex(pattern)));
  }
};

TEST_F(CpuKernels, BlocksOfNetworksReachTheirLayouts) {
  expect_reached("--filter 'Conv-*then=Concat*,Conv-*then=Conv/*,Relu-*then=Sqrt*'",
                 {"\\+in_place$", "^concat:", "^append$", "^append_in_place$",
                  "^batch_normalization:", "^spaced_normalization$", "^layer_normalization:"});
}

TEST_F(CpuKernels, SingleLayersReachTheDevicesOwnKernels) {
  expect_reached(
      "--level smoke --filter Det,TopK,NonMaxSuppression,ScatterND,MatMulInteger,QLinearConv,Gemm,"
      "Transpose,Max,DeformConv",
      {"^elimination$", "^selection$", "^suppression$", "^combine_at$", "^gemm_u8s8s32$",
       "^direct_product$", "^reorder:", "^binary:", "^unfolded_convolution$"});
  expect_reached("--level smoke --filter ArgMax,GatherElements,GridSample,RoiAlign",
                 {"^line_search$", "^row_gather$", "^grid_sample$", "^region_pool$"});
}

TEST_F(CpuKernels, ConstantBytesReachTheIntegerPrimitives) {
  if (__builtin_cpu_supports("avx512vnni") == 0) GTEST_SKIP() << "they need VNNI";
  expect_reached("--filter ConvInteger,MatMulInteger", {"^convolution:", "^matmul:"});
}

TEST_F(CpuKernels, ALocationNearTheLargestNumberTakesTheBorder) {
  for (const char* device : {"CPU", "GPU"}) {
    EXPECT_EQ(conformance(text("--device {} --filter GridSample-22/X=f32:1x2x3x4/"
                               "grid=f32:1x1x1x2@3e38_-3e38/padding_mode=border/fill=ints",
                               device)),
              0)
        << out << err;
  }
}

}  // namespace
}  // namespace plumb
