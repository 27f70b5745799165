#pragma once

#include <algorithm>
#include <optional>

#include "conformance/generators/generator.h"

namespace plumb {

inline std::string_view name_of(Level level) {
  return level_names[static_cast<std::size_t>(level)];
}

inline std::optional<Level> level_named(std::string_view name) {
  const auto* const found = std::ranges::find(level_names, name);
  if (found == level_names.end()) return std::nullopt;
  return static_cast<Level>(found - level_names.begin());
}

}  // namespace plumb
