#pragma once

// Integers compute in i64, and booleans in f32. Where all their values are known to be small, a
// narrower type gives the same results with many more lanes.

#include <span>

#include "plugins/sdk/formula.h"

namespace plumb::cpu {

struct Range {
  [[nodiscard]] bool is_known() const { return type != ElementType::undefined; }

  ElementType type;  // In which the instruction is done.
  std::int64_t low;
  std::int64_t high;
};

int arity(sdk::Operation operation);
bool fits_i32(ElementType type);

// One for each instruction.
void find_ranges(const sdk::Formula& formula, std::span<Range> ranges);

}  // namespace plumb::cpu
