// A buffer in local memory holds four quarters of SLOTS slots each. See gather.cl.

#define BUFFER (4 * SLOTS)  // In uint4s.

// Tells each block of columns where its slots lie. Returns the tile's first slot, and their count.
INLINE int2 locate_columns(Work* work, const TensorPlan* plan) {
  const int lane = get_local_id(0) % 32;
  const int first = slot_of_column(plan, work->tile_column);
#define SLOT(column) (slot_of_column(plan, min(column, plan->size.columns - 1)) - first)
#define BLOCK_SLOT(i) SLOT(work->warp_column + 8 * c + (i))
  EACH(c, COLUMN_BLOCKS) work->addresses[c] = RIGHT_ADDRESS(work->space, lane, BLOCK_SLOT);
  const int last = SLOT(work->tile_column + TILE_COLUMNS - 1);
  return (int2)(first, last + (plan->shared_taps - 1) * plan->tap_slots + 1);
}

INLINE void right_fragments(Right* halves, const Work* work, int block, int shift, bool careful) {
  fetch_right(halves, work->addresses[block], shift);
}
