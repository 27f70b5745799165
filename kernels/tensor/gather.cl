// Brings the right operand to local memory. A slot is one place in the input, and a run is eight
// of the terms that meet there: eight channels or, where those are few, eight rows. The taps of a
// window's row read neighbouring slots, so each element is fetched and split once for them all.

typedef struct {
  int4 step;  // From a window's origin on each axis, and last in elements, with the channel's.
  int channel;
  uint present;  // A bit for each element up to the last channel or row.
  int ahead;     // From its first element to the run that a later stage will want, or 0.
} Run;

// The tap of a run, and last its block of channels.
int4 split_run(const TensorPlan* plan, int index) {
  const int4 tap = split_tap(&plan->window, index >> plan->block_shift);
  return (int4)(tap.xyz, (tap.w << plan->block_shift) + (index & ((1 << plan->block_shift) - 1)));
}

Run locate_run(const TensorPlan* plan, int index) {
  const Window* window = &plan->window;
  const int4 tap = split_run(plan, index);
  const int3 at = tap.xyz * PER_AXIS(window, dilation);
  const int channel = plan->downwards ? tap.w : 8 * tap.w;
  const int length = plan->downwards ? plan->height - at.y : plan->channels - channel;
  const Run run = {
      (int4)(at, (uint)channel * plan->channel_step + input_position(window, at)), channel,
      channel < plan->channels ? (1 << min(length, 8)) - 1 : 0,
      channel + plan->lookahead + 8 <= plan->channels ? plan->lookahead * plan->channel_step : 0};
  return run;
}

// Which k of the product an element of a run is for one of the taps that share it, or else -1.
int term_of(const TensorPlan* plan, int index, int element, int shared_tap) {
  const Window* window = &plan->window;
  const Run run = locate_run(plan, index);
  const int4 tap = split_run(plan, index);
  const int channel = run.channel + (plan->downwards ? 0 : element);
  const int y = plan->downwards ? 8 * tap.y + element : tap.y;
  const int row = (channel * window->z.taps.value + tap.z) * plan->height + y;
  return run.present >> element & 1
             ? (row * window->x.taps.value + tap.x) * plan->shared_taps + shared_tap
             : -1;
}

int slot_of_column(const TensorPlan* plan, int column) {
  const int x = split_off(&column, plan->line);
  return column * plan->window.x.output.value + x * plan->column_slots;
}

// The origin of a slot's window, and last its offset in the input.
int4 locate_slot(const TensorPlan* plan, int slot) {
  const int4 at = split_output(&plan->window, slot);
  const int3 origin = window_origin(&plan->window, at.xyz);
  return (int4)(origin, (uint)at.w * plan->item_step + input_position(&plan->window, origin));
}

// Most runs are wholly inside or outside the input, and then need no test for each element.
#define FETCH_EIGHT(fetch)                                               \
  if (present == 0xff) {                                                 \
    EACH(i, 8) words[i] = fetch(first + i * step);                       \
  } else if (present != 0) {                                             \
    EACH(i, 8) if (present >> i & 1) words[i] = fetch(first + i * step); \
  }

// With `paired`, each word also holds the element of the next slot.
INLINE void fetch_run(uint* words, const TensorPlan* plan, global const Bits* input, int4 source,
                      Run run, int lane, bool paired) {
  const bool downwards = plan->downwards;
  const int4 at = as_int4(as_uint4(source) + as_uint4(run.step));
  uint present =
      in_input(&plan->window, (int3)(at.x, downwards ? 0 : at.y, at.z)) ? run.present : 0;
  if (downwards) {
    present &= (1 << clamp(plan->window.y.input - at.y, 0, 8)) - (1 << clamp(-at.y, 0, 8));
  }
  global const Bits* first = input + at.w;
  const long step = plan->run_step;
  EACH(i, 8) words[i] = 0;
  if (ELEMENT_BYTES == 4 || paired) {
    FETCH_EIGHT(fetch_32)
  } else {
    FETCH_EIGHT(fetch_16)
  }
  // Eight neighbouring lanes want the same 32 bytes of eight channels.
  if (run.ahead) prefetch_to_l2(first + (run.ahead + lane % 8 * plan->channel_step));
}

// The 16 bytes of a slot that a run makes: one of four quarters, or for one of two paired slots.
#if ELEMENT_BYTES == 4
#define PIECES(paired) 4
#define PIECE_STEP(slots) (slots)
INLINE uint4 piece_of(const uint* words, int piece, bool careful) {
  uint2 parts[4];
  EACH(i, 4) parts[i] = split(as_float(words[piece % 2 * 4 + i]), careful, false);
  const uint8 both = (uint8)(parts[0], parts[1], parts[2], parts[3]);
  return piece < 2 ? both.even : both.odd;
}
#else
#define PIECES(paired) ((paired) ? 2 : 1)
#define PIECE_STEP(slots) 1
INLINE uint4 piece_of(const uint* words, int piece, bool careful) {
  const uint4 even = (uint4)(words[0], words[2], words[4], words[6]);
  const uint4 odd = (uint4)(words[1], words[3], words[5], words[7]);
  return piece == 0 ? (even & 0xffff) | odd << 16 : even >> 16 | (odd & 0xffff0000);
}
#endif

// For local and global memory alike.
#define PUT_RUN(slot, slots, words, careful, paired)                       \
  EACH(piece, PIECES(true)) {                                              \
    if (piece < PIECES(paired))                                            \
      (slot)[piece * PIECE_STEP(slots)] = piece_of(words, piece, careful); \
  }
