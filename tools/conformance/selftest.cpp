#include <algorithm>
#include <iostream>

#include "tools/conformance/commands.h"
#include "tools/conformance/levels.h"

namespace plumb {
namespace {

// Returns whether every fault was caught.
bool print_faults(std::span<const Finding> faults, bool with_node_tests) {
  if (faults.empty()) return true;
  const auto row = [&](const auto&... cells) {
    std::string line = text("{:<5}{:<26}{:<10}{:>13}  {:<10}{:>10}", cells...);
    if (!with_node_tests) line.resize(line.size() - 10);
    std::cout << line.erase(line.find_last_not_of(' ') + 1) << '\n';
  };
  row("Kind", "Fault", "Level", "Cases", "As", "Node tests");
  std::array<int, level_names.size()> by_level{};
  int by_node_tests = 0;
  for (const Finding& fault : faults) {
    const bool caught = fault.caught() > 0;
    row(fault.variant.kind, fault.variant.name, caught ? name_of(fault.level) : "MISSED",
        text("{} of {}", fault.caught(), fault.totals.total()),
        fault.failures.empty() ? "" : name_of(fault.failures.front().second.status),
        fault.node_tests > 0 ? std::to_string(fault.node_tests) : "missed");
    if (caught) ++by_level[static_cast<std::size_t>(fault.level)];
    if (fault.node_tests > 0) ++by_node_tests;
  }
  std::cout << text("\nOf {} faults, smoke catches {}", faults.size(), by_level[0]);
  int total = by_level[0];
  for (std::size_t level = 1; level < by_level.size(); ++level) {
    total += by_level[level];
    if (by_level[level] > 0) std::cout << text(", {} {}", level_names[level], total);
  }
  if (with_node_tests) std::cout << text(", and the node tests {}", by_node_tests);
  std::cout << text(". Missed: {}.\n\n", std::ssize(faults) - total);
  return total == std::ssize(faults);
}

// Returns whether every mode passed some cases and failed none.
bool print_modes(std::span<const Finding> modes, Arguments arguments) {
  if (modes.empty()) return true;
  const auto row = [](const auto&... cells) {
    std::cout << text("{:<14}{:<10}{:>8}{:>14}{:>14}\n", cells...);
  };
  row("Right mode", "Level", "Passed", "Inconclusive", "False alarms");
  for (const Finding& mode : modes) {
    row(mode.variant.name, name_of(mode.level), mode.totals.of(Status::passed),
        mode.totals.of(Status::inconclusive), mode.totals.failures());
  }
  arguments.selection.cases.clear();
  for (const Finding& mode : modes) {
    arguments.run.device.name = "FAULTY";
    arguments.run.device.properties = {{mode.variant.property, mode.variant.name}};
    for (const auto& [seed, result] : mode.failures) {
      arguments.run.seed = seed;
      std::cout << text("\n{}\n  {}\n", result.reason, replay_command(arguments, result.id));
    }
  }
  return std::ranges::all_of(modes, [](const Finding& mode) {
    return mode.totals.failures() == 0 && mode.totals.of(Status::passed) > 0;
  });
}

}  // namespace

void list_variants(const Arguments& arguments) {
  for (const Variant& variant : faulty_variants(arguments.run, arguments.selftest.only)) {
    std::cout << text("{:<6}{:<31}{}: {}\n", variant.kind, variant.property + "=" + variant.name,
                      variant.is_fault() ? join(variant.operators, ",") : "f32 kernels",
                      variant.description);
  }
}

ExitStatus run_selftest(const Arguments& arguments) {
  const std::vector<Finding> findings =
      selftest(arguments.selftest, arguments.selection, arguments.run);
  const auto first_mode = std::ranges::find_if_not(findings, &Variant::is_fault, &Finding::variant);
  const bool caught =
      print_faults({findings.begin(), first_mode}, !arguments.selection.cases.empty());
  const bool cleared = print_modes({first_mode, findings.end()}, arguments);
  return caught && cleared ? exit_passed : exit_failed;
}

}  // namespace plumb
