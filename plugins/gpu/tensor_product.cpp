// Plans and launches kernels/tensor/product.cl.

#include <algorithm>
#include <bit>
#include <ranges>

#include "plugins/gpu/tensor_choice.h"

namespace plumb::gpu {
namespace {

using sdk::WindowAxis;

// The most slots that a tile's columns span, where the taps along the axis share them.
std::int64_t slots_spanned(const WindowAxis& x, const TensorTile& tile) {
  const std::int64_t steps = tile.columns - 1;
  return steps * x.stride + divide_up(steps, x.output) * (x.extent() - x.stride) + x.extent();
}

bool shares_taps(const WindowAxis& x, const TensorTile& tile, std::int64_t columns) {
  return x.kernel > x.stride && slots_spanned(x, tile) <= tile.slots() &&
         columns * x.stride + columns / x.output * (x.extent() - x.stride) <= most_elements;
}

// Turns the product's window into that of the slots and runs. Returns the runs.
std::int64_t plan_gathering(TensorPlan& plan, const TensorOperands& operands,
                            const TensorTile& tile) {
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
  if (tile.feed == Feed::blocks) {
    const std::int64_t together = runs_in_step(operands.left.type);
    plan.block_shift = std::countr_zero<std::uint64_t>(together);
    blocks = divide_up(blocks, together) * together;
  } else if (y.dilation == 1 && operands.channels * row_runs < blocks * y.kernel) {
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

TensorPlan plan_of(const Product& product, const TensorOperands& operands,
                   const TensorChoice& choice, bool three_products) {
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
  const bool gathers_twice =
      tile.feed == Feed::gathering && fits_twice && 2 * tile.columns == tile.group_size();
  plan.depth = wide && (gathers_twice || tile.feed == Feed::planes) ? 2 : 1;
  plan.stage_steps = plan.shared_taps * plan.depth;
  const std::int64_t stage_runs = runs_in_step(operands.left.type) * plan.depth;
  plan.stages = to_int(divide_up(runs, stage_runs));
  plan.part_stages = to_int(divide_up(plan.stages, parts));
  plan.parts = divisor(divide_up(plan.stages, plan.part_stages));

  // Terms of like sign drift by about a tenth of a roundoff each, where 4 / sqrt(terms) is allowed.
  constexpr std::int64_t most_uncarried_terms = 768;
  plan.careful =
      wide ? three_products
           : stage_runs * run_length * plan.part_stages * plan.shared_taps > most_uncarried_terms;
  if (plan.downwards == 0) plan.lookahead = to_int(2 * stage_runs * run_length);
  plan.row_step = to_int(operands.adjacent_columns);
  return plan;
}

KernelSource source_of(const Call& call, const Product& product, const TensorOperands& operands,
                       std::initializer_list<std::string_view> files, std::string entry) {
  KernelSource source = product.source;
  const bool emulated = gpu_of(call).products() == Products::emulated_tensor;
  source.files.insert(source.files.end(),
                      {operands.file, emulated ? "tensor/emulation.cl" : "tensor/instructions.cl",
                       "tensor/terms.cl", "tensor/gather.cl"});
  source.files.append_range(files);
  source.entry = std::move(entry);
  return source;
}

struct FeedSource {
  std::string_view suffix;  // Of the kernel's name.
  std::vector<std::string_view> files;
};

FeedSource source_of(Feed feed) {
  if (feed == Feed::planes) return {"_planes", {"tensor/planes.cl", "tensor/stream.cl"}};
  if (feed == Feed::gathering) return {"", {"tensor/slots.cl", "tensor/gathering.cl"}};
  return {"_blocks", {"tensor/slots.cl", "tensor/blocks.cl", "tensor/stream.cl"}};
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
  Integers layout{plan.row_blocks.value, plan.shared_taps, plan.depth,
                  plan.downwards,        plan.block_shift, plan.careful};
  layout.append_range(operands.batch);
  const auto* kept = std::any_cast<PackedConstant>(&call.state);
  if (kept != nullptr && kept->layout == layout) return kept->packed;

  // The product reads one step past the last, and asks for up to two more.
  const std::int64_t step_lanes = plan.row_blocks.value * 32;
  const std::int64_t count = product.count * plan.stages * plan.stage_steps * step_lanes;
  Value packed = allocate(call, ElementType::u64, {count + 3 * step_lanes, 4});
  KernelSource source = source_of(call, product, operands, {"tensor/pack.cl"}, "tensor_pack");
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

// The right operand as kernels/tensor/to_blocks.cl lays it out, and the window that slides over
// that.
struct Blocks {
  Value data;
  TensorOperands operands;
};

Blocks blocked_right(const Call& call, const Product& product, const TensorOperands& operands,
                     bool three_products) {
  // Along an axis of one tap, only the elements that the window picks are laid out.
  TensorOperands picks = operands;
  TensorOperands rest = operands;
  for (auto [picked, left] : std::views::zip(picks.window.axes, rest.window.axes)) {
    if (left.kernel == 1) {
      left = {.input = left.output, .output = left.output};
    } else {
      picked = {.input = picked.input, .output = picked.input};
    }
  }
  rest.item_step = rest.window.product(&WindowAxis::input);
  picks.adjacent_columns = rest.item_step;
  rest.channel_step =
      product.size.columns / rest.window.product(&WindowAxis::output) * rest.item_step;

  const std::int64_t step_runs = runs_in_step(operands.left.type);
  const std::int64_t steps = divide_up(operands.channels, step_runs * run_length);
  const Value data =
      allocate(call, ElementType::u64, {product.count, steps, 4, rest.channel_step, 2});
  TensorPlan plan{.size = product.size};
  plan_gathering(plan, picks, {});
  plan.careful = step_runs == 1 && three_products;
  plan.paired = step_runs > 1 && lies_in_vectors(picks, 2);
  const Divisor across = divisor(rest.channel_step >> plan.paired);
  const Divisor runs = divisor(steps * step_runs);
  const std::int64_t count = product.count * runs.value * across.value;
  KernelSource source = source_of(call, product, operands, {"tensor/to_blocks.cl"}, "tensor_block");
  source.defines += " -DSLOTS=0";
  source.group_size = 256;
  Arguments arguments{count, across, runs, plan, data};
  arguments.append_range(product.operands);
  launch(call, source, count, arguments);
  return {data, rest};
}

void launch_choice(const Call& call, const Product& product, const TensorOperands& given,
                   const TensorChoice& choice) {
  const TensorTile& tile = choice.tile;
  // Of the given window: the one that slides over blocks may have lost its padding.
  const bool three_products = needs_three_products(given, product.size.inner);
  const auto [blocks, operands] = tile.feed == Feed::blocks
                                      ? blocked_right(call, product, given, three_products)
                                      : Blocks{{}, given};
  TensorPlan plan = plan_of(product, operands, choice, three_products);
  plan.product_step = to_int(blocks.size() / 2 / product.count);
  const Value packed = packed_left(call, product, operands, plan);
  const std::int64_t groups = product.tiles(tile.rows, tile.columns) * plan.parts.value;
  const bool split = plan.parts.value > 1;
  const Value partial =
      split ? allocate(call, ElementType::f32, {groups, tile.rows, tile.columns}) : Value();

  KernelSource source = source_of(call, product, operands, {"tensor/work.cl"}, "tensor_product");
  const FeedSource feed = source_of(tile.feed);
  source.files.append_range(feed.files);
  source.files.emplace_back("tensor/product.cl");
  source.defines += text(
      " -DTILE_ROWS={} -DTILE_COLUMNS={} -DWARP_ROWS={} -DWARP_COLUMNS={} -DSLOTS={} -DBUFFERS={} "
      "-DAHEAD={}",
      tile.rows, tile.columns, tile.warp_rows, tile.warp_columns, tile.slots(), tile.buffers(),
      tile.ahead);
  source.group_size = tile.group_size();
  Arguments arguments{plan, packed, blocks, partial, split ? &gpu_of(call).counters() : nullptr};
  arguments.append_range(product.operands);
  launch(call, source, groups * source.group_size, arguments,
         text("tensor_{}_{}x{}{}{}{}", product.name, tile.rows, tile.columns, feed.suffix,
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
  launch_choice(call, product, operands,
                choose_tensor_kernel(product, operands, gpu_of(call).compute_units()));
}

}  // namespace plumb::gpu
