#include "reports/wording.h"

#include <algorithm>

#include "models/text.h"

namespace plumb {

std::string counted(std::int64_t count, std::string_view noun) {
  return text("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string describe(const DeviceRecord& device) {
  std::string words = device.hardware.empty() ? "hardware not stated" : device.hardware;
  if (!device.driver.empty()) words += ", driver " + device.driver;
  return one_line(device.emulated ? "emulated on " + words : words);
}

std::string row_label(std::string_view op) { return op.contains('+') ? "(several)" : one_line(op); }

std::vector<std::string> details_of(const CaseResult& result) {
  std::vector<std::string> lines{result.reason};
  if (!result.where.empty()) lines.push_back("where: " + join(result.where, "; "));
  for (const auto& [index, expected, actual, allowed] : result.examples) {
    lines.push_back(text("[{}] expected {}{}, actual {}", join(index, ","), expected,
                         allowed > 0 ? text(" +/- {:.2g}", allowed) : "", actual));
  }
  if (!result.kernels.empty()) lines.push_back("kernels: " + join(result.kernels, ", "));
  for (const std::string& note : result.notes) lines.push_back("note: " + note);
  return lines;
}

std::vector<std::string> stale_expectations(const Report& report) {
  std::vector<std::string> lines;
  for (const ExpectationRecord& entry : report.expectations) {
    const std::string name = text("line {}, {}", entry.line, entry.pattern);
    if (!entry.passes.empty()) {
      lines.push_back(text("unexpected pass: {}: {} passed, such as {}", name,
                           counted(entry.passed, "case"), entry.passes.front()));
    } else if (entry.failed == 0 && report.run.shard.count == 1) {
      lines.push_back(entry.matched == 0 ? text("matches nothing: {}", name)
                                         : text("matches nothing that {}: {}", entry.kinds, name));
    }
  }
  return lines;
}

std::vector<std::pair<std::string, const Diff::OfOperator*>> most_changed(const Diff::OfKind& kind,
                                                                          std::size_t most) {
  std::vector<std::pair<std::string, const Diff::OfOperator*>> operators;
  operators.reserve(kind.by_operator.size());
  for (const auto& [op, changes] : kind.by_operator) operators.emplace_back(op, &changes);
  std::ranges::stable_sort(operators, {}, [](const auto& entry) { return -entry.second->count; });
  operators.resize(std::min(operators.size(), most));
  return operators;
}

}  // namespace plumb
