#include "models/files.h"
#include "models/testing.h"
#include "reports/diff.h"
#include "reports/expectations_update.h"
#include "reports/journal.h"
#include "reports/markdown.h"
#include "reports/testing.h"

namespace plumb {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;
using enum Status;

std::vector<std::string> ids_of(const CaseStream& cases) {
  std::vector<std::string> ids;
  cases([&](const StoredCase& stored) { ids.push_back(stored.id); });
  return ids;
}

class Reports : public testing::Test {
 protected:
  ReportFile written(const std::vector<CaseResult>& cases) {
    report.count(stream_of(cases));
    write_report(path, report, stream_of(cases));
    return ReportFile(path);
  }

  ScratchFolder folder;
  std::string path = folder / "report.json";
  Report report{.complete = true};
};

TEST_F(Reports, ACaseComesBackAsItWasWritten) {
  const CaseResult result{.id = "a\"}\\",
                          .op = "Conv",
                          .status = failed,
                          .bound_used = 2.5,
                          .reason = "]}\n",
                          .examples = {{{1, 2}, "1", "nan", 0.5}},
                          .status_alone = passed,
                          .elements = 9,
                          .type = "f16",
                          .position = 4,
                          .known = "why",
                          .heat_map = {"row", "", {"09"}}};
  const ReportFile file = written({result});
  EXPECT_THAT(ids_of(file.cases()), ElementsAre(result.id));
  file.cases()([&](const StoredCase& stored) {
    EXPECT_EQ(to_json(stored.whole()), to_json(result));
    EXPECT_TRUE(stored.known);
  });
}

TEST_F(Reports, AnyLayoutIsReadAndAnyCutIsRefused) {
  write_file(path,
             "\xEF\xBB\xBF{ \"cases\" : [\r\n {\"status\":\"passed\",\"x\":[{},true],\"op\":\"A\","
             "\"id\":\"\\u00e9\"} "
             "],\"summary\":{\"passed\":1},\"device\":{},\"complete\":true,\"schema_version\":1}");
  EXPECT_THAT(ids_of(ReportFile(path).cases()), ElementsAre("é"));
  written({{.id = "a", .status = passed, .bound_used = 0.5}, {.id = "b", .reason = "\\"}});
  const std::string whole = read_file(path);
  for (std::size_t size = 0; size + 1 < whole.size(); ++size) {
    write_file(path, whole.substr(0, size));
    EXPECT_THAT([&] { ids_of(ReportFile(path).cases()); }, fails_with<FileError>("cannot read"))
        << size;
  }
}

TEST_F(Reports, AJournalOutlastsAPowerCut) {
  {
    Journal journal(path, report, false);
    for (const int i : {2, 0, 1, 3}) journal.add({.id = text("case{}", i), .position = i}, 1);
  }
  // A block of zeros in the middle, and half a line at the end.
  std::string bytes = read_file(path + ".journal");
  bytes.replace(bytes.find("case1"), 5, 5, '\0');
  write_file(path + ".journal", bytes.substr(0, bytes.size() - 9));
  {
    Journal journal(path, report, true);
    for (const int i : {0, 1, 2, 3}) {
      const bool kept = journal.earlier(i, text("case{}", i)) != nullptr;
      EXPECT_EQ(kept, i % 2 == 0);
      if (!kept) journal.add({.id = text("case{}", i), .position = i}, 1);
    }
    EXPECT_THAT(ids_of(journal.finish(report)), ElementsAre("case0", "case1", "case2", "case3"));
    EXPECT_EQ(report.timings.by_operator[""], 4);
  }
  EXPECT_THAT([&] { Journal(path, report, true).earlier(0, "other"); }, fails_with("have changed"));
  EXPECT_THAT([&] { Journal(path, report, true).finish(report); }, fails_with("no longer listed"));
}

TEST_F(Reports, EachChangeHasItsKind) {
  const auto one = [](const char* id, Status status, double used = 0.1) {
    return CaseResult{.id = id, .op = "Op", .status = status, .bound_used = used};
  };
  const ReportFile before = written(
      {one("a", passed), one("b", unsupported), one("c", failed), one("d", passed),
       one("e", passed), one("f", crashed), one("g", failed), one("h", passed), one("i", passed),
       one("j", passed), one("k", failed), one("l", unsupported), one("(close)", crashed)});
  std::vector now{one("a", failed),       one("b", crashed),      one("c", unsupported),
                  one("d", inconclusive), one("f", passed),       one("g", failed, 9),
                  one("h", passed, 0.3),  one("i", passed, 0.11), one("j", failed),
                  one("k", crashed),      one("l", passed),       one("m", error),
                  one("n", passed)};
  now[8].known = "listed";
  std::map<Change, std::string> seen;
  const Diff diff =
      compare(before, report, stream_of(now),
              {.each = [&](Change change, const std::string& id) { seen[change] += id; }});
  using enum Change;
  EXPECT_THAT(
      seen, ElementsAre(Pair(new_failure, "abm"), Pair(newly_unsupported, "c"),
                        Pair(newly_inconclusive, "d"), Pair(missing, "e"), Pair(fixed, "f(close)"),
                        Pair(newly_passing, "l"), Pair(newly_known, "j"), Pair(other_status, "k"),
                        Pair(added, "n"), Pair(drift, "h")));
  EXPECT_EQ(diff.regressions(), 6);
  EXPECT_THAT(to_markdown(report, &diff), HasSubstr("`h` (0.10 -> 0.30)"));
}

TEST(Expectations, AreReadAsPeopleSaveThem) {
  const Expectations known(
      "\xEF\xBB\xBF# Ours\r\n\r\n Conv-*/group=3*\tFailed,crashed  bug #12 \r\n"
      "a\\ b\\* error folder\rGemm timed_out slow",
      "known.txt");
  const auto reason = [&](const char* id, const char* op, Status status) {
    CaseResult result{.id = id, .op = op, .status = status};
    known.mark(result);
    return result.known;
  };
  EXPECT_EQ(reason("Conv-22/group=3/", "Conv", crashed), "bug #12");
  EXPECT_EQ(reason("Conv-22/group=3/", "Conv", timed_out), "");
  EXPECT_EQ(reason("ConvTranspose-22/group=3/", "ConvTranspose", failed), "");
  EXPECT_EQ(reason("a b*", "Add", error), "folder");
  EXPECT_EQ(reason("a bc", "Add", error), "");
  EXPECT_EQ(reason("Gemm-13/A", "Gemm", timed_out), "slow");
  EXPECT_THAT([] { Expectations("\nConv passed why", "k"); }, fails_with("k, line 2: the kind is"));
  EXPECT_THAT([] { Expectations("Conv failed", "k"); }, fails_with("needs a reason"));
}

TEST(Expectations, AnUpdateIsCompactAndKeepsReasons) {
  std::vector<CaseResult> cases;
  for (const std::string type : {"f16", "f32"}) {
    for (const int group : {1, 3, 33}) {
      for (int size = 1; size <= 20; ++size) {
        const Status status = type == "f16" && group == 3                ? failed
                              : size == 7 && group == 1 && type == "f32" ? crashed
                                                                         : passed;
        cases.push_back(
            {text("Conv-22/X={}:{}/group={}/fill=ints", type, size, group), "Conv", status});
        cases.push_back({text("Gemm-13/A={}:{}x{}/fill=ints", type, size, group), "Gemm", failed});
      }
    }
  }
  cases.push_back({"Add-14/A", "Add", passed});
  const Expectations old(
      "# Ours\nConv failed grouped halves\nAdd failed fixed\nMul failed not run\n"
      "test_* failed of a folder\n",
      "k");
  const auto existing = [](const VisitId& visit) { visit("Mul-14/A", "Mul"); };
  const std::string updated = update_expectations(old, stream_of(cases), existing).contents;
  EXPECT_EQ(updated,
            "# Ours\n"
            "Conv-*/X=f16:*/group=3/*  failed  grouped halves\n"
            "Mul failed not run\n"
            "test_* failed of a folder\n"
            "Conv-22/X=f32:7/group=1/fill=ints  crashed  not yet explained\n"
            "Gemm-*  failed  not yet explained\n");
  EXPECT_EQ(update_expectations({updated, "k"}, stream_of(cases), existing).contents, updated);
}

TEST(Expectations, AnUpdateKeepsANameThatLooksLikeAByteOrderMark) {
  for (const std::string name : {"\xFE\xFFx", "\xFF\xFEx", "\xEF\xBB\xBFx"}) {
    const Expectations old("\xEF\xBB\xBF" + name + " failed why\n", "k");
    const std::vector<CaseResult> none;
    const auto existing = [&](const VisitId& visit) { visit(name, "Add"); };
    EXPECT_EQ(update_expectations(old, stream_of(none), existing).contents,
              "\xEF\xBB\xBF" + name + " failed why\n");
  }
}

}  // namespace
}  // namespace plumb
