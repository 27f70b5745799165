#include "reports/report_file.h"

#include "models/files.h"
#include "models/testing.h"
#include "reports/expectations.h"
#include "reports/testing.h"

namespace plumb {
namespace {

class DamagedReport : public testing::Test {
 protected:
  DamagedReport() {
    const CaseStream cases = stream_of(
        {{.id = "a", .op = "Relu", .status = Status::passed},
         {.id = "b", .op = "Relu", .status = Status::failed, .reason = "r", .notes = {"n"}}});
    Report report{.complete = true};
    report.count(cases);
    write_report(file, report, cases);
    whole = read_file(file);
  }

  // Returns how many failures are known.
  // NOLINTNEXTLINE(modernize-use-nodiscard): most tests want only what it throws.
  int read(std::string_view piece, const std::string& replacement) const {
    write_file(file, std::string(whole).replace(whole.find(piece), piece.size(), replacement));
    int known = 0;
    ReportFile(file).cases()([&](const StoredCase& stored) {
      std::ignore = stored.whole();
      known += stored.known ? 1 : 0;
    });
    return known;
  }

  void expect(std::string_view piece, const std::string& replacement,
              const std::string& cause) const {
    EXPECT_THAT([&] { read(piece, replacement); }, fails_with<FileError>("r.json: " + cause));
  }

  [[nodiscard]] std::string line_of(std::string_view piece) const {
    return text("line {}: ", 1 + std::ranges::count(whole.substr(0, whole.find(piece)), '\n'));
  }

  ScratchFolder folder;
  std::string file = folder / "r.json";
  std::string whole;
};

TEST_F(DamagedReport, IsRefusedWithItsPlace) {
  const std::string line = line_of(R"("id":"b")");
  expect(R"(["n"])", R"(["n"})", line + "the JSON has '}");
  expect(R"("reason":"r")", R"("reason":7)", line + "the case b is damaged: in 'reason'");
  expect(R"("reason":"r")", R"("known":false)", line + "the JSON has 'false");
  expect(R"("reason":"r")", R"("bound_used":inf)", line + "the JSON has 'inf");
  expect(R"(["n"])", std::string(100000, '['), line + "the JSON nests beyond the limit");
  expect(R"("seed":0)", R"("seed":-1)", "in 'seed': -1 is not an integer in its range");
  expect(R"("shard":1)", R"("shard":2)", "it calls itself shard 2/1");
  expect(R"("passed":1)", R"("passed":9223372036854775807)", "its summary counts");
  EXPECT_THAT([&] { read("\n]}\n", "\n]}\n" + whole); }, fails_with("where the end should be"));
  EXPECT_THAT([&] { read(whole, "version https://git-lfs.github.com/spec/v1\n"); },
              fails_with("Git LFS"));
}

TEST_F(DamagedReport, ExcusesAFailureOnlyWithAReason) {
  EXPECT_EQ(read(R"("reason":"r")", R"("known":"")"), 0);
  EXPECT_EQ(read(R"("reason":"r")", R"("known":"why")"), 1);
}

TEST_F(DamagedReport, MayHaveWholeNumbersWithAPoint) {
  EXPECT_NO_THROW(read(R"("seed":0)", R"("seed":0.0)"));
  EXPECT_NO_THROW(read(R"("elements":0)", R"("elements":7.0)"));
  EXPECT_THROW(read(R"("elements":0)", R"("elements":7.05)"), FileError);
}

TEST(ExpectationsFile, NamesCharactersThatCannotBeSeen) {
  using namespace std::literals;
  EXPECT_THAT([] { Expectations("*\0Conv failed why"sv, "k.txt"); },
              fails_with("control character"));
  EXPECT_THAT([] { Expectations("\nRelu\u00A0failed why", "k.txt"); },
              fails_with("k.txt, line 2: it has a no-break space"));
}

TEST_F(DamagedReport, DiffersFromAnotherKindOfFile) {
  for (const char* other : {"{}", "[1]", R"({"name": "x"})"}) {
    EXPECT_THROW(read(whole, other), NotAReport) << other;
  }
  for (std::size_t size = 0; size + 2 < whole.size(); size += 13) {
    EXPECT_THAT([&] { read(whole, whole.substr(0, size)); }, fails_with<FileError>("r.json: line"));
  }
}

}  // namespace
}  // namespace plumb
