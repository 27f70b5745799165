// Every work-item gets the maximum or the sum of the whole group's values.
float reduce_group(local float* scratch, float value, bool maximum) {
  const int id = get_local_id(0);
  scratch[id] = value;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int width = GROUP_SIZE / 2; width > 0; width /= 2) {
    if (id < width) {
      const float other = scratch[id + width];
      scratch[id] = maximum ? fmax(scratch[id], other) : scratch[id] + other;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  const float result = scratch[0];
  barrier(CLK_LOCAL_MEM_FENCE);
  return result;
}

// One work-group for each line, whose elements lie `step` apart.
KERNEL softmax(int length, int step, global const Stored* x, global Stored* y) {
  local float scratch[GROUP_SIZE];
  const int line = get_group_id(0);
  const int first = line / step * length * step + line % step;

  float peak = -INFINITY;
  for (int i = get_local_id(0); i < length; i += GROUP_SIZE) {
    peak = fmax(peak, load(x, first + i * step));
  }
  peak = reduce_group(scratch, peak, true);

  float sum = 0;
  for (int i = get_local_id(0); i < length; i += GROUP_SIZE) {
    sum += exp(load(x, first + i * step) - peak);
  }
  sum = reduce_group(scratch, sum, false);

  for (int i = get_local_id(0); i < length; i += GROUP_SIZE) {
    store(y, first + i * step, exp(load(x, first + i * step) - peak) / sum);
  }
}
