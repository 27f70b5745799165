#include "reports/console.h"

#include <algorithm>

#include "models/text.h"
#include "reports/wording.h"

namespace plumb {
namespace {

using namespace std::chrono_literals;

constexpr std::int64_t bar_width = 30;
constexpr std::int64_t most_logged_failures = 20;
constexpr std::size_t most_detailed_groups = 8;
constexpr std::size_t most_details = 16;
constexpr std::size_t most_listed_groups = 40;
constexpr std::size_t most_listed_expectations = 40;
constexpr std::size_t most_changed_operators = 10;
constexpr std::string_view clear_line = "\r\033[K";

std::string painted(const std::string& words, bool bad, bool colour) {
  return colour ? text("\033[1;{}m{}\033[0m", bad ? 31 : 32, words) : words;
}

std::string headline(const FailureGroup& group) {
  return text("{} ({})", one_line(group.title), counted(group.count - group.known, "case"));
}

void print_group(std::ostream& out, const FailureGroup& group, std::size_t number, bool colour) {
  const CaseResult& result = group.shrunk;
  // Text from devices and files must not move the cursor or fake a line.
  const auto line = [&](std::string_view words) { out << "  " << one_line(words) << '\n'; };
  out << text("\n{} {}\n", painted(upper_case(name_of(result.status)), true, colour),
              one_line(result.id));
  std::vector<std::string> details = details_of(result);
  if (details.size() > most_details) {
    details[most_details - 1] =
        text("and {} more in the report", details.size() - most_details + 1);
    details.resize(most_details);
  }
  std::ranges::for_each(details, line);
  line(text("fault {}: {}", number, headline(group)));
  if (!group.common.empty()) line("in common: " + join(group.common, "; "));
  if (!group.reproducer.empty()) line("reproducer: " + group.reproducer);
  out << "  replay: " << result.replay << '\n';
}

// By their numbers in the report.
std::map<std::size_t, const FailureGroup*> unexpected_groups(const Report& report) {
  std::map<std::size_t, const FailureGroup*> groups;
  for (std::size_t i = 0; i < report.groups.size(); ++i) {
    if (report.groups[i].count > report.groups[i].known) groups[i + 1] = &report.groups[i];
  }
  return groups;
}

void print_groups(std::ostream& out, const Report& report, bool colour) {
  std::size_t shown = 0;
  for (const auto& [number, group] : unexpected_groups(report)) {
    if (++shown <= most_detailed_groups) print_group(out, *group, number, colour);
  }
}

void print_faults(std::ostream& out, const Report& report) {
  const auto groups = unexpected_groups(report);
  if (groups.empty()) return;
  std::int64_t cases = 0;
  for (const auto& [number, group] : groups) cases += group->count - group->known;
  out << text("\n{} in {}:\n", counted(std::ssize(groups), "fault"),
              counted(cases, "failing case"));
  std::size_t shown = 0;
  for (const auto& [number, group] : groups) {
    if (++shown <= most_listed_groups) out << text("{:>4}. {}\n", number, headline(*group));
  }
  if (shown > most_detailed_groups) out << "The report has each of them in full.\n";
}

void print_expectations(std::ostream& out, const Report& report) {
  const std::vector<std::string> lines = stale_expectations(report);
  if (report.known_failures == 0 && lines.empty()) return;
  out << text("\n{}.\n", counted(report.known_failures, "known failure"));
  for (std::size_t i = 0; i < std::min(lines.size(), most_listed_expectations); ++i) {
    out << "  " << one_line(lines[i]) << '\n';
  }
  if (lines.size() > most_listed_expectations) out << "  The report has the rest.\n";
}

void print_table(std::ostream& out, const Report& report) {
  const Tally& all = report.all;
  Tallies rows;
  std::size_t width = std::string_view("operator").size();
  for (const auto& [name, tally] : report.by_operator) {
    const std::string op = row_label(name);
    width = std::max(width, op.size());
    rows[op].add(tally);
  }
  std::vector<Status> columns;
  for (std::size_t i = 0; i < status_names.size(); ++i) {
    const auto status = static_cast<Status>(i);
    if (status <= Status::failed || all.totals.of(status) > 0) columns.push_back(status);
  }
  out << text("\n{:<{}}    cases", "operator", width);
  for (const Status status : columns) out << "  " << name_of(status);
  out << "  bound used\n";
  const auto print_row = [&](std::string_view name, const Tally& row) {
    out << text("{:<{}}  {:>7}", name, width, row.totals.total());
    for (const Status status : columns) {
      out << text("  {:>{}}", row.totals.of(status), name_of(status).size());
    }
    out << text("  {:>10}\n", row.bound_used ? text("{:.2f}", *row.bound_used) : "-");
  };
  for (const auto& [op, row] : rows) print_row(op, row);
  print_row("total", all);
}

}  // namespace

ProgressDisplay::ProgressDisplay(std::ostream& out, bool terminal)
    : out_(out), terminal_(terminal), last_drawn_(std::chrono::steady_clock::now()) {}

void ProgressDisplay::add_earlier(const StoredCase& stored) {
  ++done_;
  if (is_failure(stored.status) && !stored.known) ++failing_;
}

void ProgressDisplay::add(const CaseResult& result) {
  ++done_;
  if (is_failure(result.status) && result.known.empty()) {
    if (++failing_ <= most_logged_failures && !terminal_) {
      out_ << name_of(result.status) << ": " << one_line(result.id) << '\n' << std::flush;
    }
  }
  const auto now = std::chrono::steady_clock::now();
  const std::int64_t total = total_;
  if (now - last_drawn_ < (terminal_ ? 100ms : 5s) && done_ != total) return;
  last_drawn_ = now;
  const std::string counts =
      text("{}/{} cases, {} failing", done_, total == 0 ? "?" : std::to_string(total), failing_);
  if (terminal_) {
    const std::int64_t filled = total == 0 ? 0 : bar_width * done_ / total;
    out_ << text("{}[{:<{}}] {}", clear_line, std::string(filled, '#'), bar_width, counts);
  } else {
    out_ << counts << '\n';
  }
  out_.flush();
}

void ProgressDisplay::finish() {
  if (terminal_) out_ << clear_line << std::flush;
}

void print_summary(std::ostream& out, const Report& report, bool colour) {
  print_groups(out, report, colour);
  print_table(out, report);
  print_expectations(out, report);
  print_faults(out, report);
}

void print_diff(std::ostream& out, const Diff& diff, bool colour) {
  out << text("\nCompared with the run of {}\n", one_line(diff.baseline));
  for (const std::string& note : diff.notes) out << "  note: " << one_line(note) << '\n';
  for (std::size_t i = 0; i < diff.changes.size(); ++i) {
    const Diff::OfKind& kind = diff.changes[i];
    if (kind.count == 0) continue;
    const bool bad = is_regression(static_cast<Change>(i));
    out << painted(text("{}: {}", change_names[i], kind.count), bad, colour && bad) << '\n';
    for (const auto& [op, changes] : most_changed(kind, most_changed_operators)) {
      const ChangedCase& example = changes->examples.front();
      out << text("  {}: {}, such as {} ({})\n", one_line(op), changes->count, one_line(example.id),
                  example.transition);
    }
    if (const auto more = std::ssize(kind.by_operator) - std::int64_t{most_changed_operators};
        more > 0) {
      out << text("  and {}\n", counted(more, "more operator"));
    }
  }
  out << painted(counted(diff.regressions(), "regression"), diff.regressions() > 0, colour) << '\n';
}

}  // namespace plumb
