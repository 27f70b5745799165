#include "conformance/runner/checked_heap/checked_heap.h"
#include "tools/conformance/testing.h"

namespace plumb {
namespace {

using testing::HasSubstr;

// Three cases in a row in one worker. Only the middle one has three channels, and meets the fault.
class BadDevice : public Program {
 protected:
  [[nodiscard]] std::string arguments(std::string_view fault, int jobs = 1, int last = 4) const {
    std::string ids;
    for (int channels = 2; channels <= last; ++channels) {
      ids += text("Conv-22/X=f32:1x99x4/W=f32:{}x99x1:const/fill=ints+ints,", channels);
    }
    return text("{} --device misbehaving --config 'FAULT={}' --jobs {} --shrink 0 --filter {} ",
                test_device("misbehaving"), fault, jobs, ids);
  }

  void expect_one(std::string_view fault, const char* status, const std::string& reason,
                  const std::string& more = "") {
    ASSERT_EQ(conformance(arguments(fault) + more), 1) << out << err;
    EXPECT_EQ(count("passed"), 2) << fault;
    EXPECT_EQ(report["complete"], true);
    EXPECT_EQ(culprit()["status"], status) << fault;
    EXPECT_THAT(culprit()["reason"].get<std::string>(), HasSubstr(reason));
  }

  nlohmann::json& culprit() { return report["cases"][1]; }
};

TEST_F(BadDevice, PassesWithoutAFault) { EXPECT_EQ(conformance(arguments("")), 0) << out << err; }

TEST_F(BadDevice, ACrashOrHangCostsOneCase) {
  expect_one("crash", "crashed", "in run: the device's process died of signal 11");
  EXPECT_EQ(culprit()["status_alone"], "crashed");
  expect_one("exit", "crashed", "exited with status 0");
  expect_one("hang", "timed_out", "no answer within 2 s", "--timeout 2");
  expect_report_fits_its_schema();
}

TEST_F(BadDevice, AcceptingAndThenThrowingIsAFailure) {
  expect_one("throw", "failed", "in run: no kernel");
  EXPECT_EQ(conformance(arguments("refuse")), 1);
  EXPECT_EQ(culprit()["stage"], "compile");
  EXPECT_EQ(conformance(arguments("decline")), 2);
  EXPECT_EQ(count("unsupported"), 3);
}

TEST_F(BadDevice, StrayWritesFailAlthoughTheValuesAreRight) {
  expect_one("overrun", "failed", "12 bytes past the end of output 0");
  expect_one("underrun", "failed", "before the start of output 0");
  expect_one("change input", "failed", "changed input X");
  expect_one("change weights", "failed", "changed a constant");
}

TEST_F(BadDevice, OutputsMustBeThereInTheirShape) {
  expect_one("no output", "failed", "output 0 was not produced");
  expect_one("shape", "failed", "has the shape [1,3,5], not [1,3,4]");
}

TEST_F(BadDevice, AFailureSaysWhereAndReplays) {
  expect_one("skip last channel", "failed", "4 of 12 elements");
  EXPECT_THAT(out, HasSubstr("where: never written: 4 of them; only in the last channel"));
  EXPECT_THAT(out, testing::ContainsRegex("\\[0,2,0\\] expected -?[0-9]+, actual -?nan"));
  nlohmann::json first = culprit();
  first["position"] = 0;
  expect_report_fits_its_schema();
  EXPECT_EQ(shell(first["replay"].get<std::string>() + " --report report.json"), 1);
  EXPECT_EQ(report["cases"], nlohmann::json::array({first}));
}

TEST_F(BadDevice, StateIsCaughtAndNeverRetriedIntoAPass) {
  expect_one("second run", "failed", "data set 1");
  expect_one("second model", "failed", "data set 0");
  EXPECT_EQ(culprit()["status_alone"], "passed");
  EXPECT_THAT(out, HasSubstr("depends on earlier cases"));
}

TEST_F(BadDevice, OutputsMustBeCompleteWhenRunReturns) {
  expect_one("late", "failed", "changed an output after its run had returned");
  expect_one("late in second run", "failed", "data set 1 (ints): changed an output");
}

TEST_F(BadDevice, AnErrorCountsWhateverIsReturned) {
  expect_one("error but ok", "failed", "the launch failed");
}

TEST_F(BadDevice, ACrashWhileClosingFailsTheRun) {
  EXPECT_EQ(conformance(arguments("crash in close")), 1);
  EXPECT_EQ(count("passed"), 3);
  EXPECT_EQ(count("crashed"), 1);
  EXPECT_EQ(report["cases"].back()["stage"], "close");
  expect_report_fits_its_schema();
}

TEST_F(BadDevice, ACrashWhileLoadingIsReported) {
  EXPECT_EQ(shell("CRASH=1 conformance devices " + test_device("future")), 2);
  EXPECT_THAT(err, HasSubstr("died of signal 6"));
}

TEST_F(BadDevice, APluginNeedsNoHandleAndMayFailAfterDeclining) {
  EXPECT_EQ(conformance(test_device("handleless") + " --device handleless --filter Relu --jobs 1"),
            2);
  EXPECT_EQ(count("unsupported"), count("total"));
  EXPECT_THAT(err, HasSubstr("closed"));
}

TEST_F(BadDevice, ADeviceThatIsGoneEndsTheRun) {
  EXPECT_EQ(conformance(arguments("crash in open")), 2);
  EXPECT_THAT(err, HasSubstr("cannot open MISBEHAVING: the device's process died"));
  EXPECT_EQ(conformance(arguments("crash") + "--config TOMBSTONE=gone"), 1);
  EXPECT_EQ(report["complete"], false);
  EXPECT_EQ(count("total"), 2);
}

TEST_F(BadDevice, ADeviceThatIsGoneIsNotAskedAgainByEveryThread) {
  // With one worker, the other threads are waiting for it when it crashes.
  EXPECT_EQ(conformance(arguments("crash", 8, 12) + "--config TOMBSTONE=gone"), 1);
  EXPECT_EQ(err.find("asked to open"), err.rfind("asked to open")) << err;
}

TEST_F(BadDevice, ADeviceThatOpensButRunsNothingAnyMoreEndsTheRun) {
  EXPECT_EQ(conformance(arguments("die", 1, 40) + "--config TOMBSTONE=gone"), 1);
  EXPECT_EQ(report["complete"], false);
  EXPECT_EQ(count("total"), 2);
  EXPECT_EQ(count("failed"), 1);
  EXPECT_THAT(err, HasSubstr("no longer runs"));
}

TEST_F(BadDevice, ManyFailuresInARowDoNotEndTheRunOfALivingDevice) {
  EXPECT_EQ(conformance(arguments("throw from three on", 1, 12)), 1);
  EXPECT_EQ(report["complete"], true);
  EXPECT_EQ(count("failed"), 10);
}

TEST_F(BadDevice, ALeakCostsNoCase) {
  for (const char* fault : {"leak memory", "leak descriptors", "leak threads"}) {
    EXPECT_EQ(shell("ulimit -n 512; conformance " + arguments(fault)), 0) << fault << out;
    EXPECT_THAT(err, HasSubstr("between cases, and is replaced")) << fault;
  }
}

TEST_F(BadDevice, AChangedFloatingPointModeFailsOnlyTheCaseThatChangedIt) {
  expect_one("round up", "failed", "left the floating-point mode changed");
  expect_one("flush to zero", "failed", "left the floating-point mode changed");
}

TEST_F(BadDevice, APoisonedContextCostsOneCase) {
  expect_one("poison", "failed", "in run: illegal address");
  expect_one("poison in compile", "failed", "in compile: illegal address");
}

TEST_F(BadDevice, DamageThatShowsLaterIsBlamedOnItsCase) {
  expect_one("poison quietly", "failed", "it breaks when the same process is given it again");
  EXPECT_THAT(report["cases"][2]["notes"].dump(), HasSubstr("was run again"));
  const std::string replay = culprit()["replay"];
  expect_report_fits_its_schema();
  EXPECT_EQ(shell(replay + " --report report.json"), 1);
  EXPECT_EQ(report["cases"][0]["stage"], "damage check");
}

TEST_F(BadDevice, ACorruptHeapIsBlamedOnItsCase) {
  if (sanitized) GTEST_SKIP() << "the sanitizer's allocator takes the place of the checked one";
  expect_one("heap overrun", "failed", "wrote past the end of a block of the heap");
  expect_one("heap overrun of scratch", "failed", "wrote past the end of a block of the heap");
  expect_one("heap reuse", "failed", "wrote to a block of the heap after freeing it");
  EXPECT_EQ(conformance(arguments("heap overrun", 8, 40)), 1);
  EXPECT_EQ(count("passed"), 38);
  EXPECT_EQ(culprit()["stage"], "damage check");
}

TEST_F(BadDevice, ACrashThatNoDamageExplainsStays) {
  expect_one("crash once", "crashed", "died of signal 11");
  EXPECT_EQ(culprit()["status_alone"], "passed");
}

TEST_F(BadDevice, ADeviceThatCannotBeCheckedKeepsItsCrashAndItsRun) {
  for (const char* trouble : {"crash", "damage"}) {
    std::filesystem::remove(folder / "crashed");
    expect_one("crash once", "crashed", "signal 11", text("--config WHEN_CHECKED={}", trouble));
  }
}

TEST_F(BadDevice, AStopDuringTheDamageCheckLosesNoFailure) {
  if (sanitized) GTEST_SKIP() << "the sanitizer's allocator takes the place of the checked one";
  const std::string run = text("conformance --report report.json {} --config WHEN_CHECKED=hang",
                               arguments("poison quietly"));
  for (const char* signal : {"KILL", "TERM"}) {
    EXPECT_EQ(shell(text("rm -f checking; {0} & until [ -e checking ]; do sleep 0.05; done; "
                         "kill -{1} $!; wait $!; {0} --resume",
                         run, signal)),
              1)
        << out << err;
    EXPECT_EQ(count("failed"), 1);
  }
}

TEST_F(BadDevice, TheDamageCheckBlamesNoRightDevice) {
  for (const char* device : {"CPU", "GPU"}) {
    EXPECT_EQ(conformance(text("--device {} --check-damage --level smoke --filter Gemm", device)),
              0)
        << out << err;
  }
}

TEST_F(BadDevice, AFloodOfOutputIsCutOff) {
  EXPECT_EQ(conformance(arguments("flood")), 0);
  EXPECT_LT(out.size(), 2000);
  EXPECT_LT(err.size(), 17 << 20);
  EXPECT_TRUE(err.ends_with("the rest is dropped\n"));
}

// A zombie that nobody has collected yet counts as gone.
std::string await_death(std::string_view pid_file) {
  return text(
      "for i in $(seq 200); do grep -qs 'State:.[^Z]' /proc/$(cat {0})/status || break; "
      "[ $i != 200 ] || {{ kill -KILL $(cat {0}); exit 99; }}; sleep 0.05; done; ",
      pid_file);
}

TEST_F(BadDevice, NoDaemonOutlivesItsWorker) {
  for (const std::string fault : {"", "exit"}) {
    EXPECT_EQ(shell(text("conformance {} --config DAEMON=YES; {}", arguments(fault),
                         await_death("daemon"))),
              0);
  }
}

// Shared memory has no name, so it goes with the last process.
TEST_F(BadDevice, NoProcessOutlivesARunThatIsKilled) {
  for (const auto& [fault, signal] :
       {std::pair("hang", "KILL"), std::pair("freeze", "KILL"), std::pair("hang", "TERM")}) {
    const int status = shell(text(
        "rm -f pid; conformance --report report.json {} --config TOMBSTONE=pid --config DAEMON=YES "
        "& until [ -s pid ]; do sleep 0.05; done; grep -q memfd:plumbline /proc/$(cat pid)/maps || "
        "echo named; kill -{} $!; wait $!; status=$?; {}{}exit $status",
        arguments(fault), signal, await_death("pid"), await_death("daemon")));
    EXPECT_EQ(status, signal == std::string("KILL") ? 137 : 2) << fault;
    EXPECT_THAT(out, testing::Not(HasSubstr("named")));
  }
  EXPECT_EQ(report["complete"], false);
  EXPECT_EQ(count("passed"), 1);
}

TEST_F(BadDevice, TwoRunsAtOnceShareAnEmptyKernelCacheAndAReportFolder) {
  const std::string run =
      "conformance --device GPU --filter Relu --type f32 --level smoke "
      "--jobs 1 --config CACHE_DIR=cache";
  EXPECT_EQ(shell(text("{0} & {0} && wait $! && {0} && ls plumbline-reports | wc -l", run)), 0)
      << out << err;
  EXPECT_THAT(out, testing::EndsWith("\n3\n"));
}

}  // namespace
}  // namespace plumb
