#include <set>

#include "tools/conformance/testing.h"

namespace plumb {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class Selftest : public Program {};

TEST_F(Selftest, CatchesEveryFaultAndBlamesNoRightMode) {
  EXPECT_EQ(shell("conformance selftest"), 0) << out << err;
  for (int kind = 1; kind <= 35; ++kind) EXPECT_THAT(out, HasSubstr(text("\nK{:02} ", kind)));
  EXPECT_THAT(out, ContainsRegex("absent-min-crashes +smoke .* crashed\n"));
  EXPECT_THAT(out, ContainsRegex("scan-hangs +smoke .* timed_out\n"));
  EXPECT_THAT(out, ContainsRegex("\nflushed +smoke +[1-9][0-9]+ "));
}

TEST_F(Selftest, FailsOnAMissAndComparesWithTheNodeTests) {
  EXPECT_EQ(shell(text("conformance selftest --only round-ties-away,softplus-overflows "
                       "--filter Softplus --cases '{}/node'",
                       PLUMB_ONNX_TESTS)),
            1);
  EXPECT_THAT(out, ContainsRegex("softplus-overflows +smoke .* missed\n"));
  EXPECT_THAT(out, ContainsRegex("round-ties-away +MISSED +0 of 0 +1\n"));
}

TEST_F(Selftest, RightModesRoundInWaysOfTheirOwn) {
  const auto bound_used = [&](const std::string& config) {
    EXPECT_EQ(
        conformance("--device FAULTY --filter MatMul-13/A=f32:3x4099/B=f32:4099x5/fill=positive" +
                    config),
        0);
    return report.at("cases").at(0).at("bound_used").get<double>();
  };
  std::set<double> errors{bound_used("")};
  for (const char* mode : {"plain", "backward-fma", "pairwise", "split", "flushed"}) {
    EXPECT_TRUE(errors.insert(bound_used(text(" --config MODE={}", mode))).second) << mode;
  }
}

TEST_F(Selftest, ShrinksAHangWithoutWaitingForEachTrial) {
  EXPECT_EQ(conformance("--device FAULTY --config FAULT=scan-hangs --timeout 2.6 "
                        "--filter CumSum-14/x=f16:2x300/axis=i64:scalar@1/fill=ints"),
            1);
  EXPECT_THAT(report.at("groups").at(0).at("shrunk").at("id").get<std::string>(),
              HasSubstr("x=f32:1x257/"));
}

TEST_F(Selftest, ShrinksAFaultInACacheKeyToACaseThatFailsAlone) {
  const std::string run = "--device FAULTY --config FAULT=key-lacks-flag --filter ";
  EXPECT_EQ(conformance(run + "AveragePool --level smoke"), 1);
  const std::string id = report.at("groups").at(0).at("shrunk").at("id");
  EXPECT_THAT(id, HasSubstr("X=f32:1x1x1/"));
  EXPECT_EQ(conformance(run + id + " --shrink 0"), 1);
}

TEST_F(Selftest, TwoFaultsInOneOperatorReadAsTwo) {
  EXPECT_EQ(conformance("--device FAULTY --config FAULT=conv-group-offset,same-ignores-dilation "
                        "--filter Conv --level smoke"),
            1);
  EXPECT_THAT(out, ContainsRegex("[12]\\. Conv: [^\n]*group > 1"));
  EXPECT_THAT(out, ContainsRegex("[12]\\. Conv: [^\n]*auto_pad SAME"));
}

TEST_F(Selftest, NamesANearMiss) {
  EXPECT_EQ(shell("conformance selftest --only scan-hang"), 2);
  EXPECT_THAT(err, HasSubstr("did you mean scan-hangs?"));
  EXPECT_EQ(conformance("--device FAULTY --config FAULT=scan-hang --filter Relu"), 2);
  EXPECT_THAT(err, HasSubstr("did you mean scan-hangs?"));
}

TEST_F(Selftest, AFaultIsNarrowAndTheDeviceRightWithoutOne) {
  const std::string run = "--device FAULTY --filter HardSigmoid --level smoke --shrink 0";
  EXPECT_EQ(conformance(run), 0);
  EXPECT_EQ(conformance(run + " --config FAULT=hard-sigmoid-default"), 1);
  for (const auto& result : report.at("cases")) {
    if (result.at("status") == "passed") continue;
    EXPECT_THAT(result.at("id").get<std::string>(), Not(HasSubstr("alpha=")));
  }
}

}  // namespace
}  // namespace plumb
