// Runs one task on many work-groups, or several in turn on one. The code holds the tasks, then
// their steps, then the axes of the steps' walks. With STEPS defined it is compiled for one
// formula.

// clang-format off
#define EACH_OPERAND(X)                                                               \
  X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15) \
  X(16) X(17) X(18) X(19) X(20) X(21) X(22) X(23) X(24) X(25) X(26) X(27) X(28) X(29) X(30) X(31)
// clang-format on
#define PARAMETER(i) , global void* p##i
#define LIST(i) operands[i] = p##i;

#define EXECUTE(i, operation, domain, type, p, a, b, c, axis_count)                            \
  registers[i] = execute(operation, domain, type, p, registers[a], registers[b], registers[c], \
                         axis_count, steps[i], axes, element);
#define STEP(i, operation, domain, type, operand, a, b, c, axis_count) \
  EXECUTE(i, operation, domain, type, p##operand, a, b, c, axis_count)

#ifndef STEPS
typedef global void* Operand;

void interpret(local const FormulaStep* steps, int count, global const FormulaAxis* axes,
               local const Operand* operands, int element) {
  ulong registers[MAX_INSTRUCTIONS];
  registers[0] = 0;
  ROLLED(i, count) {
    local const FormulaStep* s = steps + i;
    EXECUTE(i, s->operation, s->domain, s->type, operands[s->operand], s->a, s->b, s->c,
            s->axis_count)
  }
}

void run_task(local const Task* task, local const FormulaStep* steps,
              global const FormulaAxis* axes, local const Operand* operands, uint first,
              uint items) {
#pragma unroll 1
  for (uint i = first; i < task->count; i += items) {
    if (task->step_count > 0) {
      interpret(steps + task->first_step, task->step_count, axes, operands, i);
    } else {
      accumulate(*task, i, operands[task->x], task->totals < 0 ? 0 : operands[task->totals],
                 operands[task->y]);
    }
  }
}
#endif

KERNEL tasks(int task_count, int step_count,
             global const Task* restrict code EACH_OPERAND(PARAMETER)) {
  global const FormulaStep* steps = (global const FormulaStep*)(code + task_count);
  global const FormulaAxis* axes = (global const FormulaAxis*)(steps + step_count);
#ifdef STEPS
  const int element = get_global_id(0);
  if (element >= code->count) return;
  ulong registers[MAX_INSTRUCTIONS];
  registers[0] = 0;
  STEPS
#else
  // Fetched together, since each step would otherwise wait for memory in its turn.
  local Task own_tasks[MAX_TASKS];
  local FormulaStep own_steps[MAX_TASK_STEPS];
  local Operand operands[MAX_TASK_OPERANDS];
  const int id = get_local_id(0);
  if (id < task_count) own_tasks[id] = code[id];
  for (int i = id; i < step_count; i += GROUP_SIZE) own_steps[i] = steps[i];
  if (id == 0) {
    EACH_OPERAND(LIST)
  }
  ROLLED(i, task_count) {
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    run_task(own_tasks + i, own_steps, axes, operands, get_global_id(0), get_global_size(0));
  }
#endif
}
