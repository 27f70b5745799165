#include "reports/console.h"

#include <algorithm>
#include <optional>
#include <set>

#include "models/text.h"

namespace plumb {
namespace {

using namespace std::chrono_literals;

constexpr std::int64_t bar_width = 30;
constexpr std::int64_t most_logged_failures = 20;
constexpr std::size_t most_detailed_failures = 8;
constexpr std::string_view clear_line = "\r\033[K";

void print_failure(std::ostream& out, const CaseResult& result) {
  // Text from devices and files must not move the cursor or fake a line.
  const auto line = [&](std::string_view words) { out << "  " << one_line(words) << '\n'; };
  out << text("\n{} {}\n", upper_case(name_of(result.status)), one_line(result.id));
  line(result.reason);
  if (!result.where.empty()) line("where: " + join(result.where, "; "));
  for (const auto& [index, expected, actual, allowed] : result.examples) {
    line(text("[{}] expected {}{}, actual {}", join(index, ","), expected,
              allowed > 0 ? text(" +/- {:.2g}", allowed) : "", actual));
  }
  if (!result.kernels.empty()) line("kernels: " + join(result.kernels, ", "));
  for (const std::string& note : result.notes) line("note: " + note);
  out << "  replay: " << result.replay << '\n';
}

// The smallest of each operator and status first, so that one fault does not hide another.
void print_failures(std::ostream& out, const Report& report) {
  std::vector<const CaseResult*> failures;
  for (const CaseResult& result : report.cases) {
    if (is_failure(result.status)) failures.push_back(&result);
  }
  std::ranges::stable_sort(failures, {}, &CaseResult::elements);
  std::set<std::pair<std::string_view, Status>> kinds;
  std::vector<const CaseResult*> shown;
  for (const CaseResult* result : failures) {
    if (kinds.emplace(result->op, result->status).second) shown.push_back(result);
  }
  if (failures.size() <= most_detailed_failures) shown = failures;
  shown.resize(std::min(shown.size(), most_detailed_failures));
  for (const CaseResult* result : shown) print_failure(out, *result);
  if (shown.size() < failures.size()) {
    out << text("\nThat is the smallest failure of each kind. The report has all {}.\n",
                failures.size());
  }
}

struct Row {
  Totals totals;
  std::optional<double> bound_used;

  void add(const CaseResult& result) {
    totals.add(result.status);
    if (result.status == Status::passed) bound_used = std::max(bound_used, result.bound_used);
  }
};

void print_table(std::ostream& out, const Report& report) {
  std::map<std::string, Row> rows;
  Row all;
  std::size_t width = std::string_view("operator").size();
  for (const CaseResult& result : report.cases) {
    const std::string op = result.op.contains('+') ? "(several)" : one_line(result.op);
    width = std::max(width, op.size());
    rows[op].add(result);
    all.add(result);
  }
  std::vector<Status> columns;
  for (std::size_t i = 0; i < status_names.size(); ++i) {
    const auto status = static_cast<Status>(i);
    if (status <= Status::failed || all.totals.of(status) > 0) columns.push_back(status);
  }
  out << text("\n{:<{}}    cases", "operator", width);
  for (const Status status : columns) out << "  " << name_of(status);
  out << "  bound used\n";
  const auto print_row = [&](std::string_view name, const Row& row) {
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

std::string describe(const DeviceRecord& device) {
  std::string words = device.hardware.empty() ? "hardware not stated" : device.hardware;
  if (!device.driver.empty()) words += ", driver " + device.driver;
  return one_line(device.emulated ? "emulated on " + words : words);
}

ProgressDisplay::ProgressDisplay(std::ostream& out, bool terminal, std::size_t total)
    : out_(out),
      terminal_(terminal),
      total_(static_cast<std::int64_t>(total)),
      last_drawn_(std::chrono::steady_clock::now()) {}

void ProgressDisplay::add(const CaseResult& result) {
  totals_.add(result.status);
  if (!terminal_ && is_failure(result.status) && totals_.failures() <= most_logged_failures) {
    out_ << name_of(result.status) << ": " << one_line(result.id) << '\n' << std::flush;
  }
  const auto now = std::chrono::steady_clock::now();
  const std::int64_t done = totals_.total();
  if (now - last_drawn_ < (terminal_ ? 100ms : 5s) && done < total_) return;
  last_drawn_ = now;
  const std::string counts = text("{}/{} cases, {} failing", done, total_, totals_.failures());
  if (terminal_) {
    out_ << text("{}[{:<{}}] {}", clear_line, std::string(bar_width * done / total_, '#'),
                 bar_width, counts);
  } else {
    out_ << counts << '\n';
  }
  out_.flush();
}

void ProgressDisplay::finish() {
  if (terminal_) out_ << clear_line << std::flush;
}

void print_summary(std::ostream& out, const Report& report) {
  print_failures(out, report);
  print_table(out, report);
}

}  // namespace plumb
