#pragma once

#include <tuple>
#include <vector>

#include "conformance/cases/random.h"

namespace plumb {

// Rows of levels, one for each factor, among which every two levels of two factors meet.
std::vector<std::vector<int>> pairwise_rows(Random& random, const std::vector<int>& level_counts);

// The same over lists of values, `rounds` times with other rows each time.
template <class... Lists>
auto all_pairs(Random& random, int rounds, const Lists&... lists) {
  std::vector<std::tuple<typename Lists::value_type...>> rows;
  // A stream of its own, so that more rounds only add rows and move no later draw.
  Random own(random.bits());
  for (int round = 0; round < rounds; ++round) {
    for (const auto& levels : pairwise_rows(own, {static_cast<int>(lists.size())...})) {
      auto level = levels.begin();
      rows.push_back({lists[*level++]...});
    }
  }
  return rows;
}

}  // namespace plumb
