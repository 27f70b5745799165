#include "reports/console.h"

#include <gmock/gmock.h>

#include <sstream>

namespace plumb {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

CaseResult failure(std::int64_t elements) {
  return {.id = "size" + std::to_string(elements),
          .op = "Conv",
          .status = Status::failed,
          .reason = "red\033[31m\nline",
          .elements = elements};
}

TEST(Console, ShowsTheSmallestFailureAndCountsAll) {
  Report report;
  for (std::int64_t elements = 30; elements > 10; --elements) {
    report.cases.push_back(failure(elements));
  }
  report.cases.push_back({.op = "Conv", .status = Status::passed, .bound_used = 0.25});
  std::ostringstream out;
  print_summary(out, report);
  EXPECT_THAT(out.str(), HasSubstr("FAILED size11\n  red [31m line\n"));
  EXPECT_THAT(out.str(), Not(HasSubstr("size12")));
  EXPECT_THAT(out.str(), ContainsRegex("Conv +21 +1 +20 +0.25"));
}

TEST(Console, ABarOnATerminalAndLinesInALog) {
  for (const bool terminal : {true, false}) {
    std::ostringstream out;
    ProgressDisplay(out, terminal, 1).add(failure(1));
    EXPECT_EQ(out.str(), terminal ? "\r\033[K[" + std::string(30, '#') + "] 1/1 cases, 1 failing"
                                  : "failed: size1\n1/1 cases, 1 failing\n");
  }
}

TEST(Report, SurvivesBadTextAndInfiniteErrors) {
  Report report{.cases = {failure(1)}};
  report.cases[0].reason = "\xff\"";
  report.cases[0].bound_used = std::numeric_limits<double>::infinity();
  EXPECT_THAT(to_json(report),
              HasSubstr("\"bound_used\":1.7976931348623157e+308,\"reason\":\"\uFFFD\\\"\""));
}

}  // namespace
}  // namespace plumb
