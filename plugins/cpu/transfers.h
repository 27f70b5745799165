#pragma once

// Between tensors and blocks. A block holds the rows of a tile one after the other.

#include "plugins/cpu/blocks.h"

namespace plumb::cpu {

struct Tile {
  std::int64_t rows;
  std::int64_t columns;

  [[nodiscard]] std::int64_t size() const { return rows * columns; }
};

// Where the elements of a tile lie in a tensor.
struct Places {
  std::byte* data;
  std::int64_t width;  // Of an element, in bytes.
  std::int64_t size;
  std::int64_t stride = 0;  // From column to column.
  std::int64_t first = 0;
  std::int64_t pitch = 0;  // From row to row.

  // In place of `first` and `pitch`, where each row starts. Elements outside the tensor then read
  // 0, and are not written.
  const std::int64_t* starts = nullptr;
};

// Elements of one or two bytes are transposed in squares with rows of this size.
inline constexpr std::int64_t square_bytes = 16;

void load(const Places& from, Tile tile, void* block);
void store(const Places& to, Tile tile, const void* block);

// Each row of i64 counts up from its start.
void count_up(const std::int64_t* starts, std::int64_t step, Tile tile, std::int64_t* block);

// rint(x) + shift in f32, clamped to u8 or i8. A NaN gives 0.
void quantize_block(ElementType type, std::int64_t count, const void* x, const void* shift,
                    void* y);

// Between two domains, or a type and its domain, or two integers or booleans, or f32 and an integer
// that i32 holds.
void convert_block(ElementType from, ElementType to, std::int64_t count, const void* x, void* y);

}  // namespace plumb::cpu
