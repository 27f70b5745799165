// The loop of a feed that only copies: its stages are on their way into a ring of buffers while
// the warps do nothing but multiply. Such a feed defines BUFFER, STAGE_STEPS, STEP_SHIFT,
// Sources, locate_sources and request.

#define FEED_SPACE (BUFFERS * BUFFER)

INLINE void multiply_stage(Work* work, const TensorPlan* plan, int buffer, bool careful) {
  ROLLED(step, STAGE_STEPS(plan))
  multiply_step(work, plan, buffer + step * STEP_SHIFT(plan), careful, true);
}

INLINE void add_terms(Work* work, const TensorPlan* plan) {
  const Sources sources = locate_sources(work, plan);
  int filled = 0;
  // The first turns only fill the ring.
#pragma unroll 1
  for (int stage = 1 - BUFFERS; stage < work->stages; ++stage) {
    AWAIT_COPIES(BUFFERS - 2);
    barrier(CLK_LOCAL_MEM_FENCE);
    const int wanted = stage + BUFFERS - 1;
    if (wanted < work->stages) {
      request(work->space + filled, work, plan, &sources, work->first_stage + wanted);
    }
    commit_copies();
    filled = filled == (BUFFERS - 1) * BUFFER ? 0 : filled + BUFFER;
    if (stage < 0) continue;
    if (EMULATED) {
      multiply_stage(work, plan, filled, plan->careful);
    } else if (plan->careful) {
      multiply_stage(work, plan, filled, true);
    } else {
      multiply_stage(work, plan, filled, false);
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
}
