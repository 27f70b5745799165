#include "conformance/judge/explain.h"

#include <algorithm>

#include "conformance/judge/locate.h"
#include "models/text.h"
#include "reference/indexing.h"

namespace plumb {
namespace {

using reference::Value;

constexpr std::size_t example_count = 3;

std::string show(const Value& value, std::size_t i) {
  if (value.type == ElementType::string) return text("\"{}\"", interned(value.integers[i]));
  if (value.type == ElementType::u64) {
    return std::to_string(static_cast<std::uint64_t>(value.integers[i]));
  }
  if (!is_real(value.type)) return std::to_string(value.integers[i]);
  return value.type == ElementType::f64 ? text("{}", value.reals[i])
                                        : text("{:.9g}", value.reals[i]);
}

std::size_t count_poisoned(const Tensor& actual, std::span<const std::int64_t> wrong,
                           std::byte poison) {
  const std::size_t bits = info(actual.type()).bits;
  const std::span<const std::byte> bytes = actual.bytes();
  return std::ranges::count_if(wrong, [&](std::int64_t i) {
    return std::ranges::all_of(bytes.subspan(i * bits / 8, (bits + 7) / 8),
                               [&](std::byte byte) { return byte == poison; });
  });
}

}  // namespace

std::string structure_mismatch(const Value& expected, const Tensor& actual) {
  if (actual.type() == ElementType::undefined) return "was not produced";
  if (actual.type() != expected.type) {
    return text("has the type {}, not {}", name_of(actual.type()), name_of(expected.type));
  }
  if (actual.shape() != expected.shape) {
    return text("has the shape {}, not {}", to_string(actual.shape()), to_string(expected.shape));
  }
  if (actual.items().size() != expected.items.size()) {
    return text("holds {} items, not {}", actual.items().size(), expected.items.size());
  }
  for (std::size_t i = 0; i < expected.items.size(); ++i) {
    const std::string mismatch = structure_mismatch(expected.items[i], actual.items()[i]);
    if (!mismatch.empty()) return text("item {} {}", i, mismatch);
  }
  return {};
}

void explain_wrong(const Comparison& comparison, const Compared& compared,
                   std::span<const std::int64_t> wrong, std::span<const double> excess,
                   Verdict& verdict) {
  const auto& [name, expected, actual, answer] = compared;
  verdict.reason = text("{} of {} elements of {} {} wrong", wrong.size(), expected.size(), name,
                        wrong.size() == 1 ? "is" : "are");
  verdict.where = locate(expected.shape, wrong, comparison.channels_first);
  verdict.heat_map = heat_map(expected.shape, wrong, comparison.channels_first);
  if (comparison.poison && is_numeric(expected.type)) {
    const std::size_t poisoned = count_poisoned(actual, wrong, *comparison.poison);
    // A wrong byte equals the poison once in 256 times.
    if (poisoned > (info(expected.type).bits > 8 ? 0 : wrong.size() / 2)) {
      verdict.where.insert(verdict.where.begin(), text("never written: {} of them", poisoned));
    }
  }
  // The first, the worst and the last.
  std::vector shown{wrong.front(), wrong[std::ranges::max_element(excess) - excess.begin()],
                    wrong.back()};
  if (wrong.size() <= example_count) shown.assign_range(wrong);
  shown.erase(std::ranges::unique(shown).begin(), shown.end());
  for (const std::int64_t i : shown) {
    verdict.examples.push_back({reference::unravel(i, expected.shape), show(expected, i),
                                show(answer, i), expected.bound_at(i)});
  }
}

}  // namespace plumb
