#pragma once

// Convolutions and matrix products, on the kernel that suits the device and their size.

#include "plugins/gpu/launch.h"

namespace plumb::gpu {

struct Product {
  std::string_view name;
  KernelSource source;  // Defines the operands of common/tiles.cl.
  ProductSize size;
  std::int64_t count;  // Of products in the batch.
  Arguments operands;
  bool has_one_tile = false;  // Where more would not repay their builds.

  [[nodiscard]] std::int64_t tiles(int rows, int columns) const {
    return divide_up(size.rows, rows) * divide_up(size.columns, columns) * count;
  }
};

// What tensor cores need to know besides. The right operand is a window that slides over planes.
struct TensorOperands {
  std::string_view file;  // Completes the product's source.
  const Value& left;
  sdk::Window window;
  std::int64_t channels;
  std::int64_t channel_step;
  std::int64_t item_step;
  std::int64_t adjacent_columns;  // How many columns' outputs lie side by side.
  Shape batch;                    // Over which the left operand is broadcast.
};

void launch_tiled(const Call& call, const Product& product);

bool has_tensor_cores_for(const Call& call, ElementType type);

// Leaves a product that is too small for them to launch_tiled.
void launch_on_tensor_cores(const Call& call, Product product, const TensorOperands& operands);

}  // namespace plumb::gpu
