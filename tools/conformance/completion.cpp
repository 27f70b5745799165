#include "tools/conformance/completion.h"

#include <algorithm>
#include <set>

#include "plugins/host/core.h"
#include "tools/conformance/subcommands.h"

namespace plumb {
namespace {

bool takes_value(std::string_view word, std::span<const OptionSummary> options) {
  const auto found = std::ranges::find(options, word, &OptionSummary::name);
  return found != options.end() && found->takes_value;
}

std::set<std::string> values_of(std::string_view option) {
  std::set<std::string> values;
  if (option == "--device" || option == "--against") {
    values.insert_range(Core().available_devices());
  } else if (option == "--level" || option == "--modes-level") {
    for (const std::string_view name : level_names) values.emplace(name);
  } else if (option == "--suite") {
    for (const std::string_view name : suite_names) values.emplace(name);
  } else if (option == "--profile") {
    for (const reference::Profile& profile : reference::profiles()) values.emplace(profile.name);
  } else if (option == "--type") {
    for (const TypeInfo& type : element_types()) {
      if (type.type != ElementType::undefined) values.emplace(type.name);
    }
  } else if (option == "--filter") {
    for (const Generator& generator : generators()) {
      if (generator.family.empty()) continue;
      values.emplace(generator.op);
      values.emplace(generator.family);
    }
  }
  return values;
}

// `typed` may hold the option and earlier items of a list, as in --type=f32,bf.
std::string complete_value(std::string_view option, std::string_view typed) {
  const std::size_t start = typed.find_last_of("=,") + 1;
  std::string lines;
  for (const std::string& value : values_of(option)) {
    if (lower_case(value).starts_with(lower_case(typed.substr(start)))) {
      lines += text("{}{}\n", typed.substr(0, start), value);
    }
  }
  return lines;
}

}  // namespace

std::string subcommand_among(std::span<const std::string> words,
                             std::span<const OptionSummary> shared_options) {
  for (std::size_t i = 0; i + 1 < words.size(); ++i) {
    if (std::ranges::contains(subcommands(), words[i], &Subcommand::name)) return words[i];
    if (takes_value(words[i], shared_options)) ++i;
  }
  return {};
}

std::string completions(std::span<const std::string> words, std::span<const OptionSummary> options,
                        bool has_subcommand) {
  const auto from_end = [&](std::size_t count) -> std::string_view {
    return count < words.size() ? std::string_view(words[words.size() - 1 - count]) : "";
  };
  const std::string_view typed = from_end(0);
  // bash makes a word of the equals sign.
  if (typed == "=") return complete_value(from_end(1), "");
  if (from_end(1) == "=") return complete_value(from_end(2), typed);
  if (takes_value(from_end(1), options)) return complete_value(from_end(1), typed);
  if (typed.contains('=')) return complete_value(typed.substr(0, typed.find('=')), typed);

  std::string lines;
  const auto offer = [&](std::string_view word, std::string_view help) {
    if (word.starts_with(typed)) lines += text("{}\t{}\n", word, help);
  };
  if (typed.starts_with('-')) {
    for (const OptionSummary& option : options) offer(option.name, option.help);
  } else if (!has_subcommand) {
    for (const Subcommand& subcommand : subcommands()) offer(subcommand.name, subcommand.help);
  }
  return lines;
}

}  // namespace plumb
