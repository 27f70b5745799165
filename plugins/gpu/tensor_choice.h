#pragma once

// Which build of kernels/tensor/product.cl runs a product, and on how many work-groups.

#include "plugins/gpu/product.h"

namespace plumb::gpu {

inline constexpr std::int64_t run_length = 8;

// A step takes one run of f32, or four of a 16-bit type.
inline std::int64_t runs_in_step(ElementType type) { return type == ElementType::f32 ? 1 : 4; }

// How the right operand reaches local memory. See kernels/tensor/work.cl.
enum class Feed : std::uint8_t { gathering, blocks, planes };

struct TensorTile {
  int rows;
  int columns;
  int warp_rows;
  int warp_columns;
  int resident;  // Work-groups that the registers of one multiprocessor hold.
  int ahead;     // In steps: how early the left operand is asked into the cache.
  Feed feed = Feed::gathering;

  [[nodiscard]] int group_size() const { return rows / warp_rows * columns / warp_columns * 32; }

  // Room for a stride of 2, or for two runs.
  [[nodiscard]] int slots() const { return 2 * columns + 48; }

  // Of a feed that only copies. Local memory has 48 KiB.
  [[nodiscard]] int buffers() const { return feed == Feed::blocks && columns > 64 ? 2 : 3; }
};

struct TensorChoice {
  TensorTile tile;
  std::int64_t parts;  // That share the terms of a tile.
};

TensorChoice choose_tensor_kernel(const Product& product, const TensorOperands& operands,
                                  std::int64_t units);

// Whether so many neighbouring columns' inputs always lie side by side, and aligned.
bool lies_in_vectors(const TensorOperands& operands, std::int64_t columns);

}  // namespace plumb::gpu
