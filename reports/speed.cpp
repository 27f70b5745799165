#include "reports/speed.h"

#include <algorithm>
#include <cmath>
#include <ostream>

#include "models/text.h"
#include "reports/wording.h"

namespace plumb {
namespace {

constexpr std::size_t most_listed_cases = 60;

// A geometric mean of the numbers that are above zero.
class Mean {
 public:
  void add(double number) {
    if (number <= 0) return;
    logarithms_ += std::log(number);
    ++count_;
  }

  [[nodiscard]] std::int64_t count() const { return count_; }
  [[nodiscard]] double value() const {
    return count_ == 0 ? 0 : std::exp(logarithms_ / static_cast<double>(count_));
  }

 private:
  double logarithms_ = 0;
  std::int64_t count_ = 0;
};

struct Row {
  Mean seconds;
  Mean device_seconds;
  Mean gflops;
  Mean gbytes;
  Mean ratio;

  void add(const Speed& speed) {
    seconds.add(speed.own.seconds);
    device_seconds.add(speed.own.device_seconds);
    gflops.add(speed.rate(speed.operations));
    gbytes.add(speed.rate(speed.bytes));
    ratio.add(speed.ratio());
  }
};

std::string written_number(double number) {
  if (number == 0) return "-";
  return number >= 100 ? text("{:.0f}", number) : text("{:#.3g}", number);
}

// Has the columns that some case fills.
class Table {
 public:
  Table(std::ostream& out, const Row& all)
      : out_(out), on_device_(all.device_seconds.count() > 0), ratio_(all.ratio.count() > 0) {}

  void head(std::string_view subject) const {
    line("time", "on device", "GFLOP/s", "GB/s", "ratio", subject);
  }

  void row(const Row& row, std::string_view subject) const {
    line(written_time(row.seconds.value()), written_time(row.device_seconds.value()),
         written_number(row.gflops.value()), written_number(row.gbytes.value()),
         written_number(row.ratio.value()), one_line(subject));
  }

 private:
  void line(std::string_view time, std::string_view on_device, std::string_view gflops,
            std::string_view gbytes, std::string_view ratio, std::string_view subject) const {
    out_ << text("{:>9}", time);
    if (on_device_) out_ << text("  {:>9}", on_device);
    out_ << text("  {:>8}  {:>8}", gflops, gbytes);
    if (ratio_) out_ << text("  {:>7}", ratio);
    out_ << "  " << subject << '\n';
  }

  std::ostream& out_;
  bool on_device_;
  bool ratio_;
};

}  // namespace

Speed speed_of(const StoredCase& stored) {
  return stored.timed ? stored.whole().speed.value_or(Speed()) : Speed();
}

std::string written_time(double seconds) {
  if (seconds == 0) return "-";
  if (seconds < 1e-3) return written_number(seconds * 1e6) + " us";
  return seconds < 1 ? written_number(seconds * 1e3) + " ms" : written_number(seconds) + " s";
}

void print_speeds(std::ostream& out, const Report& report, const CaseStream& cases) {
  Row all;
  std::map<std::string, Row> by_operator;
  // The lowest ratios come first, and then the longest times.
  std::multimap<std::pair<double, double>, std::pair<std::string, Row>> slowest;
  cases([&](const StoredCase& stored) {
    const Speed speed = speed_of(stored);
    if (speed.own.runs == 0) return;
    all.add(speed);
    by_operator[row_label(stored.op)].add(speed);
    const std::pair rank(speed.against.runs > 0 ? speed.ratio() : HUGE_VAL, -speed.own.seconds);
    slowest.emplace(rank, std::pair(stored.id, Row()))->second.second.add(speed);
    if (slowest.size() > most_listed_cases) slowest.erase(std::prev(slowest.end()));
  });
  if (slowest.empty()) {
    out << "\nNo case was timed.\n";
    return;
  }
  const Table table(out, all);
  out << '\n';
  table.head(std::ssize(slowest) < all.seconds.count() ? "the slowest cases" : "case");
  for (const auto& [rank, entry] : slowest) table.row(entry.second, entry.first);
  out << '\n';
  table.head("geometric mean");
  by_operator.emplace("total", all);
  for (const auto& [op, row] : by_operator) {
    table.row(row, text("{} ({})", op, counted(row.seconds.count(), "case")));
  }
  if (report.run.against.empty()) return;
  out << text("\nA ratio above 1 is faster than {}, which passed {} of these {}.\n",
              one_line(report.run.against), all.ratio.count(),
              counted(all.seconds.count(), "case"));
}

}  // namespace plumb
