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
}

}  // namespace
}  // namespace plumb
