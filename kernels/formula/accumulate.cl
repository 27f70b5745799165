// A work-item takes one chunk of one line of x, seen as [outer, length, inner]. It writes the
// chunk's total, or if `running` each partial result, which follows on from the running `totals`.

// clang-format off
#define DEFINE_ACCUMULATE(Number, CASES)                                                       \
  INLINE Number combine_##Number(int operation, Number a, Number b) {                          \
    switch (operation) {                                                                       \
      ACCUMULATING_OPERATIONS(CASES)                                                           \
      default: return 0;                                                                       \
    }                                                                                          \
  }                                                                                            \
                                                                                               \
  INLINE void accumulate_##Number(Task task, int id, global const Number* x,                   \
                                  global const Number* totals, global Number* y) {             \
    const int inner = task.inner.value;                                                        \
    int outer = id;                                                                            \
    const int column = split_off(&outer, task.inner);                                          \
    const int first = split_off(&outer, task.chunks) * task.chunk;                             \
    int at = (outer * task.length + first) * inner + column;                                   \
    Number total = x[at];                                                                      \
    if (totals && first > 0) total = combine_##Number(task.operation, totals[id - inner], total); \
    for (int left = min(task.chunk, task.length - first); left > 1; --left) {                  \
      if (task.running) y[at] = total;                                                         \
      at += inner;                                                                             \
      total = combine_##Number(task.operation, total, x[at]);                                  \
    }                                                                                          \
    y[task.running ? at : id] = total;                                                         \
  }
// clang-format on

DEFINE_ACCUMULATE(float, REAL_CASE)
DEFINE_ACCUMULATE(long, INTEGER_CASE)
DEFINE_ACCUMULATE(ulong, INTEGER_CASE)
#ifdef DOUBLES
DEFINE_ACCUMULATE(double, REAL_CASE)
#endif

INLINE void accumulate(Task task, int id, global void* x, global void* totals, global void* y) {
  if (task.domain == F32) accumulate_float(task, id, x, totals, y);
  if (task.domain == I64) accumulate_long(task, id, x, totals, y);
  if (task.domain == U64) accumulate_ulong(task, id, x, totals, y);
#ifdef DOUBLES
  if (task.domain == F64) accumulate_double(task, id, x, totals, y);
#endif
}
