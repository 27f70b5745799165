#include "reports/markdown.h"

#include <utility>

#include "models/text.h"
#include "reports/json.h"
#include "reports/wording.h"

namespace plumb {
namespace {

// GitHub refuses a comment of more than 65,536 characters.
constexpr std::size_t most_bytes = 60'000;
constexpr std::size_t most_code_bytes = 2'000;
constexpr std::size_t most_listed = 10;

// Inside a code span nothing is markup, a link or a mention. Its fence is longer than any within.
std::string code(std::string_view words) {
  std::string line = one_line(words);
  if (line.size() > most_code_bytes) line.replace(most_code_bytes, line.size(), " [cut]");
  std::string fence = "`";
  while (line.contains(fence)) fence += '`';
  const std::string_view pad = fence.size() > 1 || line.empty() ? " " : "";
  return text("{0}{1}{2}{1}{0}", fence, pad, valid_utf8(line));
}

// Unlike a span, a block keeps every blank of a command, and gets a button that copies it.
std::string command_block(const std::string& command) {
  if (command.empty() || command.find_first_of("\r\n") != std::string::npos) return {};
  std::string fence = "```";
  while (command.contains(fence)) fence += '`';
  return text("\n  {0}sh\n  {1}\n  {0}\n", fence, valid_utf8(command));
}

std::string heading(const Report& report, const Diff* diff) {
  const std::int64_t unexpected = report.all.totals.failures() - report.known_failures;
  std::string verdict = diff != nullptr ? counted(diff->regressions(), "regression")
                                        : counted(unexpected, "unexpected failure");
  if (!report.complete) verdict += ", incomplete";
  if (report.all.totals.of(Status::passed) == 0) verdict += ", nothing passed";
  std::string names = "| total |";
  std::string rule = "|--:|";
  std::string counts = text("| {} |", report.all.totals.total());
  for (std::size_t i = 0; i < status_names.size(); ++i) {
    names += text(" {} |", status_names[i]);
    rule += "--:|";
    counts += text(" {} |", report.all.totals.counts[i]);
  }
  return text("## {}: {}\n\n{}, level {}, seed {}; {}\n\n{}\n{}\n{}\n", code(report.device.name),
              verdict, code(describe(report.device)), code(report.run.level), report.run.seed,
              counted(report.known_failures, "known failure"), names, rule, counts);
}

void add_changes(std::vector<std::string>& parts, const Diff& diff) {
  parts.push_back(text("\nCompared with the run of {}.\n\n", code(diff.baseline)));
  for (const std::string& note : diff.notes) parts.push_back(text("- {}\n", code(note)));
  for (std::size_t i = 0; i < diff.changes.size(); ++i) {
    const Diff::OfKind& kind = diff.changes[i];
    if (kind.count == 0) continue;
    parts.push_back(text("\n### {}{}: {}\n\n",
                         is_regression(static_cast<Change>(i)) ? "Regression, " : "",
                         change_names[i], kind.count));
    for (const auto& [op, changes] : most_changed(kind, most_listed)) {
      const ChangedCase& example = changes->examples.front();
      parts.push_back(text("- {}: {}, such as {} ({}){}\n{}", code(op), changes->count,
                           code(example.id), example.transition,
                           example.reason.empty() ? "" : ": " + code(example.reason),
                           command_block(example.replay)));
    }
    if (kind.by_operator.size() > most_listed) {
      parts.push_back(
          text("- and {}\n", counted(kind.by_operator.size() - most_listed, "more operator")));
    }
  }
}

void add_groups(std::vector<std::string>& parts, const Report& report) {
  std::string_view title = "\n### Failure groups\n\n";
  for (const FailureGroup& group : report.groups) {
    if (group.count == group.known) continue;
    parts.push_back(text("{}- {}, {}: {}: {}\n{}", std::exchange(title, ""), code(group.title),
                         counted(group.count, "case"), code(group.shrunk.id),
                         code(group.shrunk.reason), command_block(group.shrunk.replay)));
  }
}

}  // namespace

std::string to_markdown(const Report& report, const Diff* diff) {
  std::vector<std::string> parts{heading(report, diff)};
  if (diff != nullptr) add_changes(parts, *diff);
  std::string_view title = "\n### Expectations to review\n\n";
  for (const std::string& line : stale_expectations(report)) {
    parts.push_back(text("{}- {}\n", std::exchange(title, ""), code(line)));
  }
  if (diff == nullptr) add_groups(parts, report);
  std::string page;
  for (const std::string& part : parts) {
    if (page.size() + part.size() > most_bytes) return page + "\nThe report has the rest.\n";
    page += part;
  }
  return page;
}

}  // namespace plumb
