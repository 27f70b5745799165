#pragma once

// One operation on one block of elements, in vector instructions.

#include "plugins/sdk/formula.h"

namespace plumb::cpu {

inline constexpr std::int64_t block_bytes = 4096;

struct alignas(64) Block {
  std::array<std::byte, block_bytes> bytes;
};

// Of a type of whole bytes.
inline std::int64_t width_of(ElementType type) { return info(type).bits / 8; }

// The type is a domain, or a narrower integer for NARROW_OPERATIONS. The result may be an argument.
void apply(sdk::Operation operation, ElementType type, std::int64_t count,
           const std::array<const void*, 3>& arguments, void* result);

// (a first b) second c in one pass, for f32 and ACCUMULATING_OPERATIONS. Each is rounded.
void apply_pair(sdk::Operation first, sdk::Operation second, std::int64_t count,
                const std::array<const void*, 3>& arguments, void* result);

// X(name, for integers whose arithmetic wraps)
#define NARROW_OPERATIONS(X)            \
  X(add, 0U + a + b)                    \
  X(subtract, 0U + a - b)               \
  X(negate, 0U - a)                     \
  X(magnitude, a > 0 ? 0U + a : 0U - a) \
  X(choose, a != 0 ? b : c)             \
  X(less, a < b)                        \
  X(less_equal, a <= b)                 \
  X(multiply, (1U * a * b))             \
  X(bit_and, (a & b))                   \
  X(bit_or, a | b)                      \
  X(bit_xor, a ^ b)                     \
  X(minimum, a < b ? a : b)             \
  X(maximum, a > b ? a : b)             \
  X(equal, a == b)                      \
  X(not_equal, a != b)

// Combines a row of a domain's elements into one, or into a row of all partial results. Of
// narrower integers it only finds the minimum or maximum.
void accumulate_row(sdk::Operation operation, ElementType type, bool running, std::int64_t count,
                    const void* x, void* y);

// False for a NaN too.
bool all_within(const float* x, std::int64_t count, float lowest, float highest);

}  // namespace plumb::cpu
