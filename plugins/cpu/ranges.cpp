#include "plugins/cpu/ranges.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace plumb::cpu {
namespace {

using enum ElementType;
using enum sdk::Operation;

constexpr Range unknown{undefined, 0, 0};
constexpr std::int64_t exact_in_f32 = 1 << 24;

constexpr std::array stored_ranges{
    Range{u8, 0, UINT8_MAX},          Range{i8, INT8_MIN, INT8_MAX},
    Range{i16, INT16_MIN, INT16_MAX}, Range{i32, INT32_MIN, INT32_MAX},
    Range{u16, 0, UINT16_MAX},        Range{boolean, 0, 1}};

Range of_stored(ElementType type) {
  const auto* found = std::ranges::find(stored_ranges, type, &Range::type);
  return found == stored_ranges.end() ? unknown : *found;
}

Range of_constant(const sdk::Instruction& it) {
  auto number = static_cast<std::int64_t>(it.bits);
  if (it.domain == f32) {
    const auto real = std::bit_cast<float>(static_cast<std::uint32_t>(it.bits));
    if (std::signbit(real) || !(real <= exact_in_f32) || real != std::trunc(real)) return unknown;
    number = static_cast<std::int64_t>(real);
  }
  return number < INT32_MIN || number > INT32_MAX ? unknown : Range{it.domain, number, number};
}

// Arithmetic in f32 would round, and could give a negative zero.
std::optional<std::pair<std::int64_t, std::int64_t>> limits_of(const sdk::Instruction& it,
                                                               const Range& a, const Range& b,
                                                               const Range& c) {
  switch (it.operation) {
    case op_less:
    case op_less_equal:
    case op_equal:
    case op_not_equal: return {{0, 1}};
    case op_minimum: return {{std::min(a.low, b.low), std::min(a.high, b.high)}};
    case op_maximum: return {{std::max(a.low, b.low), std::max(a.high, b.high)}};
    case op_choose: return {{std::min(b.low, c.low), std::max(b.high, c.high)}};
    default:
      if (it.domain != i64) return std::nullopt;
  }
  switch (it.operation) {
    case op_add: return {{a.low + b.low, a.high + b.high}};
    case op_subtract: return {{a.low - b.high, a.high - b.low}};
    case op_multiply:
      return std::minmax({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
    case op_negate: return {{-a.high, -a.low}};
    case op_magnitude: return {{0, std::max(-a.low, a.high)}};
    default: return std::nullopt;
  }
}

Range of_applied(const sdk::Instruction& it, std::span<const Range> ranges) {
  const auto arguments = std::span(it.arguments).first(arity(it.operation));
  if (!std::ranges::all_of(arguments, [&](int i) { return ranges[i].is_known(); })) return unknown;
  const auto limits =
      limits_of(it, ranges[it.arguments[0]], ranges[it.arguments[1]], ranges[it.arguments[2]]);
  if (!limits) return unknown;
  auto [low, high] = *limits;
  for (const int i : arguments) {
    low = std::min(low, ranges[i].low);
    high = std::max(high, ranges[i].high);
  }
  const auto* narrowest = std::ranges::find_if(
      stored_ranges, [&](const Range& x) { return x.low <= low && high <= x.high; });
  return narrowest == stored_ranges.end() ? unknown
                                          : Range{narrowest->type, limits->first, limits->second};
}

Range range_for(const sdk::Instruction& it, std::span<const Range> ranges) {
  if (it.domain != i64 && it.domain != f32) return unknown;
  switch (it.operation) {
    case op_position:
    case op_store:
    case op_scatter: return unknown;
    case op_load:
    case op_fetch: return of_stored(it.type);
    case op_constant: return of_constant(it);
    case op_convert: {
      const Range& from = ranges[it.arguments[0]];
      return it.domain == i64 || std::max(-from.low, from.high) <= exact_in_f32 ? from : unknown;
    }
    default: return of_applied(it, ranges);
  }
}

}  // namespace

int arity(sdk::Operation operation) {
#define CASE(name) case op_##name:
  switch (operation) {
    case op_choose:
      return 3;
      SIMPLE_FUNCTIONS(CASE)
      LIBRARY_FUNCTIONS(CASE)
    case op_negate:
    case op_magnitude: return 1;
    default: return 2;
  }
}

bool fits_i32(ElementType type) { return type != boolean && of_stored(type).is_known(); }

void find_ranges(const sdk::Formula& formula, std::span<Range> ranges) {
  for (std::size_t i = 0; i < formula.code.size(); ++i)
    ranges[i] = range_for(formula.code[i], ranges);
}

}  // namespace plumb::cpu
