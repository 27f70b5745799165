// The kernels for products that the GPU device does not choose by itself on this machine.

#include "tools/conformance/gpu_kernels_testing.h"

namespace plumb {
namespace {

using testing::Contains;
using testing::ContainsRegex;

class GpuProducts : public Program {
 protected:
  void expect_all_pass(std::string_view products, const std::vector<std::string>& filters) {
    EXPECT_EQ(conformance(text("--device GPU --config PRODUCTS={} --config CACHE_DIR= --jobs 1 "
                               "--timeout 300 --filter '{}'",
                               products, join(filters, ","))),
              0)
        << out << err;
    EXPECT_EQ(count("passed"), count("total"));
  }
};

TEST_F(GpuProducts, EachPortableTilePasses) {
  expect_all_pass("tiled", {"Conv-22/X=f32:2x3x53x59/W=f32:131x3x3x3/fill=ints+random",
                            "Conv-22/X=f32:2x3x53x59/W=f32:121x3x3x3/fill=ints+random",
                            "Conv-22/X=f32:2x70x9x7/W=f32:35x70x3x3/fill=ints+random"});
  for (const char* tile : {"32x64", "64x128", "128x64", "join"}) {
    EXPECT_THAT(kernels_reached(report), Contains(ContainsRegex(tile)));
  }
}

// Shared taps, runs of rows, each feed, groups, and a split sum with an infinity in it.
TEST_F(GpuProducts, EmulatedTensorCoresPass) {
  std::vector<std::string> ids;
  for (const char* type : {"f32", "f16"}) {
    for (const std::string_view layer : {
             "X={0}:2x19x9x10/W={0}:70x19x3x3:const/B={0}:70:const/pads=1_1_1_1/"
             "fill=ints+special+special+random",
             "X={0}:2x3x20x24/W={0}:40x3x7x7/pads=3_3_3_3/strides=2_2/fill=ints+random",
             "X={0}:3x600x2x6/W={0}:33x600x1x1/fill=ints+scaled",
             "X={0}:1x64x3x5x5/W={0}:68x32x2x3x2/dilations=1_2_2/group=2/pads=1_0_2_1_1_0/"
             "fill=ints+random",
         }) {
      ids.push_back("Conv-22/" + vtext(layer, std::make_format_args(type)));
    }
  }
  ids.emplace_back("Conv-22/X=f16:2x30x13x15/W=f16:120x30x1x2/pads=0_1_0_0/fill=ints");
  ids.emplace_back("Conv-22/X=f32:1x30x10x24/W=f32:250x30x1x5/pads=1_0_1_0/fill=random");
  expect_all_pass("emulated-tensor", ids);
  for (const char* feed : {"f32 .*_planes", "f16 .*_planes", "f32 .*_blocks", "f16 .*_blocks"}) {
    EXPECT_THAT(kernels_reached(report), Contains(ContainsRegex(feed)));
  }
  EXPECT_THAT(kernels_reached(report), testing::Each(ContainsRegex(" tensor_")));
  EXPECT_THAT(kernels_reached(report), Contains(ContainsRegex("f32 .*careful_split")));
}

TEST_F(GpuProducts, AnUnknownChoiceIsRefused) {
  EXPECT_EQ(conformance("--device GPU --config PRODUCTS=fast --filter Relu"), 2);
  EXPECT_THAT(err, testing::HasSubstr("PRODUCTS must be serial, tiled, tensor or"));
}

}  // namespace
}  // namespace plumb
