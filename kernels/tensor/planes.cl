// The feed for a window that picks every element once, in planes of a multiple of four. Local
// memory holds the input as it is, a row for each channel.

#define STAGE_TERMS (64 / ELEMENT_BYTES)
#define PITCH (TILE_COLUMNS + 8)  // Spreads the rows over the banks.
#define BUFFER (4 * PITCH)        // In uint4s.
#define STAGE_STEPS(plan) (ELEMENT_BYTES / 2)
#define STEP_SHIFT(plan) (BUFFER / 2)

// A work-item copies four columns of every DOWN-th row.
#define ACROSS (TILE_COLUMNS / 4)
#define DOWN (GROUP_SIZE / ACROSS)

typedef global const Bits* Sources;

INLINE Sources locate_sources(Work* work, const TensorPlan* plan) {
  const int column = work->tile_column + get_local_id(0) % ACROSS * 4;
  return work->right + locate_slot(plan, min(column, plan->size.columns - 4)).w;
}

INLINE void request(local uint4* buffer, const Work* work, const TensorPlan* plan,
                    const Sources* sources, int stage) {
  const int id = get_local_id(0) % GROUP_SIZE;
  const int channel = stage * STAGE_TERMS + id / ACROSS;
  local Bits* target = (local Bits*)buffer + id / ACROSS * PITCH + id % ACROSS * 4;
  global const Bits* source = *sources + (long)channel * plan->channel_step;
  EACH(i, STAGE_TERMS / DOWN) {
    copy_four(target + i * DOWN * PITCH, source, channel + i * DOWN < plan->channels);
    source += DOWN * (long)plan->channel_step;
  }
}

// The k-th word of each half of a column.
INLINE uint2 column_words(local const Bits* column, int k, bool careful) {
#if ELEMENT_BYTES == 4
  return split(as_float(column[k * PITCH]), careful, false);
#else
  local const Bits* first = column + 2 * k * PITCH;
  return (uint2)(upsample(first[PITCH], first[0]), upsample(first[17 * PITCH], first[16 * PITCH]));
#endif
}

INLINE void right_fragments(Right* halves, const Work* work, int block, int shift, bool careful) {
  const int lane = get_local_id(0) % 32;
  local const Bits* first = (local const Bits*)(work->space + shift) +
                            (work->warp_column - work->tile_column) + 8 * block;
#if EMULATED
  for (int i = 0; i < 16; ++i) {
    const uint2 words = column_words(first + lane % 4 * 2 + i % 2, i / 2, careful);
    halves[0].words[i] = words.x;
    halves[1].words[i] = words.y;
  }
#elif ELEMENT_BYTES == 4
  const uint4 words = (uint4)(column_words(first + lane / 4, lane % 4, careful),
                              column_words(first + lane / 4, lane % 4 + 4, careful));
  halves[0] = words.even;
  halves[1] = words.odd;
#else
  fetch_transposed(halves, first + lane * PITCH);
#endif
}
