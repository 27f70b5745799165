// Each work-item takes one chunk. The host adds up the counts, since it needs the output's shape.

KERNEL non_zero_count(int chunks, int chunk, int size, int type, global const void* x,
                      global int* counts) {
  const int c = get_global_id(0);
  if (c >= chunks) return;
  int count = 0;
  for (int i = c * chunk; i < min(size, (c + 1) * chunk); ++i) count += is_non_zero(type, x, i);
  counts[c] = count;
}

// `table` holds the input's shape, then where each chunk's columns start.
KERNEL non_zero_write(int chunks, int chunk, int size, int type, int rank, int total,
                      global const void* x, global const int* table, global long* y) {
  const int c = get_global_id(0);
  if (c >= chunks) return;
  int column = table[rank + c];
  for (int i = c * chunk; i < min(size, (c + 1) * chunk); ++i) {
    if (!is_non_zero(type, x, i)) continue;
    int rest = i;
    for (int axis = rank - 1; axis >= 0; --axis) {
      y[axis * total + column] = rest % table[axis];
      rest /= table[axis];
    }
    ++column;
  }
}
