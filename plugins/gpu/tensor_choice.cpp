#include "plugins/gpu/tensor_choice.h"

#include <algorithm>
#include <array>
#include <ranges>

namespace plumb::gpu {
namespace {

using enum ElementType;
using sdk::WindowAxis;

bool is_dense(const WindowAxis& axis) {
  return axis.kernel == 1 && axis.stride == 1 && axis.pad_begin == 0 && axis.output == axis.input;
}

// Laying the input out costs a pass over it, which f32 doubles in size. That is repaid where the
// product is large, and reads each element often enough.
bool repays_blocks(const Product& product, const TensorOperands& operands, std::int64_t units) {
  const ElementType type = operands.left.type;
  const std::int64_t block = run_length * runs_in_step(type);
  const std::int64_t channels = divide_up(operands.channels, block) * block;
  auto reads = static_cast<double>(divide_up(product.size.rows, 128));
  auto elements = static_cast<double>(product.count * channels) * product.size.columns;
  for (const WindowAxis& axis : operands.window.axes) {
    if (axis.kernel == 1) continue;
    reads *= static_cast<double>(axis.kernel) / static_cast<double>(axis.stride);
    elements *= static_cast<double>(axis.input) / static_cast<double>(axis.output);
  }
  return product.tiles(128, 128) >= units && reads >= (type == f32 ? 9 : 2) && channels >= 32 &&
         8 * channels <= 9 * operands.channels && elements > 0 && elements < 0.5 * most_elements;
}

// Larger tiles reuse more, but waste more at the edges and leave fewer groups. Each costs a build,
// so a type has only those that pay.
TensorTile choose_tile(const Product& product, const TensorOperands& operands, std::int64_t steps,
                       std::int64_t units) {
  const ElementType type = operands.left.type;
  const TensorTile flat{32, 128, 32, 32, 4, 0};
  const TensorTile small{64, 64, 32, 32, 4, 2};
  const TensorTile wide{64, 128, 32, 64, 3, 0};
  const TensorTile large{128, 64, 32, 64, 3, 1};
  const TensorTile tall{256, 64, 64, 64, 2, type == f32 ? 0 : 1};
  const TensorTile wide_planes{64, 128, 32, 64, 3, 2, Feed::planes};
  const TensorTile large_planes{128, 64, 32, 64, 3, 1, Feed::planes};
  const TensorTile large_blocks{128, 64, 32, 64, 3, 1, Feed::blocks};
  const TensorTile square_blocks{128, 128, 64, 64, 2, 2, Feed::blocks};
  const auto count = [&](const TensorTile& tile) { return product.tiles(tile.rows, tile.columns); };
  const auto padded = [&](const TensorTile& tile) {
    return divide_up(product.size.rows, tile.rows) * tile.rows;
  };
  const auto suits = [&](const TensorTile& tile) {
    return 10 * padded(tile) <= 11 * padded(small);
  };
  if (type == bf16) return small;
  if (lies_in_vectors(operands, 4)) return suits(large) ? large_planes : wide_planes;
  if (product.size.rows <= flat.rows) return flat;
  if (suits(large) && repays_blocks(product, operands, units))
    return type == f32 ? square_blocks : large_blocks;
  if (suits(tall) && count(tall) >= units) return tall;
  if (suits(large) && count(large) * std::max<std::int64_t>(steps, 80) >= 80 * units) return large;
  return count(wide) >= (type == f16 ? 1 : 3) * units ? wide : small;
}

}  // namespace

bool lies_in_vectors(const TensorOperands& operands, std::int64_t columns) {
  return std::ranges::all_of(operands.window.axes, is_dense) &&
         operands.channel_step % columns == 0 && operands.adjacent_columns % columns == 0;
}

// Splitting the terms fills the card, and its last wave of groups. The costs are in steps, and
// were fitted on an H100.
TensorChoice choose_tensor_kernel(const Product& product, const TensorOperands& operands,
                                  std::int64_t units) {
  const ElementType type = operands.left.type;
  const std::int64_t steps = divide_up(product.size.inner, run_length * runs_in_step(type));
  const TensorTile tile = choose_tile(product, operands, steps, units);
  const std::int64_t tiles = product.tiles(tile.rows, tile.columns);
  const double joining = type != f32 && tile.feed != Feed::gathering ? 1.8 : 1;
  const auto cost = [&](std::int64_t parts) {
    const std::int64_t groups = divide_up(tiles * parts, units);
    const double waves = 0.5 * static_cast<double>(groups) / tile.resident +
                         0.5 * static_cast<double>(divide_up(groups, tile.resident));
    const auto share = static_cast<double>(parts);
    return waves * (static_cast<double>(steps) / share + 2) +
           (parts > 1 ? joining * (2 + 0.4 * share) : 0);
  };
  const auto is_possible = [&](std::int64_t parts) {
    return parts == 1 || tiles * parts <= std::min(9 * units, Gpu::counter_count);
  };
  constexpr std::array splits{1, 2, 3, 4, 6, 8, 12, 16, 24};
  return {tile, std::ranges::min(splits | std::views::filter(is_possible), {}, cost)};
}

}  // namespace plumb::gpu
