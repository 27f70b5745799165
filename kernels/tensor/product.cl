// A matrix product on tensor cores, over the operands of common/tiles.cl. A work-group
// computes TILE_ROWS by TILE_COLUMNS, and each warp WARP_ROWS by WARP_COLUMNS of that. The packed
// left operand goes straight to registers, a step ahead. The right one goes through two buffers in
// local memory, a stage ahead.
//
// The operands' files also define right_operand, output_index and four_outputs.

#define ROW_BLOCKS (WARP_ROWS / 16)
#define COLUMN_BLOCKS (WARP_COLUMNS / 8)
#define BLOCKS (ROW_BLOCKS * COLUMN_BLOCKS)
#define FRAGMENT 32         // In uint4s.
#define BUFFER (4 * SLOTS)  // The same.
// Runs that a work-item has on their way at once.
#define FETCHES (ELEMENT_BYTES == 2 ? 2 : 1)
#define LOCATED_RUNS 32
#define OUTPUT_PITCH (WARP_COLUMNS + 8)  // Spreads the rows over the banks of local memory.
#define OUTPUT_SPACE (GROUP_SIZE / 32 * 16 * OUTPUT_PITCH / 4)

// What a work-item holds of its tile while it runs through the terms.
typedef struct {
  float4 sums[BLOCKS];
  RightAddress addresses[COLUMN_BLOCKS];
  global const uint4* left;
  global const Bits* right;
  local uint4* buffers;
  local const int4* sources;
  local Run* runs;
  int slots;
  int first_stage;
  int end_stage;
} Work;

INLINE void multiply_step(Work* work, const Left* left, int shift, bool careful) {
  EACH(c, COLUMN_BLOCKS) {
    Right right[2];
    fetch_right(right, work->addresses[c], shift);
    EACH(r, ROW_BLOCKS) {
      float4* sum = work->sums + r * COLUMN_BLOCKS + c;
      *sum = multiply_add(left + 2 * r, right, *sum, careful);
    }
  }
}

// Several at once, into the half of the table that is not in use. They count from the part's first.
INLINE void locate_runs(const Work* work, const TensorPlan* plan, int first) {
  const int id = get_local_id(0);
  if (id >= LOCATED_RUNS) return;
  work->runs[first % (2 * LOCATED_RUNS) + id] =
      locate_run(plan, work->first_stage * RUNS * plan->depth + first + id);
}

// Each turn multiplies for one step, while its share of the next stage is on its way. The flags are
// constants in most copies of this loop: a branch costs as much as several multiplications.
INLINE void add_terms(Work* work, const TensorPlan* plan, bool careful, bool downwards,
                      bool paired) {
  const int id = kept(get_local_id(0));
  const int lane = id & 31;
  const int stage_runs = RUNS > 1 ? RUNS : plan->depth;
  const int run_items = GROUP_SIZE / stage_runs;
  const int own_run = (uint)id / run_items;
  const int own_slot = (id - own_run * run_items) << paired;
  const int slot_step = run_items << paired;
  const int fetches = paired ? (FETCHES + 1) / 2 : FETCHES;
  const int left_step = plan->row_blocks.value * 2 * FRAGMENT;
  local const int4* sources = work->sources + kept(0);
  local const Run* runs = work->runs + kept(own_run);
  local uint4* targets = work->buffers + kept(own_run * (RUNS > 1 ? SLOTS : SLOTS / 2));
  Left left[2 * ROW_BLOCKS];
  EACH(i, 2 * ROW_BLOCKS) left[i] = fetch_left(work->left + i * FRAGMENT);

  const int stages = work->end_stage - work->first_stage;
  ROLLED(next, stages + 1) {
    const uint first_run = next * stage_runs;
    if ((first_run + stage_runs) % LOCATED_RUNS == 0)
      locate_runs(work, plan, first_run + stage_runs);
    const Run run = runs[first_run % (2 * LOCATED_RUNS)];
    local uint4* target = targets + (next & 1) * BUFFER;
    const int wanted = next < stages ? work->slots : 0;
    int steps = next > 0 ? plan->stage_steps : 0;
    const int buffer = (~next & 1) * BUFFER;
    int shift = buffer;
    int slot = own_slot;
#pragma unroll 1
    do {
      // The lanes ask for the lines of the left operand that the next step will read. That pays
      // only where few warps share a multiprocessor, and little else hides the wait.
      if (ELEMENT_BYTES == 4 && WARP_COLUMNS >= 64 && lane < 8 * ROW_BLOCKS) {
        prefetch_to_l1(work->left + (left_step + 7 * lane));
      }
      uint words[FETCHES][8];
      EACH(i, FETCHES) {
        const int at = slot + i * slot_step;
        if (i < fetches && at < wanted)
          fetch_run(words[i], plan, work->right, sources[at], run, lane, downwards, paired);
      }
      if (steps > 0) {
        multiply_step(work, left, shift, careful);
        work->left += left_step;
        EACH(i, 2 * ROW_BLOCKS) left[i] = fetch_left(work->left + i * FRAGMENT);
      }
      EACH(i, FETCHES) {
        const int at = slot + i * slot_step;
        if (i < fetches && at < wanted) put_run(target + at, words[i], careful, paired);
      }
      const bool ends_run = RUNS == 1 && steps == plan->shared_taps + 1;
      shift = ends_run ? buffer + SLOTS / 2 : shift + plan->tap_slots;
      slot += fetches * slot_step;
    } while (--steps > 0 || slot - own_slot < wanted);
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}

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

// Stores 16 rows of a warp's sums. Neighbouring lanes take neighbouring columns.
INLINE void store_rows(const Operands* o, const TensorPlan* plan, local const float* sums,
                       int first_row, int first_column) {
  const int lane = get_local_id(0) % 32;
  const int rows = min(plan->size.rows - first_row, 16);
  const int columns = min(plan->size.columns - first_column, WARP_COLUMNS);
  if (plan->stores_four) {
    const int c = lane % (WARP_COLUMNS / 4) * 4;
    const Column column = locate_column(o, first_column + c);
    float4 outputs[WARP_COLUMNS / 8];
#define ROW(i) (lane / (WARP_COLUMNS / 4) + (i) * (128 / WARP_COLUMNS))
    EACH(i, WARP_COLUMNS / 8) {
      if (ROW(i) >= rows || c >= columns) continue;
      outputs[i] = four_outputs(o, first_row + ROW(i), column,
                                *(local const float4*)(sums + ROW(i) * OUTPUT_PITCH + c));
    }
    EACH(i, WARP_COLUMNS / 8) {
      if (ROW(i) >= rows || c >= columns) continue;
      store_four(o->y + output_index(o, first_row + ROW(i), column), outputs[i]);
    }
    return;
  }
#pragma unroll 1
  for (int c = lane; c < columns; c += 32) {
    const Column column = locate_column(o, first_column + c);
#pragma unroll 4
    for (int r = 0; r < rows; ++r) store_sum(o, first_row + r, column, sums[r * OUTPUT_PITCH + c]);
  }
}

KERNEL tensor_product(TensorPlan plan, global const uint4* packed, global float4* partial,
                      global int* arrivals, OPERAND_PARAMETERS) {
  local uint4 buffers[2 * BUFFER > OUTPUT_SPACE ? 2 * BUFFER : OUTPUT_SPACE];
  local int4 sources[SLOTS];
  local Run runs[2 * LOCATED_RUNS];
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
  work.end_stage = min(work.first_stage + plan.part_stages, plan.stages);
  const long first_step = (long)(product * plan.stages + work.first_stage) * plan.stage_steps;
  work.left = packed + (first_step * plan.row_blocks.value + warp_row / 16) * 2 * FRAGMENT + lane;
  work.right = (global const Bits*)right_operand(&operands);
  work.buffers = buffers;
  work.sources = sources;
  work.runs = runs;

  const int first_slot = slot_of_column(&plan, tile_column);
#define SLOT(column) (slot_of_column(&plan, min(column, size.columns - 1)) - first_slot)
  work.slots = SLOT(tile_column + TILE_COLUMNS - 1) + (plan.shared_taps - 1) * plan.tap_slots + 1;
#pragma unroll 1
  for (int slot = id; slot < work.slots; slot += GROUP_SIZE) {
    sources[slot] = locate_slot(&plan, first_slot + slot);
  }
#define BLOCK_SLOT(i) SLOT(warp_column + 8 * c + (i))
  EACH(c, COLUMN_BLOCKS) work.addresses[c] = RIGHT_ADDRESS(buffers, lane, BLOCK_SLOT);
  float4* sums = work.sums;
  EACH(i, BLOCKS) sums[i] = 0;
  locate_runs(&work, &plan, 0);
  barrier(CLK_LOCAL_MEM_FENCE);

  const bool paired = ELEMENT_BYTES == 2 && plan.paired;
  if (EMULATED) {
    add_terms(&work, &plan, plan.careful, plan.downwards, paired);
  } else if (paired) {
    add_terms(&work, &plan, plan.careful, false, true);
  } else if (plan.careful) {
    add_terms(&work, &plan, true, plan.downwards, false);
  } else {
    add_terms(&work, &plan, false, plan.downwards, false);
  }

  const bool is_last = plan.parts.value == 1 ||
                       join_parts(sums, part, plan.parts.value,
                                  partial + (long)tile * plan.parts.value * BLOCKS * GROUP_SIZE,
                                  arrivals + tile, &arrived);
  // On PoCL, a return between these barriers gives wrong sums now and then.
  if (!EMULATED && !is_last) return;

  local float* rows = (local float*)buffers + id / 32 * 16 * OUTPUT_PITCH;
  local float* own = rows + lane / 4 * OUTPUT_PITCH + lane % 4 * 2;
  ROLLED(block, ROW_BLOCKS) {
    float total = 0;
    EACH(c, COLUMN_BLOCKS) {
      const float4 sum = sums[c] * SUM_SCALE;
      *(local float2*)(own + 8 * c) = sum.xy;
      *(local float2*)(own + 8 * c + 8 * OUTPUT_PITCH) = sum.zw;
      total += sum.x + sum.y + sum.z + sum.w;
    }
    // Indexing by the block would move all the sums out of registers.
    EACH(i, BLOCKS - COLUMN_BLOCKS) sums[i] = sums[i + COLUMN_BLOCKS];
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
    if (is_last) store_rows(&operands, &plan, rows, warp_row + 16 * block, warp_column);
    warp_barrier();
  }
}
