// Plans and launches kernels/tensor/product.cl.

#include <algorithm>
#include <array>
#include <ranges>

#include "plugins/gpu/product.h"

namespace plumb::gpu {
namespace {

using sdk::WindowAxis;

constexpr std::int64_t run_length = 8;

struct Tile {
  int rows;
  int columns;
  int warp_rows;
  int warp_columns;
  int resident;  // Work-groups that the registers of one multiprocessor hold.

  [[nodiscard]] int group_size() const { return rows / warp_rows * columns / warp_columns * 32; }

  // Room for a stride of 2, or for two runs.
  [[nodiscard]] int slots() const { return 2 * columns + 48; }
};

struct Choice {
  Tile tile;
  std::int64_t parts;
};

// A step takes one run of f32, or four of a 16-bit type.
std::int64_t runs_in_step(ElementType type) { return type == ElementType::f32 ? 1 : 4; }

// Larger tiles reuse more, but waste more at the edges and leave fewer groups. Each costs a build,
// so a type has only those that pay.
Tile choose_tile(const Product& product, ElementType type, std::int64_t steps, std::int64_t units) {
  const Tile flat{32, 128, 32, 32, 4};
  const Tile small{64, 64, 32, 32, 4};
  const Tile wide{64, 128, 32, 64, 3};
  const Tile large{128, 64, 32, 64, 3};
  const Tile tall{256, 64, 64, 64, 2};
  const auto count = [&](const Tile& tile) { return product.tiles(tile.rows, tile.columns); };
  const auto padded = [&](const Tile& tile) {
    return divide_up(product.size.rows, tile.rows) * tile.rows;
  };
  const auto suits = [&](const Tile& tile) { return 10 * padded(tile) <= 11 * padded(small); };
  if (type == ElementType::bf16) return small;
  if (product.size.rows <= flat.rows) return flat;
  if (type == ElementType::f32 && suits(tall) && count(tall) >= units) return tall;
  if (suits(large) && count(large) * std::max<std::int64_t>(steps, 80) >= 80 * units) return large;
  return count(wide) >= (type == ElementType::f16 ? 1 : 3) * units ? wide : small;
}

// Splitting the terms fills the card, and its last wave of groups. The costs are in steps, and
// were fitted on an H100.
Choice choose(const Call& call, const Product& product, ElementType type) {
  const std::int64_t units = gpu_of(call).compute_units();
  const std::int64_t steps = divide_up(product.size.inner, run_length * runs_in_step(type));
  const Tile tile = choose_tile(product, type, steps, units);
  const std::int64_t tiles = product.tiles(tile.rows, tile.columns);
  const auto cost = [&](std::int64_t parts) {
    const std::int64_t groups = divide_up(tiles * parts, units);
    const double waves = 0.5 * static_cast<double>(groups) / tile.resident +
                         0.5 * static_cast<double>(divide_up(groups, tile.resident));
    const auto share = static_cast<double>(parts);
    return waves * (static_cast<double>(steps) / share + 2) + (parts > 1 ? 2 + 0.4 * share : 0);
  };
  const auto is_possible = [&](std::int64_t parts) {
    return parts == 1 || tiles * parts <= std::min(9 * units, Gpu::counter_count);
  };
  constexpr std::array splits{1, 2, 3, 4, 6, 8, 12, 16, 24};
  return {tile, std::ranges::min(splits | std::views::filter(is_possible), {}, cost)};
}

// The most slots that a tile's columns span, where the taps along the axis share them.
std::int64_t slots_spanned(const WindowAxis& x, const Tile& tile) {
  const std::int64_t steps = tile.columns - 1;
  return steps * x.stride + divide_up(steps, x.output) * (x.extent() - x.stride) + x.extent();
}

bool shares_taps(const WindowAxis& x, const Tile& tile, std::int64_t columns) {
  return x.kernel > x.stride && slots_spanned(x, tile) <= tile.slots() &&
         columns * x.stride + columns / x.output * (x.extent() - x.stride) <= most_elements;
}

bool is_dense(const WindowAxis& axis) {
  return axis.kernel == 1 && axis.stride == 1 && axis.pad_begin == 0 && axis.output == axis.input;
}

// Turns the product's window into that of the slots and runs. Returns the runs.
std::int64_t plan_gathering(TensorPlan& plan, const TensorOperands& operands, const Tile& tile) {
  sdk::Window window = operands.window;
  auto& [z, y, x] = window.axes;
  plan.channels = to_int(operands.channels);
  plan.height = to_int(y.kernel);
  plan.channel_step = plan.run_step = to_int(operands.channel_step);
  plan.item_step = to_int(operands.item_step);
  plan.line = divisor(x.output);
  plan.column_slots = plan.shared_taps = 1;
  if (shares_taps(x, tile, plan.size.columns)) {
    plan.column_slots = to_int(x.stride);
    plan.shared_taps = to_int(x.kernel);
    plan.tap_slots = to_int(x.dilation);
    x.output = (x.output - 1) * x.stride + x.extent();
    x.kernel = x.stride = 1;
  }
  std::int64_t blocks = divide_up(operands.channels, run_length);
  const std::int64_t row_runs = divide_up(y.kernel, run_length);
  if (y.dilation == 1 && operands.channels * row_runs < blocks * y.kernel) {
    plan.downwards = 1;
    plan.run_step = to_int(x.input);
    blocks = operands.channels;
    y.kernel = row_runs;
    y.dilation = run_length;
  }
  plan.window = pack(window);
  return blocks * window.product(&WindowAxis::kernel);
}

// The quick split of f32 errs by 96 roundoffs of a product at most. A sum of 128 terms may err by
// more, and one of 32 random terms stays far inside its narrower bound.
bool needs_three_products(const TensorOperands& operands, std::int64_t terms) {
  const bool padded = std::ranges::any_of(operands.window.axes, [](const WindowAxis& axis) {
    return axis.pad_begin > 0 || axis.pad_end > 0;
  });
  return terms < 128 || (padded && operands.channels < 32);
}

TensorPlan plan_of(const Product& product, const TensorOperands& operands, const Choice& choice) {
  const auto& [tile, parts] = choice;
  const bool wide = operands.left.type == ElementType::f32;
  TensorPlan plan{.size = product.size,
                  .row_tiles = divisor(divide_up(product.size.rows, tile.rows)),
                  .column_tiles = divisor(divide_up(product.size.columns, tile.columns))};
  plan.row_blocks = divisor(plan.row_tiles.value * tile.rows / 16);
  const std::int64_t runs = plan_gathering(plan, operands, tile);
  // One run would leave half of the work-items with nothing to fetch.
  const bool fits_twice =
      plan.shared_taps == 1 || 2 * slots_spanned(operands.window.axes.back(), tile) <= tile.slots();
  plan.depth = wide && fits_twice && 2 * tile.columns == tile.group_size() ? 2 : 1;
  plan.stage_steps = plan.shared_taps * plan.depth;
  const std::int64_t stage_runs = runs_in_step(operands.left.type) * plan.depth;
  plan.stages = to_int(divide_up(runs, stage_runs));
  plan.part_stages = to_int(divide_up(plan.stages, parts));
  plan.parts = divisor(divide_up(plan.stages, plan.part_stages));

  // Terms of like sign drift by about a tenth of a roundoff each, where 4 / sqrt(terms) is allowed.
  constexpr std::int64_t most_uncarried_terms = 768;
  plan.careful =
      wide ? needs_three_products(operands, product.size.inner)
           : stage_runs * run_length * plan.part_stages * plan.shared_taps > most_uncarried_terms;
  plan.paired =
      std::ranges::all_of(operands.window.axes, is_dense) && operands.channel_step % 2 == 0;
  if (plan.downwards == 0) plan.lookahead = to_int(2 * stage_runs * run_length);
  plan.stores_four = operands.adjacent_columns % 4 == 0;
  return plan;
}

KernelSource source_of(const Call& call, const Product& product, const TensorOperands& operands,
                       std::string_view file, std::string entry) {
  KernelSource source = product.source;
  const bool emulated = gpu_of(call).products() == Products::emulated_tensor;
  source.files.insert(source.files.end(),
                      {operands.file, emulated ? "tensor/emulation.cl" : "tensor/instructions.cl",
                       "tensor/terms.cl", "tensor/gather.cl", file});
  source.entry = std::move(entry);
  return source;
}

// Padded to whole tiles and runs, the left operand may outgrow 32-bit indices.
bool fits_packed(const Product& product, const TensorOperands& operands) {
  const std::int64_t channels = operands.channels + 4 * run_length;
  return static_cast<double>(product.count) * (product.size.rows + 64.0) *
             static_cast<double>(channels * operands.window.product(&WindowAxis::kernel)) <
         0.5 * most_elements;
}

// A constant's packed form, and all that it depends on.
struct PackedConstant {
  Integers layout;
  Value packed;
};

Value packed_left(const Call& call, const Product& product, const TensorOperands& operands,
                  const TensorPlan& plan) {
  Integers layout{plan.row_blocks.value, plan.shared_taps, plan.depth, plan.downwards,
                  plan.careful};
  layout.append_range(operands.batch);
  const auto* kept = std::any_cast<PackedConstant>(&call.state);
  if (kept != nullptr && kept->layout == layout) return kept->packed;

  // The product reads one step past the last, and asks for a second.
  const std::int64_t step_lanes = plan.row_blocks.value * 32;
  const std::int64_t count = product.count * plan.stages * plan.stage_steps * step_lanes;
  Value packed = allocate(call, ElementType::u64, {count + 2 * step_lanes, 4});
  KernelSource source = source_of(call, product, operands, "tensor/pack.cl", "tensor_pack");
  source.defines += " -DSLOTS=0";
  source.group_size = 256;
  Arguments arguments{count, plan, packed};
  arguments.append_range(product.operands);
  launch(call, source, count, arguments);
  if (operands.left.constant && call.backend.optimizes()) {
    call.state = PackedConstant{layout, packed};
  }
  return packed;
}

void launch_choice(const Call& call, const Product& product, const TensorOperands& operands,
                   const Choice& choice) {
  const Tile& tile = choice.tile;
  const TensorPlan plan = plan_of(product, operands, choice);
  const Value packed = packed_left(call, product, operands, plan);
  const std::int64_t groups = product.tiles(tile.rows, tile.columns) * plan.parts.value;
  const bool split = plan.parts.value > 1;
  const Value partial =
      split ? allocate(call, ElementType::f32, {groups, tile.rows, tile.columns}) : Value();

  KernelSource source = source_of(call, product, operands, "tensor/product.cl", "tensor_product");
  source.defines +=
      text(" -DTILE_ROWS={} -DTILE_COLUMNS={} -DWARP_ROWS={} -DWARP_COLUMNS={} -DSLOTS={}",
           tile.rows, tile.columns, tile.warp_rows, tile.warp_columns, tile.slots());
  source.group_size = tile.group_size();
  Arguments arguments{plan, packed, partial, split ? &gpu_of(call).counters() : nullptr};
  arguments.append_range(product.operands);
  launch(call, source, groups * source.group_size, arguments,
         text("tensor_{}_{}x{}{}{}", product.name, tile.rows, tile.columns,
              plan.careful != 0 ? "_careful" : "", split ? "_split" : ""));
}

}  // namespace

bool has_tensor_cores_for(const Call& call, ElementType type) {
  return gpu_of(call).products() >= Products::tensor && is_real(type) && type != ElementType::f64;
}

void launch_on_tensor_cores(const Call& call, Product product, const TensorOperands& operands) {
  // Their own rounding needs the allowance of a sum of 24 terms.
  if (product.size.inner < 24 || product.size.rows <= 8) {
    product.has_one_tile = true;
    return launch_tiled(call, product);
  }
  if (!fits_packed(product, operands)) return launch_tiled(call, product);
  launch_choice(call, product, operands, choose(call, product, operands.left.type));
}

}  // namespace plumb::gpu
