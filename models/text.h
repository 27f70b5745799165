#pragma once

#include <cstdint>
#include <format>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace plumb {

std::string vtext(std::string_view format, std::format_args arguments);

// std::format, with its machinery compiled once and not in every source file.
template <class... Args>
std::string text(std::format_string<const Args&...> format, const Args&... arguments) {
  return vtext(format.get(), std::make_format_args(arguments...));
}

std::string join(std::span<const std::string> parts, std::string_view separator);
std::string join(std::span<const std::int64_t> numbers, std::string_view separator);
std::vector<std::string_view> split(std::string_view whole, char separator);
std::string lower_case(std::string_view word);
std::string upper_case(std::string_view word);

// Collapses every run of white space and control characters into one space.
std::string one_line(std::string_view message);

// " (did you mean X?)" when a candidate is a near miss of `word`, and otherwise nothing.
std::string suggestion(std::string_view word, std::span<const std::string> candidates);

// FNV-1a: unlike std::hash, the same on every machine.
std::uint64_t stable_hash(std::string_view bytes);

}  // namespace plumb
