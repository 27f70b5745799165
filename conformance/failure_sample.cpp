#include <algorithm>

#include "conformance/grouping.h"

namespace plumb {
namespace {

// When many kinds fail, fewer of each are kept, but never none.
constexpr std::size_t most_held = 8192;

auto size_of(const Failure& failure) {
  return std::pair(failure.result.elements, failure.result.position);
}

}  // namespace

void FailureSample::offer(const CaseRef& ref, const CaseResult& result) {
  if (!is_failure(result.status)) return;
  std::vector<Failure>& kept =
      by_kind_[{result.op, result.type, result.status, result.stage, result.known.empty()}];
  const auto place =
      std::ranges::upper_bound(kept, std::pair(result.elements, result.position), {}, size_of);
  if (std::cmp_greater_equal(place - kept.begin(), most_of_a_kind_)) return;
  kept.insert(place, {ref, result});
  ++held_;
  const auto trim = [&](std::vector<Failure>& failures) {
    for (; failures.size() > most_of_a_kind_; --held_) failures.pop_back();
  };
  trim(kept);
  while (held_ > most_held && most_of_a_kind_ > 1) {
    most_of_a_kind_ /= 2;
    for (auto& [kind, failures] : by_kind_) {
      trim(failures);
      failures.shrink_to_fit();
    }
  }
}

void FailureSample::withdraw(std::int64_t position) {
  for (auto& [kind, failures] : by_kind_) {
    held_ -=
        std::erase_if(failures, [&](const Failure& one) { return one.ref.position == position; });
  }
}

std::vector<Failure> FailureSample::take() {
  std::vector<Failure> all;
  all.reserve(std::exchange(held_, 0));
  for (auto& [kind, failures] : std::exchange(by_kind_, {})) {
    std::ranges::move(failures, std::back_inserter(all));
  }
  std::ranges::sort(all, {}, size_of);
  return all;
}

}  // namespace plumb
