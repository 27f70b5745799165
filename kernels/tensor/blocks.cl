// The feed for an input that tensor_block has laid out: a stage takes the four quarters of one
// block of channels, for one row of taps.

#define OWN_SLOTS ((SLOTS + GROUP_SIZE - 1) / GROUP_SIZE)
#define STAGE_STEPS(plan) (plan)->shared_taps
#define STEP_SHIFT(plan) (plan)->tap_slots

typedef struct {
  int4 own[OWN_SLOTS];
  int slots;
} Sources;

INLINE Sources locate_sources(Work* work, const TensorPlan* plan) {
  const int2 slots = locate_columns(work, plan);
  Sources sources;
  EACH(i, OWN_SLOTS) sources.own[i] = locate_slot(plan, slots.x + get_local_id(0) + i * GROUP_SIZE);
  sources.slots = slots.y;
  return sources;
}

INLINE void request(local uint4* buffer, const Work* work, const TensorPlan* plan,
                    const Sources* sources, int stage) {
  const Window* window = &plan->window;
  const int4 tap = split_tap(window, stage);
  const int3 step = tap.xyz * PER_AXIS(window, dilation);
  const uint offset = (uint)tap.w * 4 * plan->channel_step + input_position(window, step);
  EACH(i, OWN_SLOTS) {
    const int slot = get_local_id(0) + i * GROUP_SIZE;
    if (slot >= sources->slots) continue;
    const int4 at = as_int4(as_uint4(sources->own[i]) + (uint4)(as_uint3(step), offset));
    const bool inside = in_input(window, at.xyz);
    global const uint4* first = work->blocks + (inside ? at.w : 0);
    EACH(quarter, 4) {
      copy_16(buffer + quarter * SLOTS + slot, first + quarter * (long)plan->channel_step, inside);
    }
  }
}
