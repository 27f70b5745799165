// A matrix product on tensor cores, over the operands of common/tiles.cl. See work.cl.
//
// The operands' files also define right_operand, output_index and four_outputs.

#define OUTPUT_PITCH (WARP_COLUMNS + 8)  // Spreads the rows over the banks of local memory.
#define ROW_LANES (WARP_COLUMNS / 4)
#define LANE_ROWS (32 / ROW_LANES)
#define OUTPUT_SPACE (GROUP_SIZE / 32 * 16 * OUTPUT_PITCH / 4)

// Where several groups share a tile's terms, the last to arrive adds their sums, in a fixed order.
INLINE bool join_parts(float4* sums, int part, int parts, global float4* partial,
                       global int* arrivals, local int* arrived) {
  const int id = get_local_id(0);
  EACH(i, BLOCKS) partial[(part * BLOCKS + i) * GROUP_SIZE + id] = sums[i];
  barrier(CLK_GLOBAL_MEM_FENCE);
  if (id == 0) *arrived = arrive(arrivals) + 1;
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  if (*arrived < parts) return false;
  if (id == 0) *arrivals = 0;
  EACH(i, BLOCKS) sums[i] = 0;
#pragma unroll(32 / BLOCKS)
  for (int other = 0; other < parts; ++other) {
    EACH(i, BLOCKS) sums[i] += partial[(other * BLOCKS + i) * GROUP_SIZE + id];
  }
  return true;
}

INLINE float plain_sum(const Operands* o, int row, Column column, int inner) {
  float sum = 0;
  ROLLED(k, inner) sum += load_left(o, row, k) * load_right(o, column, k);
  return sum;
}

// Stores 16 rows of a warp's sums, four columns from each lane. One test serves them all: a branch
// for each store would take longer than the stores.
INLINE void store_vectors(const Operands* o, const TensorPlan* plan, local const float* sums,
                          int first_row, Column column) {
  const int lane = get_local_id(0) % 32;
  const int row = lane / ROW_LANES;
  local const float* own = sums + row * OUTPUT_PITCH + lane % ROW_LANES * 4;
  float4 outputs[16 / LANE_ROWS];
  EACH(i, 16 / LANE_ROWS) {
    outputs[i] = four_outputs(o, first_row + row + i * LANE_ROWS, column,
                              *(local const float4*)(own + i * LANE_ROWS * OUTPUT_PITCH));
  }
  global Stored* target = o->y + output_index(o, first_row + row, column);
  EACH(i, 16 / LANE_ROWS) store_four(target + (long)i * LANE_ROWS * plan->row_step, outputs[i]);
}

// The same for up to 16 rows of any alignment. Neighbouring lanes take neighbouring columns.
INLINE void store_rows(const Operands* o, const TensorPlan* plan, local const float* sums,
                       int first_row, int first_column) {
  const int lane = get_local_id(0) % 32;
  const int rows = min(plan->size.rows - first_row, 16);
  const int columns = min(plan->size.columns - first_column, WARP_COLUMNS);
#pragma unroll 1
  for (int c = lane; c < columns; c += 32) {
    const Column column = locate_column(o, first_column + c);
#pragma unroll 4
    for (int r = 0; r < rows; ++r) store_sum(o, first_row + r, column, sums[r * OUTPUT_PITCH + c]);
  }
}

KERNEL tensor_product(TensorPlan plan, global const uint4* packed, global const uint4* blocks,
                      global float4* partial, global int* arrivals, OPERAND_PARAMETERS) {
  local uint4 space[FEED_SPACE > OUTPUT_SPACE ? FEED_SPACE : OUTPUT_SPACE];
  local uint sink[32];
  local int arrived;

  // Neighbouring groups share their columns, the operand that is dearer to gather.
  const ProductSize size = plan.size;
  int product = get_group_id(0);
  const int part = split_off(&product, plan.parts);
  const int tile = product;
  const int tile_row = split_off(&product, plan.row_tiles) * TILE_ROWS;
  const int tile_column = split_off(&product, plan.column_tiles) * TILE_COLUMNS;
  const Operands operands = OPERANDS(product);

  const int id = get_local_id(0) % GROUP_SIZE;
  const int lane = id % 32;
  const int warp_row = tile_row + id / 32 % (TILE_ROWS / WARP_ROWS) * WARP_ROWS;
  const int warp_column = tile_column + id / 32 / (TILE_ROWS / WARP_ROWS) * WARP_COLUMNS;

  Work work;
  work.first_stage = part * plan.part_stages;
  work.stages = min(plan.part_stages, plan.stages - work.first_stage);
  const long first_step = (long)(product * plan.stages + work.first_stage) * plan.stage_steps;
  work.packed = packed + (first_step * plan.row_blocks.value + warp_row / 16) * 2 * FRAGMENT + lane;
  work.right = (global const Bits*)right_operand(&operands);
  work.blocks = blocks + product * plan.product_step;
  work.space = space;
  work.sink = sink + lane;
  work.tile_column = tile_column;
  work.warp_column = warp_column;
  float4* sums = work.sums;
  EACH(r, ROW_BLOCKS) load_rows(&work, r);
  for (int steps = 1; steps < AHEAD; ++steps) prefetch_left(&work, &plan, steps);
  EACH(i, BLOCKS) sums[i] = 0;
  add_terms(&work, &plan);

  const bool is_last = plan.parts.value == 1 ||
                       join_parts(sums, part, plan.parts.value,
                                  partial + (long)tile * plan.parts.value * BLOCKS * GROUP_SIZE,
                                  arrivals + tile, &arrived);
  // On PoCL, a return between these barriers gives wrong sums now and then.
  if (!EMULATED && !is_last) {
    await_all_copies();
    return;
  }

  local float* rows = (local float*)space + id / 32 * 16 * OUTPUT_PITCH;
  local float* own = rows + lane / 4 * OUTPUT_PITCH + lane % 4 * 2;
  const int first_of_four = warp_column + lane % ROW_LANES * 4;
  ROLLED(block, ROW_BLOCKS) {
    float4 totals = 0;
    EACH(c, COLUMN_BLOCKS) {
      const float4 sum = sums[c] * SUM_SCALE;
      *(local float2*)(own + 8 * c) = sum.xy;
      *(local float2*)(own + 8 * c + 8 * OUTPUT_PITCH) = sum.zw;
      totals += sum;
    }
    // Indexing by the block, or branching on it, would move all the sums out of registers.
    EACH(i, BLOCKS - COLUMN_BLOCKS) sums[i] = sums[i + COLUMN_BLOCKS];
    const float total = totals.x + totals.y + totals.z + totals.w;
#pragma unroll 1
    for (int i = 0; !is_trusted(total) && i < 4 * COLUMN_BLOCKS; ++i) {
      const int down = i % 4 / 2 * 8;
      const int across = i / 4 * 8 + i % 2;
      const int row = warp_row + 16 * block + lane / 4 + down;
      const int column = warp_column + lane % 4 * 2 + across;
      local float* sum = own + down * OUTPUT_PITCH + across;
      if (is_trusted(*sum) || row >= size.rows || column >= size.columns) continue;
      *sum = plain_sum(&operands, row, locate_column(&operands, column), size.inner);
    }
    warp_barrier();
    const int first_row = warp_row + 16 * block;
    if (plan.row_step % 4 != 0 || first_row + 16 > size.rows) {
      if (is_last) store_rows(&operands, &plan, rows, first_row, warp_column);
    } else if (is_last && first_of_four < size.columns) {
      store_vectors(&operands, &plan, rows, first_row, locate_column(&operands, first_of_four));
    }
    warp_barrier();
  }
  // No prefetch may land in local memory that has passed to another group.
  await_all_copies();
}
