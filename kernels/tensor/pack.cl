// Lays the left operand out as the lanes of tensor_product read it:
// [product][step][16 rows][half][lane], with zeros beyond the last row and term.

float left_term(const Operands* o, const TensorPlan* plan, int row, int run, int element, int tap) {
  const int k = term_of(plan, run, element, tap);
  return row < plan->size.rows && k >= 0 ? load_left(o, row, k) : 0;
}

KERNEL tensor_pack(int count, TensorPlan plan, global uint* packed, OPERAND_PARAMETERS) {
  const ProductSize size = plan.size;
  const int id = get_global_id(0);
  if (id >= count) return;
  const int lane = id / 4 % 32;
  const int quarter = id / 128 % 2 * 2 + id / 2 % 2;
  int rest = id / 256;
  const int row = split_off(&rest, plan.row_blocks) * 16 + id % 2 * 8 + lane / 4;
  const int tap = rest % plan.shared_taps;
  const int step = rest / plan.shared_taps % (plan.stages * plan.depth);
  const Operands operands = OPERANDS(rest / plan.stage_steps / plan.stages);
#if ELEMENT_BYTES == 4
  const uint2 parts = split(left_term(&operands, &plan, row, step, quarter % 2 * 4 + lane % 4, tap),
                            plan.careful, true);
  packed[id] = quarter < 2 ? parts.x : parts.y;
#else
  const int run = step * RUNS + quarter;
  packed[id] = pair_of(left_term(&operands, &plan, row, run, lane % 4 * 2, tap),
                       left_term(&operands, &plan, row, run, lane % 4 * 2 + 1, tap));
#endif
}
