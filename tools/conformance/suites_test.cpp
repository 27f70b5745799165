#include <set>

#include "tools/conformance/gpu_kernels_testing.h"
#include "tools/conformance/testing.h"

namespace plumb {
namespace {

class Suite : public Program, public testing::WithParamInterface<std::string> {
 protected:
  int run(const std::string& arguments) {
    return conformance(text("--device {} {}", GetParam(), arguments));
  }

  [[nodiscard]] std::set<std::string> with_status(const std::string& status) const {
    std::set<std::string> ids;
    for (const auto& result : report["cases"]) {
      if (result["status"] == status) ids.insert(result["id"].get<std::string>());
    }
    return ids;
  }

  // The devices compute on numbers in tensors, and convolve no f64.
  void expect_only_other_data_declined() const {
    const auto other_data = testing::ContainsRegex(
        "(string|sequence|optional) is not supported|Conv.*: f64 is not supported|"
        "(Sequence|Optional|String|Regex|Image)[A-Za-z]*-[0-9]+ .*is not implemented");
    for (const auto& result : report["cases"]) {
      if (result["status"] != "unsupported" || result["op"] == "Extension") continue;
      EXPECT_NE(GetParam(), "REFERENCE") << result["id"];
      EXPECT_THAT(result["reason"].get<std::string>(), other_data) << result["id"];
    }
  }
};

class DeviceSuite : public Suite {};

auto by_name() {
  return [](const auto& test) { return test.param; };
}
INSTANTIATE_TEST_SUITE_P(On, Suite, testing::Values("REFERENCE", "CPU", "GPU"), by_name());
INSTANTIATE_TEST_SUITE_P(On, DeviceSuite, testing::Values("CPU", "GPU"), by_name());

TEST_P(Suite, NoSmokeCaseFails) {
  EXPECT_EQ(run("--level smoke"), 0) << out << err;
  EXPECT_EQ(count("inconclusive"), 0);
  expect_only_other_data_declined();
}

TEST_P(Suite, EveryStandardProductPasses) {
  EXPECT_EQ(run("--filter Convolution,MatMul,Gemm,-*f64*"), 0) << out << err;
  EXPECT_EQ(count("passed"), count("total"));
  if (GetParam() == "GPU") expect_every_gpu_kernel(report);
}

TEST_P(Suite, OnnxsOwnTestsPass) {
  const std::string folders = "--cases '" PLUMB_ONNX_TESTS "/";
  EXPECT_EQ(run(folders + "node'"), 0) << out << err;
  EXPECT_GE(count("passed"), GetParam() == "REFERENCE" ? 1762 : 1690);
  expect_only_other_data_declined();
  // The standard leaves these open: a random number that is then compared, and aligned corners
  // where the scaled length is not whole.
  EXPECT_THAT(
      with_status("inconclusive"),
      testing::Each(testing::ContainsRegex("bernoulli|downsample_scales_linear_align_corners")));
  for (const char* more : {"pytorch-converted'", "pytorch-operator'"}) {
    EXPECT_EQ(run(folders + more), 0) << out << err;
    EXPECT_EQ(count("passed"), count("total")) << more;
  }
  EXPECT_EQ(run(folders + "simple'"), 0) << out << err;
}

TEST_P(DeviceSuite, ChainsPassWithoutOptimisationToo) {
  EXPECT_EQ(run("--suite fusion --level smoke --config OPTIMIZE=false"), 0) << out << err;
}

TEST_F(Program, TheGpusCompiledFormulasPassLikeItsInterpretedOnes) {
  EXPECT_EQ(conformance("--device GPU --config COMPILE_AFTER=0 --level smoke --type f16,i32 "
                        "--filter Gelu,Mod,ScatterND"),
            0)
      << out << err;
  EXPECT_THAT(report["cases"].dump(), testing::HasSubstr("compiled_formula"));
  EXPECT_THAT(report["cases"].dump(), testing::Not(testing::HasSubstr("\"formula\"")));
}

TEST_P(DeviceSuite, AnOffByOneInTheSharedPaddingCodeFails) {
  for (const auto& [mutant, trigger] :
       {std::pair{"odd_unit", "/(auto_pad=SAME_LOWER|output_shape)"},
        {"same_total", "/auto_pad=SAME"},
        {"begin_pad", "/pads="}}) {
    const std::string plugin = test_device(text("{}_{}", lower_case(GetParam()), mutant));
    EXPECT_EQ(run(plugin + " --filter Conv,ConvTranspose --type f32 --shard 1/16 --shrink 0"), 1)
        << mutant << err;
    EXPECT_GE(count("failed"), 8) << mutant;
    EXPECT_THAT(with_status("failed"), testing::Each(testing::ContainsRegex(trigger)));
  }
}

TEST_P(DeviceSuite, WhatIsAcceptedRuns) {
  EXPECT_EQ(
      run("--filter MaxPool-22/X=f32:1x2x48000/kernel_shape=48000/strides=48000/fill=random,"
          "Add-14/A=f32:2x1x2x1x2x1x2x1x2/B=f32:2x1x2x1x2x1x2x1/fill=random,"
          "MatMul-13/A=f32:2x1x2x1x2x1x2x1x2x1x2x3x3/B=f32:2x1x2x1x2x1x2x1x2x1x3x3/fill=random"),
      0)
      << out;
}

// oneDNN 3.13's own 16-bit kernels give wrong values or crash on shapes like these: the first with
// AVX-512 BF16, the second with AVX-512 FP16, and the rest with AMX. The Cast it declines.
TEST_F(Program, TheCpuRoutesAroundFaultsOfOneDnn) {
  EXPECT_EQ(
      conformance(
          "--device CPU --filter "
          "Conv-22/X=bf16:1x1x1x1x1/W=bf16:2x1x3x3x3/pads=1_2_1_1_2_1/fill=ints+random,"
          "Conv-11/X=f16:2x14x1x1x9/W=f16:28x2x2x2x4/B=f16:28/group=7/pads=1_1_3_0_0_0/"
          "strides=3_3_5/fill=ints+random,"
          "Conv-22/X=bf16:1x3x1x10/W=bf16:4x3x2x4/B=bf16:4/auto_pad=SAME_LOWER/dilations=3_1/"
          "fill=ints+random,"
          "ConvTranspose-22/X=bf16:1x4x3/W=bf16:4x6x2/B=bf16:6/pads=0_1/strides=4/fill=ints+random,"
          "ConvTranspose-22/X=bf16:2x4x3x6/W=bf16:4x7x2x4/B=bf16:7/output_padding=1_0/strides=2_2/"
          "fill=ints+random,"
          "ConvTranspose-22/X=bf16:1x8x4x5/W=bf16:8x40x3x3/B=bf16:40/output_padding=1_1/"
          "strides=2_3/fill=ints+random,"
          "Cast-21/input=f16:5/to=bf16/fill=random"),
      0)
      << out;
  EXPECT_EQ(count("passed"), 7);
}

TEST_F(Program, TheCpuRoutesAroundWhatOneDnnMeansOtherwise) {
  EXPECT_EQ(conformance("--device CPU --filter "
                        "MaxPool-22/X=f32:1x8x40/kernel_shape=1/fill=extremes,"
                        "AveragePool-22/X=f32:1x1x9/ceil_mode=1/count_include_pad=1/kernel_shape=7/"
                        "pads=3_3/strides=3/fill=positive,"
                        "ConvInteger-10/x=u8:1x900x3/w=i8:4x900x3/w_zero_point=i8:4/fill=extremes"),
            0)
      << out;
  EXPECT_EQ(count("passed"), 3);
}

TEST_F(Program, TheCpuPassesWithThreadsAndWithOlderInstructions) {
  EXPECT_EQ(conformance("--device CPU --level smoke --jobs 1 --config THREADS=2 --seed 1"), 0)
      << out;
  EXPECT_EQ(shell("ONEDNN_MAX_CPU_ISA=AVX2 conformance --device CPU --level smoke --seed 2"), 0)
      << out;
}

}  // namespace
}  // namespace plumb
