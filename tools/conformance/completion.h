#pragma once

#include <span>
#include <string>
#include <vector>

namespace plumb {

// The first argument with which the scripts in tools/completion call the program.
inline constexpr std::string_view complete_command = "--complete";

struct OptionSummary {
  std::string name;
  std::string help;
  bool takes_value;
};

// The subcommand among the words that have been typed, or nothing.
std::string subcommand_among(std::span<const std::string> words,
                             std::span<const OptionSummary> shared_options);

// What the last word could become: one a line, with any help after a tab. Nothing for a file.
std::string completions(std::span<const std::string> words, std::span<const OptionSummary> options,
                        bool has_subcommand);

}  // namespace plumb
