#include "tools/conformance/testing.h"

namespace plumb {
namespace {

using testing::HasSubstr;
using testing::Not;

class CommandLine : public Program {
 protected:
  std::vector<std::string> offers(const std::string& words) {
    EXPECT_EQ(shell("conformance --complete " + words + " | cut -f1"), 0);
    std::vector<std::string> lines;
    for (const std::string_view line : split(out, '\n')) {
      if (!line.empty()) lines.emplace_back(line);
    }
    return lines;
  }
};

TEST_F(CommandLine, SaysItsVersion) {
  EXPECT_EQ(shell("conformance --version"), 0);
  EXPECT_THAT(out, testing::MatchesRegex("[0-9]+\\.[0-9]+\\.[0-9]+\n"));
}

TEST_F(CommandLine, EverySubcommandHasExamplesAndIsInTheManual) {
  const std::string manual = read_file(build / "../docs/command-line.md");
  const std::vector<std::string> names = offers("''");
  ASSERT_GE(names.size(), 10);
  for (const std::string& name : names) {
    EXPECT_EQ(shell(text("conformance {} --help", name)), 0);
    EXPECT_THAT(out, testing::ContainsRegex(text("EXAMPLES:\n.*conformance {}", name)));
    EXPECT_TRUE(manual.contains("`" + name)) << name;
  }
  for (const std::string& option : offers("--"))
    EXPECT_TRUE(manual.contains("`" + option)) << option;
}

TEST_F(CommandLine, ASubcommandTakesOnlyItsOwnOptions) {
  for (const char* line :
       {"devices --filter Relu", "--device CPU export --to cases", "operators --list",
        "diff a.json b.json --junit j.xml", "selftest --config A=1",
        "convert a.onnx b.xml --seed 1", "merge a.json --report b.json --type f32",
        "dashboard . --html a.html"}) {
    EXPECT_EQ(shell(text("conformance {}", line)), 2) << line;
    EXPECT_THAT(err, HasSubstr(" takes no --")) << line;
  }
  shell("conformance export --help");
  EXPECT_THAT(out,
              testing::AllOf(HasSubstr("--to"), HasSubstr("--seed"), Not(HasSubstr("--jobs"))));
}

TEST_F(CommandLine, CompletesSubcommandsOptionsAndValues) {
  using testing::ElementsAre;
  EXPECT_THAT(offers("d"), ElementsAre("devices", "diff", "dashboard"));
  EXPECT_THAT(offers("--l"), ElementsAre("--level", "--list"));
  EXPECT_THAT(offers("convert --"), ElementsAre("--help", "--compress", "--extension"));
  EXPECT_THAT(offers("--report diff --j"), ElementsAre("--jobs", "--junit"));
  EXPECT_THAT(offers("--device g"), ElementsAre("GPU"));
  EXPECT_THAT(offers("--level=sm"), ElementsAre("--level=smoke"));
  EXPECT_THAT(offers("--filter Relu,ConvT"), ElementsAre("Relu,ConvTranspose"));
  EXPECT_THAT(offers("--report ''"), ElementsAre());
}

TEST_F(CommandLine, BashAsksTheProgram) {
  EXPECT_EQ(
      shell(text(R"(bash -c 'source "$0"; COMP_WORDS=(conformance --level = n); COMP_CWORD=3; )"
                 R"(_conformance conformance; echo "${{COMPREPLY[@]}}"' '{}')",
                 (build / "../tools/completion/conformance.bash").string())),
      0);
  EXPECT_EQ(out, "nightly\n");
}

}  // namespace
}  // namespace plumb
