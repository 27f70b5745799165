// Lays the left operand out as the lanes of tensor_product read it:
// [product][step][16 rows][half][lane], with zeros beyond the last row and term. A work-item
// writes both halves for one lane.

// A term of the lane's two rows.
float2 left_terms(const Operands* o, int rows, int row, int k) {
  return (float2)(k >= 0 && row < rows ? load_left(o, row, k) : 0,
                  k >= 0 && row + 8 < rows ? load_left(o, row + 8, k) : 0);
}

KERNEL tensor_pack(int count, TensorPlan plan, global uint4* packed, OPERAND_PARAMETERS) {
  const ProductSize size = plan.size;
  const int id = get_global_id(0);
  if (id >= count) return;
  const int lane = id % 32;
  int rest = id / 32;
  const int row = split_off(&rest, plan.row_blocks) * 16 + lane / 4;
  const int tap = rest % plan.shared_taps;
  const int step = rest / plan.shared_taps % (plan.stages * plan.depth);
  const Operands operands = OPERANDS(rest / plan.stage_steps / plan.stages);
#define TERMS(run, element) left_terms(&operands, size.rows, row, term_of(&plan, run, element, tap))
  uint2 quarters[4];
#if ELEMENT_BYTES == 4
  EACH(i, 2) {
    const float2 terms = TERMS(step, 4 * i + lane % 4);
    const uint4 words =
        (uint4)(split(terms.x, plan.careful, true), split(terms.y, plan.careful, true));
    quarters[i] = words.even;
    quarters[i + 2] = words.odd;
  }
#else
  EACH(i, RUNS) {
    const float2 low = TERMS(step * RUNS + i, lane % 4 * 2);
    const float2 high = TERMS(step * RUNS + i, lane % 4 * 2 + 1);
    quarters[i] = (uint2)(pair_of(low.x, high.x), pair_of(low.y, high.y));
  }
#endif
  EACH(i, 2) packed[2 * id - lane + 32 * i] = (uint4)(quarters[2 * i], quarters[2 * i + 1]);
}
