#include <gmock/gmock.h>

#include "tools/conformance/testing.h"

namespace plumb {
namespace {

using testing::HasSubstr;

class Bench : public Program {
 protected:
  int bench(const std::string& arguments) {
    return shell("conformance bench --time 0.001 --report report.json " + arguments);
  }

  [[nodiscard]] const nlohmann::json& speed() const { return report.at("cases")[0].at("speed"); }

  // The last report as a baseline, with another time.
  void write_baseline(double seconds) {
    report["cases"][0]["speed"]["seconds"] = seconds;
    write_file(folder / "before.json", report.dump());
  }

  std::string product = " --filter MatMul-13/A=f32:200x300/B=f32:300x100/fill=random";
};

TEST_F(Bench, GivesRatesAndARatio) {
  ASSERT_EQ(bench("--device CPU --against REFERENCE" + product), 0) << err;
  EXPECT_EQ(speed()["operations"], 2.0 * 200 * 300 * 100);
  EXPECT_EQ(speed()["bytes"], 4.0 * (200 * 300 + 300 * 100 + 200 * 100));
  const double seconds = speed()["seconds"];
  EXPECT_DOUBLE_EQ(speed()["gflops"], 0.012 / seconds);
  EXPECT_DOUBLE_EQ(speed()["ratio"], speed()["against"]["seconds"].get<double>() / seconds);
  EXPECT_THAT(out, HasSubstr("faster than REFERENCE"));
  expect_report_fits_its_schema();
}

TEST_F(Bench, CountsTheOperationsOfEachKindOfLayer) {
  for (const auto& [id, operations] : std::map<std::string, double>{
           {"Conv-22/X=f32:2x4x5x5/W=f32:6x2x3x3/group=2", 2 * (2 * 6 * 9) * 18},
           {"ConvTranspose-22/X=f32:1x4x5/W=f32:4x3x2/strides=2", 2 * 20 * 6},
           {"Gemm-13/A=f32:5x3/B=f32:7x5/transA=1/transB=1", 2 * 3 * 5 * 7},
           {"MatMul-13/A=f32:3x5/B=f32:5x7/then=Relu/X=@0", 2 * 3 * 5 * 7 + 21},
           {"RNN-22/X=f32:3x2x4/W=f32:1x5x4/R=f32:1x5x5/hidden_size=5/outputs=1", 2 * 6 * 45},
           {"Attention-23/Q=f32:1x2x3x4/K=f32:1x2x5x4/V=f32:1x2x5x6", 2 * 2 * 3 * 5 * (4 + 6)},
           {"ReduceSum-13/data=f32:6x7", 42}}) {
    ASSERT_EQ(bench(text("--device REFERENCE --filter {}/fill=random", id)), 0) << err;
    EXPECT_EQ(speed()["operations"], operations) << id;
  }
}

TEST_F(Bench, TimesOnlyWhatPasses) {
  const std::string cases = " --filter Conv --type f32 --level smoke --shrink 0 --time 0.00001";
  const std::string command = "conformance bench --report report.json ";
  ASSERT_EQ(shell(command + "--device FAULTY --config FAULT=conv1d-pads-lost" + cases), 1) << err;
  ASSERT_GT(count("passed"), 0);
  for (const auto& result : report["cases"]) {
    EXPECT_EQ(result.contains("speed"), result["status"] == "passed") << result["id"];
  }
}

TEST_F(Bench, GivesNoRatioToADeviceThatIsWrong) {
  ASSERT_EQ(bench("--device CPU --against FAULTY --against-config FAULT=conv1d-pads-lost --filter "
                  "Conv-22/X=f32:1x1x5/W=f32:1x1x3/pads=1_1/fill=random"),
            0)
      << err;
  EXPECT_FALSE(speed().contains("ratio"));
  EXPECT_THAT(report["cases"][0]["notes"][0], HasSubstr("second device's result is failed"));
}

TEST_F(Bench, FlagsASlowdownOnTheSameHardwareOnly) {
  const std::string run = "--device REFERENCE" + product;
  ASSERT_EQ(bench(run), 0) << err;
  write_baseline(1000);
  EXPECT_EQ(bench(run + " --baseline before.json"), 0) << out;
  write_baseline(1e-9);
  EXPECT_EQ(bench(run + " --baseline before.json"), 1) << out;
  EXPECT_THAT(out, HasSubstr("slower: 1"));
  report["device"]["hardware"] = "another machine";
  write_baseline(1e-9);
  EXPECT_EQ(bench(run + " --baseline before.json"), 0) << out;
  EXPECT_THAT(out, HasSubstr("times are compared only"));
  write_baseline(1e-9);
  EXPECT_EQ(bench(run + " --baseline before.json --jobs 2"), 0) << out;
}

TEST_F(Bench, JudgesEveryRepeat) {
  EXPECT_EQ(
      bench(test_device("misbehaving") + " --device MISBEHAVING --config 'FAULT=skip fifth run'"
                                         " --shrink 0 --filter Relu-14/X=f32:1x3x4/fill=random"),
      1);
  EXPECT_THAT(out, HasSubstr("never written"));
}

TEST_F(Bench, GoesOnWithoutASecondDeviceThatIsLost) {
  EXPECT_EQ(bench(test_device("misbehaving") +
                  " --device REFERENCE --against MISBEHAVING --against-config"
                  " FAULT=crash --against-config TOMBSTONE=gone --filter "
                  "Relu-14/X=f32:1x3/fill=random,Relu-14/X=f32:1x4/fill=random"),
            0)
      << err;
  EXPECT_EQ(count("passed"), 2);
}

TEST_F(Bench, GivesTheTimeOnAGpu) {
  ASSERT_EQ(bench("--device GPU" + product), 0) << err;
  EXPECT_GT(speed()["device_seconds"], 0);
}

TEST_F(Bench, RefusesATimeThatWouldTimeOut) {
  EXPECT_EQ(shell("conformance bench --device CPU --time 40" + product), 2);
  EXPECT_THAT(err, HasSubstr("half of --timeout"));
}

}  // namespace
}  // namespace plumb
