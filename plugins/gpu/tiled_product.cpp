// Launches the portable kernels for products.

#include <algorithm>

#include "plugins/gpu/product.h"

namespace plumb::gpu {
namespace {

struct Tile {
  int rows;
  int columns;
  int block;  // Each work-item holds this many rows and columns.
};

void complete(Product& product, std::string_view file, std::string entry, const Tile& tile) {
  product.source.files.insert(product.source.files.end(), {"common/tiles.cl", file});
  product.source.entry = std::move(entry);
  product.source.defines += text(" -DTILE_ROWS={} -DTILE_COLUMNS={}", tile.rows, tile.columns);
  product.operands.insert(product.operands.begin(), product.size);
}

void launch_serial(const Call& call, Product product) {
  const Tile tile{256, 64, 0};
  complete(product, "common/serial_product.cl", "serial_product", tile);
  product.source.group_size = 1;
  launch(call, product.source, product.tiles(tile.rows, tile.columns), product.operands,
         text("serial_{}", product.name));
}

void launch_tiles(const Call& call, Product product, const Tile& tile, std::int64_t parts) {
  const std::int64_t tiles = product.tiles(tile.rows, tile.columns);
  // Room for sums of up to 64 bits.
  const Value partial =
      parts > 1 ? allocate(call, ElementType::u64, {tiles * parts, tile.rows, tile.columns})
                : Value();
  product.operands.insert(product.operands.begin(), {parts, 0L, partial});
  complete(product, "common/tiled_product.cl", "tiled_product", tile);
  KernelSource& source = product.source;
  source.defines += text(" -DBLOCK={}", tile.block);
  source.group_size = tile.rows * tile.columns / (tile.block * tile.block);
  const std::string name = text("{}_{}x{}", product.name, tile.rows, tile.columns);
  launch(call, source, tiles * parts * source.group_size, product.operands, name);
  if (parts == 1) return;
  product.operands[2] = std::int64_t{1};
  launch(call, source, tiles * source.group_size, product.operands, text("{}_join", product.name));
}

// Larger tiles reuse more of each load, but waste more at the edges and leave fewer groups.
Tile choose_tile(const Product& product, std::int64_t units) {
  const Tile small{32, 64, 4};
  const Tile wide{64, 128, 8};
  const Tile tall{128, 64, 8};
  const int rows = product.size.rows;
  const Tile large =
      10 * divide_up(rows, tall.rows) * 2 <= 11 * divide_up(rows, wide.rows) ? tall : wide;
  const bool fills = 2 * product.tiles(large.rows, large.columns) >= units;
  return !product.has_one_tile && rows > small.rows && fills ? large : small;
}

// Enough to give each compute unit several groups, while each part keeps a few slices.
std::int64_t choose_parts(const Product& product, const Tile& tile, std::int64_t units) {
  const std::int64_t room =
      (tile.block == 8 ? 3 : 6) * units / product.tiles(tile.rows, tile.columns);
  return std::clamp<std::int64_t>(std::min<std::int64_t>(room, product.size.inner / 64), 1, 24);
}

}  // namespace

void launch_tiled(const Call& call, const Product& product) {
  const Gpu& gpu = gpu_of(call);
  if (gpu.products() == Products::serial) return launch_serial(call, product);
  const Tile tile = choose_tile(product, gpu.compute_units());
  launch_tiles(call, product, tile, choose_parts(product, tile, gpu.compute_units()));
}

}  // namespace plumb::gpu
