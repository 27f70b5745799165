// A work-group computes TILE_ROWS by TILE_COLUMNS of a product, and each warp WARP_ROWS by
// WARP_COLUMNS of that. The packed left operand goes straight to registers, and is asked into
// the cache AHEAD steps before. The right one goes through local memory, by one of three feeds:
// gathering.cl, blocks.cl or planes.cl. A feed defines FEED_SPACE, right_fragments and add_terms.

#define ROW_BLOCKS (WARP_ROWS / 16)
#define COLUMN_BLOCKS (WARP_COLUMNS / 8)
#define BLOCKS (ROW_BLOCKS * COLUMN_BLOCKS)
#define FRAGMENT 32  // In uint4s.

// What a work-item holds of its tile while it runs through the terms.
typedef struct {
  float4 sums[BLOCKS];
  Left left[2 * ROW_BLOCKS];
  RightAddress addresses[COLUMN_BLOCKS];
  global const uint4* packed;  // Where `left` came from.
  global const Bits* right;
  global const uint4* blocks;
  local uint4* space;
  local uint* sink;  // A word that nothing reads.
  int tile_column;
  int warp_column;
  int first_stage;
  int stages;
} Work;

INLINE void right_fragments(Right* halves, const Work* work, int block, int shift, bool careful);

INLINE void load_rows(Work* work, int block) {
  EACH(i, 2) work->left[2 * block + i] = fetch_left(work->packed + (2 * block + i) * FRAGMENT);
}

// Asks for every 32 bytes of the left operand that a later step will read.
INLINE void prefetch_left(const Work* work, const TensorPlan* plan, int steps) {
  global const uint4* first =
      work->packed + (steps * plan->row_blocks.value * 2 * FRAGMENT + get_local_id(0) % 32);
  EACH(r, ROW_BLOCKS) prefetch_to_l1(first + r * 2 * FRAGMENT, work->sink);
}

INLINE void multiply_block(Work* work, int row, int column, const Right* right, bool careful) {
  float4* sum = work->sums + row * COLUMN_BLOCKS + column;
  *sum = multiply_add(work->left + 2 * row, right, *sum, careful);
}

// Going by rows frees the left operand's registers early for the next step, but takes more for the
// right one than a feed that gathers and splits f32 can spare.
INLINE void multiply_step(Work* work, const TensorPlan* plan, int shift, bool careful,
                          bool by_rows) {
  if (AHEAD > 0) prefetch_left(work, plan, AHEAD);
  work->packed += plan->row_blocks.value * 2 * FRAGMENT;
  Right right[COLUMN_BLOCKS][2];
  EACH(c, COLUMN_BLOCKS) {
    right_fragments(right[c], work, c, shift, careful);
    if (!by_rows) EACH(r, ROW_BLOCKS) multiply_block(work, r, c, right[c], careful);
  }
  EACH(r, ROW_BLOCKS) {
    if (by_rows) EACH(c, COLUMN_BLOCKS) multiply_block(work, r, c, right[c], careful);
    load_rows(work, r);
  }
}
