#pragma once

#include <filesystem>

#include "conformance/cases/case.h"
#include "conformance/generators/generator.h"

namespace plumb {

// Enough to build or read a case when its turn comes.
struct CaseRef {
  std::string id;
  std::string op;
  std::filesystem::path folder;  // Empty for a generated case.

  [[nodiscard]] Case load(std::uint64_t seed) const;
};

inline constexpr std::array<std::string_view, 2> suite_names{"single-layer", "dynamic"};

// The options that say which cases to run.
struct Selection {
  std::vector<std::string> filters;  // Each holds terms joined by commas.
  std::vector<std::string> types;
  std::vector<std::string> suites;
  Level level = Level::standard;
  std::filesystem::path cases;  // A folder to take the place of the generators.

  // Throws when a term means nothing, or no case is left.
  [[nodiscard]] std::vector<CaseRef> resolve() const;
};

}  // namespace plumb
