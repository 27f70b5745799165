#pragma once

// The zones around each tensor that a device gets, and the patterns in them.

#include <algorithm>
#include <array>
#include <cstddef>
#include "models/round_up.h"

namespace plumb {

// On each side of every tensor.
inline constexpr std::size_t guard_bytes = 512;

// Runs alternate between two patterns, since any one may happen to be the right answer. As reals
// they are NaN or huge, so a stray read spoils the result. An output's guard differs from an
// input's, or a copy that overruns both would not show.
inline constexpr std::array poisons{std::byte{0xff}, std::byte{0x7b}};
inline constexpr std::array input_guards{std::byte{0x7f}, std::byte{0xff}};
inline constexpr std::array output_guards{std::byte{0xa5}, std::byte{0x5a}};

inline constexpr std::size_t tensor_alignment = 64;

// The offset of `size` bytes that follow the `used` ones, which grow by them and their guards.
inline std::size_t place_guarded(std::size_t size, std::size_t& used) {
  const std::size_t offset = used + guard_bytes;
  used = round_up(offset + size + guard_bytes, tensor_alignment);
  return offset;
}

inline void fill_guards(std::byte* data, std::size_t size, std::byte pattern) {
  std::fill_n(data - guard_bytes, guard_bytes, pattern);
  std::fill_n(data + size, guard_bytes, pattern);
}

}  // namespace plumb
