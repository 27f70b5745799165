// Lays the right operand out as the buffers of blocks.cl hold it: [product][quarter][slot], with
// zeros beyond the last channel. The plan's window has one tap. A work-item writes one run of one
// slot, or with `paired` of two.

KERNEL tensor_block(int count, Divisor across, Divisor runs, TensorPlan plan, global uint4* blocks,
                    OPERAND_PARAMETERS) {
  const ProductSize size = plan.size;
  int rest = get_global_id(0);
  if (rest >= count) return;
  const bool paired = ELEMENT_BYTES == 2 && plan.paired;
  const int slot = split_off(&rest, across) << paired;
  const int slots = across.value << paired;
  global uint4* target = blocks + (rest * (4 / RUNS) * slots + slot);
  const Run run = locate_run(&plan, split_off(&rest, runs));
  const Operands operands = OPERANDS(rest);
  uint words[8];
  fetch_run(words, &plan, (global const Bits*)right_operand(&operands), locate_slot(&plan, slot),
            run, 0, paired);
  PUT_RUN(target, slots, words, plan.careful, paired);
}
