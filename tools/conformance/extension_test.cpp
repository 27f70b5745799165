// Checks users' kernels and extensions as they would, and runs the extension and api suites.

#include "tools/conformance/testing.h"

namespace plumb {
namespace {

using testing::HasSubstr;

class CustomKernel : public Program {
 protected:
  CustomKernel() { std::filesystem::copy(PLUMB_SOURCES "/kernels/samples", folder.path); }

  void edit(std::string_view file, std::string_view piece, std::string_view replacement) const {
    std::string contents = read_file(folder / file);
    write_file(folder / file, contents.replace(contents.find(piece), piece.size(), replacement));
  }

  int check(const std::string& layer, const std::string& options, const std::string& wrapper = "") {
    return shell(
        text("{} conformance --report report.json --shrink 0 --device GPU --level smoke --config "
             "CONFIG_FILE={}.xml {}",
             wrapper, layer, options));
  }

  [[nodiscard]] std::string reasons() const {
    std::string all;
    for (const auto& result : report.at("cases")) all += result.value("reason", "") + "\n";
    return all;
  }

  std::string library = text("--extension '{}/lib/libplumb_sample_extension.so' ", build.string());
};

TEST_F(CustomKernel, PassesTheSamplesAndProvesThatTheyRan) {
  EXPECT_EQ(check("softplus", "--filter Softplus"), 0) << out << err;
  EXPECT_EQ(count("passed"), count("total"));
  EXPECT_THAT(report["cases"][0]["kernels"].dump(),
              HasSubstr("custom softplus: f32 -> f32, global 16x7x15, local 16x1x1"));
  EXPECT_THAT(out, HasSubstr("Custom kernel softplus: f16 -> f16 ran in"));
  EXPECT_EQ(check("scaled_tanh", "--extension scaled_tanh.txt --filter ScaledTanh --type f32"), 0)
      << out << err;
  EXPECT_EQ(
      check("channel_dot", library + "--filter ChannelDot --type f16 --config PADDED_BUFFERS=YES"),
      0)
      << out << err;
  EXPECT_THAT(out, HasSubstr("padded buffers ran in 3 cases"));
}

TEST_F(CustomKernel, TakesAParamThatIsAnInputInOnnx) {
  write_file(folder / "clamp.xml", R"(<CustomLayer name="Clamp" type="SimpleGPU" version="1">
    <Kernel entry="k"><Source filename="clamp.cl"/><Define name="LOW" param="min"/>
      <Define name="HIGH" param="max"/></Kernel>
    <Buffers><Tensor arg-index="0" type="input" port-index="0"/>
      <Tensor arg-index="1" type="output" port-index="0"/></Buffers></CustomLayer>)");
  write_file(folder / "clamp.cl", R"(kernel void k(global const float* x, global float* y) {
    y[get_global_id(0)] = fmin(fmax(x[get_global_id(0)], (float)LOW), (float)HIGH); })");
  const std::string cases =
      "--filter Clip-13/input=f32:2x9/min=f32:scalar@-0.5+0/max=f32:scalar:const@0.25/"
      "fill=random+random,Clip-13/input=f32:3/fill=random";
  EXPECT_EQ(check("clamp", cases), 0) << out << err;
  EXPECT_EQ(count("passed"), 1);
  EXPECT_THAT(reasons(), HasSubstr("the node has no min"));
  edit("clamp.cl", "LOW", "-0.5f");
  EXPECT_EQ(check("clamp", cases), 1);
}

TEST_F(CustomKernel, MeetsOtherValuesOfEachAttribute) {
  EXPECT_EQ(shell("conformance --list --level smoke --type f32 --extension scaled_tanh.txt " +
                  library + "--filter Custom"),
            0);
  EXPECT_THAT(out, testing::ContainsRegex("ScaledTanh[^\n]*/[a-z]+=-"));
  EXPECT_THAT(out, testing::ContainsRegex("AddConstant[^\n]*/[a-z]+=0/"));
}

TEST_F(CustomKernel, IsNotPassedByTheBuiltInOne) {
  edit("softplus.xml", R"(name="SoftPlus")", R"(name="SoftPlush")");
  EXPECT_EQ(check("softplus", "--filter Relu --type f32"), 2);
  EXPECT_THAT(err, HasSubstr("no custom kernel ran. The layers are SoftPlush"));
}

TEST_F(CustomKernel, NamesEachLayerThatDidNotRun) {
  std::string layers = read_file(folder / "softplus.xml");
  edit("softplus.xml", R"(name="SoftPlus")", R"(name="Rellu")");
  layers += read_file(folder / "softplus.xml");
  edit("softplus.xml", R"(name="Rellu")", R"(name="Add")");
  write_file(folder / "all.xml", layers + read_file(folder / "softplus.xml"));
  EXPECT_EQ(
      check("all", "--filter Softplus-22/X=f32:4/fill=random,Add-14/A=f32:4/B=f32:4/fill=random"),
      0)
      << out << err;
  EXPECT_THAT(out, HasSubstr("Custom layer Rellu did not run"));
  EXPECT_THAT(out, testing::ContainsRegex("Not checked in 1 case: .* Add .*the node's input 1"));
  EXPECT_THAT(out, testing::Not(HasSubstr("SoftPlus did not run")));
}

TEST_F(CustomKernel, IsCaughtTakingAnInternalBufferForZeros) {
  edit("softplus.xml", "</Buffers>",
       R"(<Tensor arg-index="2" type="internal" port-index="0" size="B"/></Buffers>)");
  edit("softplus.cl", "output) {", "output, global float* sums) {");
  edit("softplus.cl", "x, result)", "x, sums[b] += result)");
  EXPECT_EQ(check("softplus", "--filter Softplus-22/X=f32:4/fill=positive"), 1) << out << err;
  EXPECT_THAT(reasons(), HasSubstr("wrong"));
}

TEST_F(CustomKernel, GetsOtherValuesOfAFunctionsAttributes) {
  write_file(folder / "shift.txt", R"(<domain: "mine", opset_import: ["" : 18]>
Shift <by: int = 3, times: floats = [2.0]> (X) => (Y) {
  whole = Constant<value_int: int = @by>()
  factor = Constant<value_floats: floats = @times>()
  step = CastLike(whole, X)
  sum = Add(X, step)
  Y = Mul(sum, factor)
})");
  EXPECT_EQ(conformance("--device CPU --extension shift.txt --filter Shift --level smoke"), 0)
      << out << err;
  EXPECT_THAT(report["cases"].dump(), testing::AllOf(HasSubstr("/by=2/"), HasSubstr("/times=")));
}

TEST_F(CustomKernel, NeedsNeitherTheRankNorTheOpsetToFindAnAxis) {
  edit("softplus.xml", R"(name="SoftPlus")", R"(name="SoftMax")");
  edit("softplus.xml", "</Kernel>", R"(<Define name="AXIS" param="axis"/></Kernel>)");
  edit("softplus.cl", "  STORE(", R"(
  const int step = INPUT0_PITCHES[AXIS], at = AT(INPUT0, b, f, y, x), n = INPUT0_DIMS[AXIS];
  float sum = 0;
  for (int i = 0; i < n; ++i) sum += exp(input[at + (i - at / step % n) * step]);
  STORE()");
  edit("softplus.cl", "x, result)", "x, exp(value) / sum)");
  EXPECT_EQ(
      check("softplus",
            "--filter "
            "Softmax-13/input=f32:2x3x5/fill=random,Softmax-11/input=f32:2x3x5/axis=1/fill=random"),
      0)
      << out << err;
  EXPECT_EQ(count("passed"), 1);
  EXPECT_THAT(reasons(), HasSubstr("flattens axes"));
}

struct Mistake {
  const char* name;
  const char* piece;
  const char* replacement;
  const char* reason;
  const char* options = "";
};

class WrongKernel : public CustomKernel, public testing::WithParamInterface<Mistake> {};

constexpr const char* guard = "if (x >= OUTPUT0_DIMS[3]) return;";
constexpr const char* formula = "fmax(value, 0.0f) + log1p(exp(-fabs(value)))";

INSTANTIATE_TEST_SUITE_P(
    Softplus, WrongKernel,
    testing::Values(Mistake{"Tail", guard, "if (x >= OUTPUT0_DIMS[3] / 4 * 4) return;", "wrong"},
                    Mistake{"PastTheEnd", guard, "", "past the end of output 0"},
                    Mistake{"ChangedInput", "STORE(",
                            "STORE(INPUT0, ((global INPUT0_TYPE*)input), b, f, y, x, 0); STORE(",
                            "changed input 0"},
                    Mistake{"Overflow", formula, "log1p(exp(value))", "wrong"},
                    Mistake{"LostPrecision", formula,
                            "fmax(value, 0.0f) + log1p(exp(-fabs(value))) * 1.0001f", "wrong"},
                    Mistake{"IntoPadding", guard, "if (x > OUTPUT0_DIMS[3]) return;",
                            "into the padding", "--config PADDED_BUFFERS=YES"}),
    [](const auto& test) { return test.param.name; });

TEST_P(WrongKernel, IsCaughtAtTheSmokeLevel) {
  edit("softplus.cl", GetParam().piece, GetParam().replacement);
  EXPECT_EQ(check("softplus",
                  text("--filter 'Softplus,-*x17*,-*x67*' --type f32 {}", GetParam().options)),
            1)
      << out << err;
  EXPECT_THAT(reasons(), HasSubstr(GetParam().reason));
}

TEST_F(CustomKernel, IsCaughtRoundingTiesTheWrongWay) {
  edit("softplus.xml", R"(name="SoftPlus")", R"(name="Round")");
  edit("softplus.cl", formula, "rint(value)");
  EXPECT_EQ(check("softplus", "--filter Round --type f16"), 0) << out << err;
  edit("softplus.cl", "rint(", "round(");
  EXPECT_EQ(check("softplus", "--filter Round --type f16"), 1) << out << err;
}

TEST_F(CustomKernel, TheChecksOfLayersPassUnderOclgrind) {
  if (shell("command -v oclgrind") != 0) GTEST_SKIP() << "Oclgrind is not installed";
  EXPECT_EQ(shell("oclgrind conformance --device GPU --report report.json --filter "
                  "extension/layer/defines,extension/refusal/build-error"),
            0)
      << out << err;
}

TEST_F(CustomKernel, HasOclgrindsFindingsAttached) {
  if (shell("command -v oclgrind") != 0) GTEST_SKIP() << "Oclgrind is not installed";
  const std::string one_case =
      library + "--filter custom_opset.ChannelDot-1/A=f32:1x19x1x2/B=f32:1x19x1x2/fill=ints";
  EXPECT_EQ(check("channel_dot", one_case, "oclgrind"), 0) << out << err;
  edit("channel_dot.cl", "barrier(CLK_LOCAL_MEM_FENCE);", "");
  edit("channel_dot.cl", "float sum = 0;", "float sum = left[INPUT0_PITCHES[0]] == 12345;");
  EXPECT_EQ(check("channel_dot", one_case, "oclgrind"), 1) << out << err;
  EXPECT_THAT(reasons(), testing::AllOf(HasSubstr("Invalid read of size 4"), HasSubstr("data race"),
                                        HasSubstr("channel_dot.cl:10")));
}

TEST_F(CustomKernel, ReplaysAndExportsCasesOfAnExtension) {
  ASSERT_EQ(conformance(library + "--device HETERO:GPU,CPU --filter AddConstant --level smoke"), 0)
      << out << err;
  EXPECT_THAT(report["cases"][0]["kernels"].dump(),
              HasSubstr("CPU: extension custom_opset.AddConstant"));
  const std::string id = report["cases"][0]["id"];
  EXPECT_EQ(conformance(library + "--device REFERENCE --filter " + id), 0) << out << err;
  EXPECT_EQ(conformance(library + "--device GPU --filter " + id), 2);
  EXPECT_THAT(reasons(), HasSubstr("GPU has no implementation of the operator AddConstant"));

  // An exported model holds its function, and then needs no --extension.
  ASSERT_EQ(shell("conformance export --to cases --extension scaled_tanh.txt --filter "
                  "custom_opset.ScaledTanh-1/X=f32:2x67/fill=random"),
            0)
      << err;
  EXPECT_EQ(check("scaled_tanh", "--cases cases"), 0) << out << err;
  EXPECT_EQ(conformance("--device REFERENCE --cases cases"), 0) << out << err;
  EXPECT_EQ(
      conformance("--device GPU --config CONFIG_FILE=scaled_tanh.xml --model cases/*/model.onnx"),
      0)
      << out << err;
  EXPECT_THAT(out, HasSubstr("Custom kernel scaled_tanh: f32 -> f32 ran in"));

  ASSERT_EQ(shell("conformance convert --extension scaled_tanh.txt cases ir && cat ir/*/model.xml"),
            0)
      << err;
  EXPECT_THAT(out, HasSubstr(R"(type="ScaledTanh" version="custom_opset")"));
  EXPECT_EQ(conformance("--device CPU --extension scaled_tanh.txt --cases ir"), 0) << out << err;
  EXPECT_EQ(conformance("--device CPU --cases ir"), 1);
  EXPECT_THAT(reasons(), HasSubstr("define it with --extension"));
}

TEST_F(CustomKernel, NamesAFileThatIsNoExtension) {
  for (const auto& [file, words] : {std::pair{"absent.so", "cannot read absent.so"},
                                    {"softplus.xml", "CONFIG_FILE"},
                                    {"softplus.cl", "softplus.cl: "}}) {
    EXPECT_EQ(conformance(text("--device CPU --extension {}", file)), 2);
    EXPECT_THAT(err, HasSubstr(words));
  }
}

using Suites = Program;

TEST_F(Suites, ExtensionAndApiPassOnTheGpu) {
  EXPECT_EQ(conformance("--device GPU --suite extension,api"), 0) << out << err;
  EXPECT_EQ(count("passed"), count("total"));
  expect_report_fits_its_schema();
}

TEST_F(Suites, ExtensionAndApiPassOnTheCpuButForCustomLayers) {
  EXPECT_EQ(conformance("--device CPU --suite extension,api"), 0) << out << err;
  for (const auto& result : report.at("cases")) {
    if (result["status"] == "passed") continue;
    EXPECT_THAT(result["reason"].get<std::string>(), HasSubstr("no property CONFIG_FILE"))
        << result["id"];
  }
}

}  // namespace
}  // namespace plumb
