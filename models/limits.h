#pragma once

// What a user's file may ask for. See docs/limits.md.

#include <cstdint>
#include <span>

namespace plumb::limits {

inline constexpr std::int64_t elements = std::int64_t{1} << 33;  // Of one tensor.
inline constexpr std::int64_t rank = 64;
inline constexpr std::int64_t nodes = 1'000'000;  // With those of bodies and of each function call.
inline constexpr std::int64_t nesting = 24;       // Bodies and function calls inside each other.

// These throw beyond the limit. A dynamic extent counts as 1.
void check_shape(std::span<const std::int64_t> shape);
void check_nodes(std::int64_t count);
void check_nesting(std::int64_t depth);

}  // namespace plumb::limits
