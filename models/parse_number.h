#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace plumb {

// Nothing unless the whole text is a number that the type holds. The locale has no say.
template <class Number>
std::optional<Number> parse_number(std::string_view digits) {
  Number number{};
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
  if (error != std::errc() || end != digits.end()) return std::nullopt;
  return number;
}

// The number that the text starts with.
inline int leading_number(std::string_view words, int otherwise) {
  std::from_chars(words.begin(), words.end(), otherwise);
  return otherwise;
}

}  // namespace plumb
