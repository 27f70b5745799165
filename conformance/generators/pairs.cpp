#include "conformance/generators/pairs.h"

#include <algorithm>
#include <numeric>

namespace plumb {
namespace {

constexpr int unset = -1;

// Greedy: each row starts from a pair that has not met, then adds the levels that meet most others.
class Coverage {
 public:
  explicit Coverage(const std::vector<int>& level_counts)
      : counts_(level_counts), first_(level_counts.size()) {
    std::exclusive_scan(counts_.begin(), counts_.end(), first_.begin(), 0);
    total_ = std::reduce(counts_.begin(), counts_.end());
    met_.resize(total_ * total_);
  }

  [[nodiscard]] bool met(std::size_t f, int a, std::size_t g, int b) const {
    return met_[index(f, a, g, b)];
  }

  void complete(Random& random, std::vector<int>& row) {
    std::vector<std::size_t> order(row.size());
    std::ranges::iota(order, 0);
    random.shuffle(order);
    for (const std::size_t f : order) {
      if (row[f] == unset) row[f] = best_level(random, row, f);
    }
    for (std::size_t f = 0; f < row.size(); ++f) {
      for (std::size_t g = 0; g < row.size(); ++g) met_[index(f, row[f], g, row[g])] = true;
    }
  }

 private:
  [[nodiscard]] std::size_t index(std::size_t f, int a, std::size_t g, int b) const {
    return (first_[f] + a) * total_ + first_[g] + b;
  }

  int best_level(Random& random, const std::vector<int>& row, std::size_t f) const {
    int best = 0;
    double best_gain = -1;
    for (int level = 0; level < counts_[f]; ++level) {
      double gain = random.uniform(0, 1);  // Breaks ties.
      for (std::size_t g = 0; g < row.size(); ++g) {
        if (row[g] != unset && !met(f, level, g, row[g])) ++gain;
      }
      if (gain > best_gain) std::tie(best, best_gain) = std::pair(level, gain);
    }
    return best;
  }

  std::vector<int> counts_;
  std::vector<std::size_t> first_;
  std::size_t total_;
  std::vector<bool> met_;
};

}  // namespace

std::vector<std::vector<int>> pairwise_rows(Random& random, const std::vector<int>& level_counts) {
  // The largest factors go first: they decide how many rows there must be.
  std::vector<std::size_t> factors(level_counts.size());
  std::ranges::iota(factors, 0);
  std::ranges::stable_sort(factors, std::greater(), [&](std::size_t f) { return level_counts[f]; });

  Coverage coverage(level_counts);
  std::vector<std::vector<int>> rows;
  for (auto f = factors.begin(); f != factors.end(); ++f) {
    for (auto g = f + 1; g != factors.end(); ++g) {
      for (int pair = 0; pair < level_counts[*f] * level_counts[*g]; ++pair) {
        const int a = pair % level_counts[*f];
        const int b = pair / level_counts[*f];
        if (coverage.met(*f, a, *g, b)) continue;
        std::vector<int>& row = rows.emplace_back(level_counts.size(), unset);
        row[*f] = a;
        row[*g] = b;
        coverage.complete(random, row);
      }
    }
  }
  return rows;
}

}  // namespace plumb
