#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace plumb {

struct Generator;

// The terms of --filter: families, operators, ids and globs over ids.
class Filter {
 public:
  // `other_names` are operators and ids that exist beside those of the generators.
  Filter(std::span<const std::string> arguments, std::span<const std::string> other_names);

  // Whether it is worth generating the operator's cases.
  [[nodiscard]] bool may_select(const Generator& generator) const;

  // Remembers which terms have matched.
  bool selects(const std::string& op, const std::string& id);

  // The whole ids that are asked for. They need not be among those that a level lists.
  [[nodiscard]] std::vector<std::string> ids() const;

  [[nodiscard]] bool all_matched() const;

  // Throws if a term that should add cases has matched none: a typo must not shrink a run.
  void expect_all_matched() const;

 private:
  struct Term {
    enum class Kind : std::uint8_t { name, glob, id };

    std::string pattern;
    Kind kind;
    bool excludes;
    bool matched = false;

    // `names` are those of the case's operator.
    [[nodiscard]] bool matches(std::span<const std::string> names, const std::string& id) const;
  };

  std::vector<Term> terms_;
  bool only_excludes_ = true;
  std::vector<std::string> names_;  // Of the last case's operator, its own first.
};

}  // namespace plumb
