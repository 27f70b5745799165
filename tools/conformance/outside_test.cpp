// Other people's runtimes, the example plugins, and what becomes of the failures.

#include "tools/conformance/testing.h"

namespace plumb {
namespace {

using testing::HasSubstr;

constexpr const char* relu = " --filter Relu-14/X=f32:2x3/fill=random ";

// With weights beside the model, changing shapes, and a scalar.
constexpr const char* mixed =
    " --filter Conv-22/X=f32:1x99x4+2x99x6/W=f32:3x99x2:const/fill=ints+random,"
    "Add-14/A=i32:scalar/B=i32:scalar/fill=ints ";

class Outside : public Program {
 protected:
  std::string reason() { return report["cases"][0]["reason"]; }
};

class Runtimes : public Outside {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(build / "lib/plumbline/openvino.so")) GTEST_SKIP();
  }

  int replay(const std::string& reproducer) {
    return shell(text("'{}/bin/python' '{}/tools/peers/replay.py' '{}'", PLUMB_RUNTIMES,
                      PLUMB_SOURCES, reproducer));
  }
};

TEST_F(Runtimes, RunRightCases) {
  for (const std::string device : {"ONNXRUNTIME", "OPENVINO"}) {
    ASSERT_EQ(conformance("--device " + device + mixed), 0) << out << err;
    EXPECT_EQ(count("passed"), 2);
  }
  EXPECT_EQ(report["cases"][0]["kernels"][0], "precision f32");
}

TEST_F(Runtimes, RefuseBadProperties) {
  for (const std::string bad :
       {"ONNXRUNTIME --config PROVIDER=nonsense", "ONNXRUNTIME --config OPTIMIZATION=nonsense",
        "ONNXRUNTIME --config LIBRARY=nonsense", "ONNXRUNTIME --config nonsense=1",
        "OPENVINO --config DEVICE=nonsense", "OPENVINO --config nonsense=1"}) {
    EXPECT_EQ(conformance("--device " + bad + relu), 2) << bad;
    EXPECT_THAT(err, HasSubstr("nonsense"));
  }
}

TEST_F(Runtimes, OnnxRuntimeLoadsByPathAndCarriesContainers) {
  ASSERT_EQ(conformance(text("--device ONNXRUNTIME --config 'LIBRARY={}/lib/libonnxruntime.so' "
                             "--config OPTIMIZATION=none --cases '{}/node' --filter "
                             "test_identity_sequence,test_identity_opt",
                             PLUMB_RUNTIMES, PLUMB_ONNX_TESTS)),
            0)
      << out << err;
  EXPECT_GE(count("passed"), 1);
  EXPECT_THAT(out, HasSubstr("ONNX Runtime 1.24"));
}

// This provider has no kernel at all, so the CPU provider would run every node.
TEST_F(Runtimes, AFallbackIsNoPass) {
  EXPECT_EQ(conformance(text("--device ONNXRUNTIME --config PROVIDER=Azure {}", relu)), 2) << err;
  EXPECT_EQ(count("unsupported"), 1);
}

TEST_F(Runtimes, APrecisionThatIsLackingIsUnsupported) {
  EXPECT_EQ(conformance("--device OPENVINO --filter Relu-14/X=f64:3/fill=random"), 2);
  EXPECT_THAT(reason(), HasSubstr("does not compute in f64"));
}

TEST_F(Runtimes, ARefusalDuringInferenceIsNotLostOnOneThread) {
  EXPECT_EQ(conformance("--device OPENVINO --config INFERENCE_NUM_THREADS=1 "
                        "--filter Resize-18/X=f32:2x1x1x1/sizes=i64:4@1_1_1_2/fill=ints"),
            2);
  EXPECT_THAT(reason(), HasSubstr("only supports resize on spatial dimensions"));
}

TEST_F(Runtimes, AnInputIsFoundAlthoughItIsRenamedAndAnotherDropped) {
  EXPECT_EQ(conformance("--device OPENVINO "
                        "--filter Dropout-22/data=f32:4x56/ratio=f32:scalar@0.25/fill=random"),
            0)
      << out;
}

TEST_F(Runtimes, TheyMayUpsampleInTwoWays) {
  const std::string upsample = " --filter Upsample-7/X=f32:6/scales=1.25/fill=random";
  EXPECT_EQ(conformance("--device ONNXRUNTIME" + upsample), 0) << out;
  EXPECT_EQ(conformance("--device OPENVINO" + upsample), 0) << out;
  EXPECT_THAT(report["cases"][0].dump(), HasSubstr("whose centre is nearest"));
}

TEST_F(Runtimes, AMaskedScoreMayBeFinite) {
  EXPECT_EQ(conformance("--device ONNXRUNTIME --filter Attention-23/Q=f32:1x1x1x1/K=f32:1x1x2x1/"
                        "V=f32:1x1x2x1/is_causal=1/qk_matmul_output_mode=2/outputs=4/fill=ints"),
            0);
  EXPECT_THAT(report["cases"][0].dump(), HasSubstr("the lowest finite number"));
}

TEST_F(Runtimes, AFaultIsShrunkAndConfirmedWithoutPlumbline) {
  ASSERT_EQ(
      conformance("--device ONNXRUNTIME --filter MaxPool-22/X=f16:2x3x9x8/auto_pad=SAME_UPPER/"
                  "dilations=2_1/kernel_shape=3_2/fill=random+ties"),
      1);
  const nlohmann::json group = report["groups"][0];
  EXPECT_EQ(group["shrunk"]["id"],
            "MaxPool-22/X=f32:1x1x2/auto_pad=SAME_UPPER/dilations=2/kernel_shape=2/fill=ints");
  EXPECT_EQ(replay(group["reproducer"]), 1) << err;
  EXPECT_THAT(out, HasSubstr("float32[1, 1, 1], not float32[1, 1, 2]"));
}

class Python : public Outside {
 protected:
  // A backend for Relu, with one statement before its answer.
  int run_backend(std::string_view statement, std::string_view more = "") {
    write_file(folder / "MyBackend.py", text(R"(
import os
from onnx.backend.base import Backend, BackendRep
class Rep(BackendRep):
    def run(self, inputs):
        {}
        return [inputs[0].clip(0)]
class Mine(Backend):
    @classmethod
    def prepare(cls, model, device):
        return Rep()
)",
                                             statement));
    return shell(
        text("PYTHONDONTWRITEBYTECODE=1 conformance --report report.json --shrink 0 "
             "--device python:MyBackend --config 'PYTHON={}' {} {}",
             PLUMB_PYTHON, relu, more));
  }
};

TEST_F(Python, RunsOnnxsReference) {
  const std::string device =
      text("--device PYTHON:onnx.reference --config 'PYTHON={}' ", PLUMB_PYTHON);
  EXPECT_EQ(conformance(device + mixed), 0) << out << err;
  EXPECT_EQ(conformance(device + text("--cases '{}/node' --filter Identity", PLUMB_ONNX_TESTS)), 0)
      << out << err;
  EXPECT_GE(count("passed"), 3);
}

TEST_F(Python, TellsGapsFromFaults) {
  EXPECT_EQ(run_backend("print('chatter')"), 0) << out << err;
  EXPECT_EQ(run_backend("raise NotImplementedError('later')"), 2);
  EXPECT_EQ(count("unsupported"), 1);
  EXPECT_EQ(run_backend("None + 1"), 1);
  EXPECT_THAT(reason(), HasSubstr("in run: TypeError"));
  EXPECT_EQ(run_backend("os.abort()"), 1);
  EXPECT_EQ(count("crashed"), 1);
}

TEST_F(Python, SaysWhatIsMissing) {
  EXPECT_EQ(run_backend("pass", "--config MODULE=absent"), 2);
  EXPECT_THAT(err, HasSubstr("No module named 'absent'"));
  EXPECT_EQ(run_backend("pass", "--config PYTHON=/no/python"), 2);
  EXPECT_THAT(err, HasSubstr("cannot start /no/python"));
}

TEST_F(Outside, TheExamplesPassWhatTheyAccept) {
  for (const char* name : {"relu", "kernels"}) {
    EXPECT_EQ(conformance(text("--plugin '{0}/lib/examples/{1}.so' --device {1} --filter "
                               "Relu,Softmax --type f32,f16 --level smoke",
                               build.string(), name)),
              0)
        << out << err;
    EXPECT_GT(count("unsupported"), 0);
  }
}

TEST_F(Outside, ManyFailuresReadAsOneFaultWithAReproducer) {
  const std::string device = test_device("cpu_odd_unit") + " --device CPU ";
  ASSERT_EQ(conformance(device + "--filter 'Conv-22/X=f32:1x?x[1-4]/*auto_pad*'"), 1) << err;
  EXPECT_GT(count("failed"), 8);
  EXPECT_THAT(out, HasSubstr("\n1 fault in "));
  const nlohmann::json group = report["groups"][0];
  EXPECT_EQ(group["common"][0], "only with auto_pad = SAME_LOWER");
  EXPECT_EQ(group["shrunk"]["id"], "Conv-22/X=f32:1x1x1/W=f32:1x1x2/auto_pad=SAME_LOWER/fill=ints");
  expect_report_fits_its_schema();

  const std::filesystem::path reproducer = folder.path / group["reproducer"].get<std::string>();
  for (const char* file : {"test_data_set_0/actual_0.pb", "ir/model.xml", "fault.json"}) {
    EXPECT_TRUE(std::filesystem::exists(reproducer / file)) << file;
  }
  EXPECT_EQ(shell(text("sh '{}/replay.txt'", reproducer.string())), 1) << err;
  EXPECT_EQ(conformance(text("{} --cases '{}'", device, reproducer.string())), 1) << err;
  EXPECT_EQ(conformance(text("--device CPU --cases '{}'", reproducer.string())), 0) << err;
}

}  // namespace
}  // namespace plumb
