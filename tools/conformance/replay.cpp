// Arguments as text again.

#include <algorithm>

#include "tools/conformance/arguments.h"

namespace plumb {
namespace {

std::string shell_word(std::string_view word) {
  const auto plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("_-+=:,./@").contains(static_cast<char>(c));
  };
  if (!word.empty() && std::ranges::all_of(word, plain)) return std::string(word);
  // Printed as they are, these would break the line or drive the terminal.
  if (std::ranges::any_of(word, [](unsigned char c) { return c < ' ' || c == 127; })) {
    std::string escaped;
    for (const unsigned char c : word) {
      escaped += std::isalnum(c) != 0 ? std::string(1, c) : text("\\{:03o}", c);
    }
    return text(R"x("$(printf '{}')")x", escaped);
  }
  std::string result = "'";
  for (const char c : word) result += c == '\'' ? std::string(R"('\'')") : std::string(1, c);
  return result + "'";
}

}  // namespace

std::string selection_options(const Arguments& arguments) {
  const Selection& selection = arguments.selection;
  std::vector<std::string> options;
  const auto option = [&](std::string_view name, const std::string& value) {
    if (!value.empty()) options.push_back(text("--{} {}", name, shell_word(value)));
  };
  option("filter", join(selection.filters, ","));
  option("type", join(selection.types, ","));
  option("suite", join(selection.suites, ","));
  for (const std::filesystem::path file : arguments.run.device.extensions)
    option("extension", file.filename());
  // Machines may have it in different places.
  option("cases", (selection.cases / "").parent_path().filename().string());
  option("model", arguments.model.file.filename());
  for (const std::filesystem::path file : arguments.model.inputs.files)
    option("input", file.filename());
  for (const std::string& dimension : arguments.model.inputs.dimensions) option("dim", dimension);
  // Cases that run side by side slow each other down.
  if (arguments.run.timed_seconds > 0) option("jobs", std::to_string(arguments.run.jobs));
  return join(options, " ");
}

std::string replay_command(const Arguments& arguments, const std::string& id) {
  const RunOptions& run = arguments.run;
  const RunOptions usual;
  // A fault may show only in the runs that are timed.
  std::string command = run.timed_seconds > 0 ? "conformance bench" : "conformance";
  const auto option = [&](std::string_view name, std::string_view value) {
    command += text(" --{} {}", name, shell_word(value));
  };
  for (const std::string& plugin : run.device.plugins) option("plugin", plugin);
  for (const std::string& file : run.device.extensions) option("extension", file);
  option("device", upper_case(run.device.name));
  for (const auto& [key, value] : run.device.properties) {
    option("config", text("{}={}", key, value));
  }
  if (run.profile != usual.profile) option("profile", run.profile->name);
  if (run.jobs != usual.jobs) option("jobs", std::to_string(run.jobs));
  if (run.timeout != usual.timeout) option("timeout", text("{}", run.timeout.count()));
  if (run.device.checks_damage) command += " --check-damage";
  if (arguments.selection.cases.empty()) {
    option("seed", std::to_string(run.seed));
  } else {
    option("cases", arguments.selection.cases.string());
  }
  if (!arguments.model.file.empty()) option("model", arguments.model.file.string());
  for (const std::string& file : arguments.model.inputs.files) option("input", file);
  for (const std::string& dimension : arguments.model.inputs.dimensions) option("dim", dimension);
  option("filter", id);
  return command;
}

}  // namespace plumb
