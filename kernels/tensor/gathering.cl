// The feed for any window: between their multiplications, the work-items gather the next stage
// into the second of two buffers.

// Runs that a work-item has on their way at once.
#define FETCHES (ELEMENT_BYTES == 2 ? 2 : 1)
#define LOCATED_RUNS 32

// After the buffers come the slots' sources, and a table of runs.
#define FEED_SPACE (2 * BUFFER + SLOTS + 2 * LOCATED_RUNS * sizeof(Run) / sizeof(uint4))
#define SOURCES(work) ((local int4*)(work)->space + 2 * BUFFER)
#define TABLE(work) ((local Run*)(SOURCES(work) + SLOTS))

// Several at once, into the half of the table that is not in use. They count from the part's first.
INLINE void locate_runs(const Work* work, const TensorPlan* plan, int first) {
  const int id = get_local_id(0);
  if (id >= LOCATED_RUNS) return;
  TABLE(work)
  [first % (2 * LOCATED_RUNS) + id] =
      locate_run(plan, work->first_stage * RUNS * plan->depth + first + id);
}

// Each turn multiplies for one step, while its share of the next stage is on its way. The flag is
// a constant in each copy of this loop: a branch costs as much as several multiplications.
INLINE void gather_terms(Work* work, const TensorPlan* plan, int slots, bool careful) {
  const int id = kept(get_local_id(0));
  const int lane = id & 31;
  const int stage_runs = RUNS > 1 ? RUNS : plan->depth;
  const int run_items = GROUP_SIZE / stage_runs;
  const int own_run = (uint)id / run_items;
  const int own_slot = id - own_run * run_items;
  local const int4* sources = SOURCES(work) + kept(0);
  local const Run* runs = TABLE(work) + kept(own_run);
  local uint4* targets = work->space + kept(own_run * (RUNS > 1 ? SLOTS : SLOTS / 2));

  const int stages = work->stages;
  ROLLED(next, stages + 1) {
    const uint first_run = next * stage_runs;
    if ((first_run + stage_runs) % LOCATED_RUNS == 0)
      locate_runs(work, plan, first_run + stage_runs);
    const Run run = runs[first_run % (2 * LOCATED_RUNS)];
    local uint4* target = targets + (next & 1) * BUFFER;
    const int wanted = next < stages ? slots : 0;
    int steps = next > 0 ? plan->stage_steps : 0;
    const int buffer = (~next & 1) * BUFFER;
    int shift = buffer;
    int slot = own_slot;
#pragma unroll 1
    do {
      uint words[FETCHES][8];
      EACH(i, FETCHES) {
        const int at = slot + i * run_items;
        if (at < wanted) fetch_run(words[i], plan, work->right, sources[at], run, lane, false);
      }
      if (steps > 0) multiply_step(work, plan, shift, careful, ELEMENT_BYTES == 2);
      EACH(i, FETCHES) {
        const int at = slot + i * run_items;
        if (at < wanted) PUT_RUN(target + at, SLOTS, words[i], careful, false);
      }
      const bool ends_run = RUNS == 1 && steps == plan->shared_taps + 1;
      shift = ends_run ? buffer + SLOTS / 2 : shift + plan->tap_slots;
      slot += FETCHES * run_items;
    } while (--steps > 0 || slot - own_slot < wanted);
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}

INLINE void add_terms(Work* work, const TensorPlan* plan) {
  const int2 slots = locate_columns(work, plan);
#pragma unroll 1
  for (int slot = get_local_id(0); slot < slots.y; slot += GROUP_SIZE) {
    SOURCES(work)[slot] = locate_slot(plan, slots.x + slot);
  }
  locate_runs(work, plan, 0);
  barrier(CLK_LOCAL_MEM_FENCE);

  if (EMULATED) {
    gather_terms(work, plan, slots.y, plan->careful);
  } else if (plan->careful) {
    gather_terms(work, plan, slots.y, true);
  } else {
    gather_terms(work, plan, slots.y, false);
  }
}
