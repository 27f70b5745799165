#pragma once

// For tests of properties. --gtest_random_seed draws another sample of the cases.

#include "conformance/generators/generator.h"
#include "models/testing.h"

namespace plumb {

inline std::uint64_t seed() { return GTEST_FLAG_GET(random_seed); }

inline std::int64_t elements_of(const CaseSpec& spec) {
  std::int64_t elements = 0;
  for (const Operand& operand : spec.operands) {
    for (const Shape& shape : operand.shapes) elements += element_count(shape);
  }
  return elements;
}

// Of each operator, so many of the cases that are not large.
inline std::vector<CaseSpec> sample(std::size_t count) {
  std::vector<CaseSpec> all;
  for (const Generator& generator : generators()) {
    std::map<std::uint64_t, CaseSpec> kept;
    Cases cases(generator.op, Level::standard, [&](const CaseSpec& spec, const std::string& id) {
      const std::uint64_t rank = Random(stable_hash(id) ^ seed()).bits();
      if (kept.size() == count && rank > kept.rbegin()->first) return;
      if (elements_of(spec) < 20000) kept.emplace(rank, spec);
      if (kept.size() > count) kept.erase(std::prev(kept.end()));
    });
    generator.generate(cases);
    for (auto& [rank, spec] : kept) all.push_back(std::move(spec));
  }
  return all;
}

}  // namespace plumb
