#include <set>

#include "tools/conformance/nightly_testing.h"

namespace plumb {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr std::string_view wrong = "skip last channel";

TEST_F(Nights, MergedShardsEqualTheWholeRun) {
  const std::string run = device(wrong) + "--filter Relu --level smoke";
  ASSERT_EQ(conformance(run), 1);
  nlohmann::json whole = report;
  ASSERT_EQ(shell(text("for i in 1 2 3; do conformance {} --shard $i/3 --report $i.json; done; "
                       "conformance merge --report report.json 3.json 1.json 2.json",
                       run)),
            1)
      << err;
  nlohmann::json merged = report;
  expect_report_fits_its_schema();
  for (nlohmann::json* one : {&merged, &whole}) {
    for (nlohmann::json& result : (*one)["cases"]) {
      result.erase("status_alone");  // Only as many as time allows.
      if (result.contains("group"))
        result["group"] = (*one)["groups"][result["group"].get<int>() - 1]["shrunk"]["op"];
    }
  }
  for (const char* key : {"cases", "summary", "by_operator", "by_version", "by_type", "device"}) {
    EXPECT_EQ(merged[key], whole[key]) << key;
  }
}

TEST_F(Nights, MergeNamesTheShardThatIsWrong) {
  ASSERT_EQ(
      shell("run='conformance --device REFERENCE --filter Relu --level smoke --jobs 1'; "
            "for i in 1 2 3; do $run --shard $i/3 --report $i.json; done; cp 2.json twin.json; "
            "$run --shard 3/3 --seed 1 --report seed.json; $run --shard 3/4 --report four.json; "
            "sed 's/\"complete\":true/\"complete\":false/' 3.json >part.json; "
            "sed 's/\"digest\":\"/&0/' 3.json >list.json; head -n -3 3.json >cut.json"),
      0);
  for (const auto& [last, complaint] : std::map<std::string, std::string>{
           {"", "shard 3/3 is missing"},
           {"3.json twin.json", "shard 2/3 (2.json) is repeated in twin.json"},
           {"seed.json",
            "(seed.json) does not go with shard 1/3 (1.json): it has seed '1', not '0'"},
           {"four.json", "shard 3/4 (four.json)"},
           {"part.json", "(part.json) is incomplete"},
           {"list.json", "another list of cases"},
           {"cut.json", "cannot read cut.json"}}) {
    EXPECT_EQ(shell("conformance merge --report report.json 1.json 2.json " + last), 2) << last;
    EXPECT_THAT(err, HasSubstr(complaint));
    EXPECT_TRUE(report.is_null());
  }
}

TEST_F(Nights, ShardsInWhichNoCustomKernelRanAreNotGreen) {
  night("1.json", 1, device(""));
  report["device"]["properties"]["custom_layers"] = "Mine";
  write_file(folder / "1.json", report.dump());
  EXPECT_EQ(shell("conformance merge --report whole.json 1.json"), 2);
  EXPECT_THAT(err, HasSubstr("no custom kernel ran"));
}

TEST_F(Nights, ResumeKeepsEveryFinishedCase) {
  for (const std::string signal : {"KILL", "TERM"}) {
    // The fourth case hangs. A second time, the timeout ends it.
    const std::string run = "conformance --report kept.json " + device("hang", 3) +
                            "--filter -*x5/*:3x*,-*x6/*:3x* --config TOMBSTONE=pid ";
    shell(
        text("set -f; rm -f pid kept.json; {} & until [ -s pid ]; do sleep 0.05; done; "
             "{} --config TOMBSTONE=other; kill -{} $!; wait $!; rm pid",
             run, run, signal));
    EXPECT_THAT(err, HasSubstr("another run is writing kept.json"));
    EXPECT_EQ(shell(run + "--resume --seed 1"), 2);
    EXPECT_THAT(err, HasSubstr("it has seed '0', not '1'"));
    EXPECT_EQ(shell(run + "--resume --timeout 0.3; s=$?; cp kept.json report.json; exit $s"), 1)
        << err;
    EXPECT_THAT(out, HasSubstr("Resumed: 3 cases"));
    EXPECT_EQ(report["complete"], true);
    EXPECT_EQ(count("passed"), 3);
    EXPECT_EQ(count("timed_out"), 1);
    EXPECT_FALSE(std::filesystem::exists(folder / "kept.json.journal"));
  }
}

TEST_F(Nights, ResumeRefusesAnotherModelOfTheSameName) {
  const auto run = [&](int channels) {
    return shell(
        text("conformance export --to {0} --filter {1} && conformance --device REFERENCE "
             "--model {0}/*/model.onnx --report kept.json --resume",
             channels, id(channels, 4)));
  };
  ASSERT_EQ(run(2), 0) << err;
  EXPECT_EQ(run(3), 2);
  EXPECT_THAT(err, HasSubstr("cannot resume kept.json"));
}

TEST_F(Nights, AFullDiskLeavesTheEarlierReportWhole) {
  const std::string run =
      "conformance --device REFERENCE --filter Relu --type f32 --report kept.json";
  ASSERT_EQ(shell(run), 0);
  const std::string earlier = file("kept.json");
  EXPECT_EQ(shell("trap '' XFSZ; ulimit -f 2; conformance merge --report kept.json kept.json"), 2);
  EXPECT_THAT(err, HasSubstr("cannot write kept.json"));
  EXPECT_EQ(file("kept.json"), earlier);
}

TEST_F(Nights, ExpectedFailuresRunButDoNotFail) {
  write_file(folder / "known.txt", "Conv-*W=f32:3x* failed the tail\nGemm failed gone\n");
  EXPECT_EQ(conformance(device(wrong) + "--expect known.txt"), 0) << out << err;
  EXPECT_EQ(count("failed"), 3);
  EXPECT_EQ(report["cases"][3]["known"], "the tail");
  EXPECT_THAT(out, HasSubstr("matches nothing: line 2, Gemm"));
  expect_report_fits_its_schema();
  EXPECT_EQ(conformance(device("crash") + "--expect known.txt"), 1);
  EXPECT_EQ(conformance(device("") + "--expect known.txt"), 0);
  EXPECT_THAT(out, HasSubstr("unexpected pass: line 1"));
  EXPECT_EQ(conformance(device("") + "--expect absent.txt"), 2);
  EXPECT_EQ(conformance(device("") + "--expect known.txt --junit known.txt"), 2);
}

TEST_F(Nights, AnUpdateOfExpectationsReachesNoCaseThatDidNotRun) {
  EXPECT_EQ(conformance(device(wrong) + "--level smoke --expect known.txt --update-expect"), 0)
      << err;
  EXPECT_EQ(conformance(device(wrong) + "--expect known.txt"), 0);
  EXPECT_EQ(report["known_failures"], 3);
  ASSERT_LE(
      conformance("--device REFERENCE --level smoke --filter Conv --type f32 --expect known.txt"),
      1);
  for (const nlohmann::json& entry : report["expectations"])
    EXPECT_EQ(entry["matched"], 0) << entry;
}

TEST_F(Nights, OnlyRegressionsFailAgainstABaseline) {
  night("good.json", 1, device(""));
  night("bad.json", 2, device(wrong));
  EXPECT_EQ(conformance(device(wrong) + "--baseline bad.json"), 0) << out;
  EXPECT_EQ(conformance(device(wrong) + "--baseline good.json --markdown summary.md"), 1);
  EXPECT_THAT(file("summary.md"), HasSubstr("3 regressions"));
  EXPECT_EQ(conformance(device("", 4) + "--baseline good.json"), 1);
  EXPECT_THAT(out, HasSubstr("missing: 3"));
  EXPECT_EQ(conformance(device("") + "--baseline good.json --shard 1/2"), 0);
  EXPECT_EQ(shell("conformance diff bad.json good.json"), 0);
  EXPECT_THAT(out, HasSubstr("fixed: 3"));
  EXPECT_EQ(shell("conformance diff good.json bad.json --list"), 1);
  EXPECT_THAT(out, testing::StartsWith("new failures\t" + id(3, 4) + "\n"));
  EXPECT_EQ(conformance("--device GPU --config OPENCL_PLATFORM=pocl --baseline good.json"), 2);
  EXPECT_THAT(err, HasSubstr("this run is emulated"));
}

TEST_F(Nights, ABaselineDoesNotExcuseAnotherKindOfKnownFailure) {
  night("bad.json", 1, device(wrong));
  const std::string run = device("crash") + "--expect known.txt --baseline bad.json";
  write_file(folder / "known.txt", "Conv failed the tail");
  EXPECT_EQ(conformance(run), 1) << out;
  EXPECT_THAT(out, HasSubstr("failed -> crashed"));
  write_file(folder / "known.txt", "Conv failed,crashed the tail");
  EXPECT_EQ(conformance(run), 0) << out;
}

TEST_F(Nights, AComparisonThatProvesNothingIsNotGreen) {
  night("shard.json", 1, device("") + "--shard 1/2");
  EXPECT_EQ(conformance(device("") + "--baseline shard.json --shard 1/2"), 0) << err;
  EXPECT_EQ(conformance(device("") + "--baseline shard.json"), 2);
  EXPECT_THAT(err, HasSubstr("only shard 1/2"));
  night("part.json", 1, device(""));
  report["complete"] = false;
  write_file(folder / "part.json", report.dump());
  EXPECT_EQ(conformance(device("") + "--baseline part.json"), 2);
  EXPECT_THAT(err, HasSubstr("part.json is incomplete"));
  EXPECT_EQ(conformance(device("decline")), 2);
  write_file(folder / "none.json", report.dump());
  EXPECT_EQ(shell("conformance diff none.json none.json"), 2);
  EXPECT_THAT(err, HasSubstr("nothing was judged"));
}

TEST_F(Nights, NoOutputReplacesAnInput) {
  night("good.json", 1, device(""));
  write_file(folder / "known.txt", "Conv failed the tail");
  const std::string inputs = file("good.json") + file("known.txt");
  for (const std::string& command : std::vector<std::string>{
           device(wrong) + "--report good.json --baseline good.json",
           "merge --report whole.json good.json --html good.json",
           "diff good.json good.json --expect known.txt --markdown known.txt"}) {
    EXPECT_EQ(shell("conformance " + command), 2) << command;
    EXPECT_EQ(file("good.json") + file("known.txt"), inputs) << command;
  }
}

TEST_F(Nights, NamesStayTextInXmlMarkdownAndCommands) {
  ASSERT_EQ(conformance(hostile_run() + "--junit junit.xml --markdown summary.md"), 1) << err;
  EXPECT_THAT(out, Not(HasSubstr("\x1b")));
  EXPECT_THAT(file("summary.md"), HasSubstr("`` <img src=x onerror=alert(1)>`|]]>"));
  EXPECT_EQ(shell(report["cases"][0]["replay"].get<std::string>() + " --report report.json"), 1)
      << err;
  EXPECT_EQ(report["cases"][0]["id"], hostile);
  EXPECT_FALSE(std::filesystem::exists(folder / "owned"));
  ASSERT_EQ(shell(text("'{}' -c \"from xml.etree.ElementTree import parse; s = parse('junit.xml')"
                       ".find('testsuite'); print(s.get('failures'), s[1].get('name'), "
                       "s[1][0].get('message'))\"",
                       PLUMB_PYTHON)),
            0)
      << err;
  EXPECT_EQ(out,
            "1 <img src=x onerror=alert(1)>`|]]>&\"'$(touch owned)\uFFFD\n<!--<script> in run: no "
            "kernel\n");
}

TEST_F(Nights, ColourIsForTerminalsAndYieldsToNoColor) {
  const auto coloured = [&](std::string_view environment) {
    shell(text("{} '{}' -c 'import pty, sys; pty.spawn(sys.argv[1:])' conformance {} </dev/null",
               environment, PLUMB_PYTHON, device("throw", 3)));
    return out.contains("\033[1;31m");
  };
  EXPECT_TRUE(coloured("TERM=xterm NO_COLOR="));
  EXPECT_FALSE(coloured("TERM=xterm NO_COLOR=1"));
}

TEST_F(Nights, WorkersSpreadOverInstances) {
  const std::string run =
      "POCL_DEVICES='cpu cpu' conformance --report report.json --device GPU "
      "--config OPENCL_PLATFORM=pocl --filter Relu --type f32 --instances ";
  // While one instance hangs, the other takes the next cases.
  ASSERT_EQ(conformance(device("hang") + "--instances 0,1 --timeout 0.5"), 1) << err;
  std::set<std::string> used;
  for (const nlohmann::json& result : report["cases"]) {
    if (!result.contains("instance")) continue;
    used.insert(result["instance"].get<std::string>());
    EXPECT_THAT(result["replay"].get<std::string>(),
                HasSubstr("--device " + result["instance"].get<std::string>()));
  }
  EXPECT_THAT(used, testing::ElementsAre("MISBEHAVING.0", "MISBEHAVING.1"));
  EXPECT_EQ(shell(run + "all"), 0) << err;
  EXPECT_EQ(shell(run + "0,2"), 2);
  EXPECT_THAT(err, HasSubstr("no instance 2"));
}

TEST_F(Nights, GoogleTestFiltersAndShardsTheCases) {
  const std::string tests = "gtest_example " + served(wrong);
  EXPECT_EQ(shell(tests), 1);
  EXPECT_THAT(out, HasSubstr("[  PASSED  ] 9 tests"));
  EXPECT_THAT(out, HasSubstr("replay: conformance"));
  EXPECT_EQ(shell(tests + "'--gtest_filter=Conformance/Conv.*-*W_f32_3x*' --gtest_repeat=2 "
                          "--gtest_recreate_environments_when_repeating"),
            0)
      << out;
  shell("GTEST_TOTAL_SHARDS=3 GTEST_SHARD_INDEX=1 " + tests);
  EXPECT_THAT(out, HasSubstr("4 tests from 1 test suite ran"));
  write_file(folder / "known.txt", "Conv failed the tail");
  EXPECT_EQ(shell(tests + "--expect known.txt"), 0);
  EXPECT_THAT(out, HasSubstr("[  SKIPPED ] 3 tests"));
  EXPECT_EQ(shell("gtest_example " + served("crash in close")), 1);
  EXPECT_EQ(shell("gtest_example " + served("crash in open")), 1);
  EXPECT_EQ(shell("gtest_example --device CPU --filter Nonsense"), 1);
}

// The example workflow's own scripts, on a runner that is no more than a folder.
class Workflow : public Nights {
 protected:
  int step(const std::string& name, const std::string& environment) {
    const std::string yaml = read_file(build / "share/plumbline/github-nightly.yml");
    const std::size_t start = yaml.find("run: |\n", yaml.find("- name: " + name)) + 7;
    write_file(folder / "step.sh", yaml.substr(start, yaml.find("\n      - ", start) - start));
    return shell(
        text("DEVICE=REFERENCE LEVEL=smoke KNOWN=known.txt SHARDS=2 GITHUB_RUN_ATTEMPT=1 "
             "GITHUB_RUN_ID={} GITHUB_STEP_SUMMARY=job.md {} bash -eo pipefail step.sh",
             ++steps_, environment));
  }

  int whole_night(const std::string& environment) {
    for (const int shard : {1, 2})
      EXPECT_EQ(step("Run", text("SHARD={} {}", shard, environment)), 0) << err;
    shell("mv shard-*.json tonight");
    return step("Gate", environment);
  }

 private:
  int steps_ = 10;
};

TEST_F(Workflow, StaysRedUntilARegressionIsAccepted) {
  ASSERT_EQ(shell(text("mkdir plumbline tonight && ln -s '{}/bin' plumbline && touch known.txt && "
                       "tar czf plumbline.tar.gz plumbline && cp *.gz tonight",
                       build.string())),
            0);
  EXPECT_EQ(whole_night("FILTER=Relu,Softmax"), 0) << err;
  EXPECT_EQ(whole_night("FILTER=Relu"), 1) << err;
  EXPECT_THAT(file("job.md"), HasSubstr("Regression, missing"));
  EXPECT_EQ(step("Gate", ""), 1);
  EXPECT_EQ(step("Gate", "ACCEPT=true"), 0);
  EXPECT_EQ(step("Gate", ""), 0);
  EXPECT_EQ(step("Dashboard", ""), 0) << err;
  EXPECT_THAT(out, HasSubstr("results/dashboard/index.html"));
}

}  // namespace
}  // namespace plumb
