// Gaussian elimination with partial pivoting. A work-group takes one matrix, and works on its copy
// in `rest`. Each work-item finds the pivot for itself.
KERNEL determinant(int n, global const Stored* x, global Number* rest, global Stored* y) {
  const int id = get_local_id(0);
  const int first = get_group_id(0) * n * n;
  global Number* a = rest + first;
  for (int i = id; i < n * n; i += GROUP_SIZE) a[i] = load(x, first + i);

  Number result = 1;
  for (int k = 0; k < n; ++k) {
    barrier(CLK_GLOBAL_MEM_FENCE);
    int best = k;
    Number pivot = a[k * n + k];
    for (int row = k + 1; row < n; ++row) {
      const Number other = a[row * n + k];
      if (fabs(other) > fabs(pivot) || isnan(other)) {
        best = row;
        pivot = other;
      }
    }
    result *= best == k ? pivot : -pivot;

    // The column k is only read, so its two entries are exchanged by the choice of the row.
    for (int column = k + 1 + id; column < n; column += GROUP_SIZE) {
      const Number top = a[best * n + column];
      a[best * n + column] = a[k * n + column];
      a[k * n + column] = top;
    }
    barrier(CLK_GLOBAL_MEM_FENCE);
    const int side = n - k - 1;
    for (int i = id; i < side * side; i += GROUP_SIZE) {
      const int row = k + 1 + i / side;
      const int column = k + 1 + i % side;
      const Number lead = a[(row == best ? k : row) * n + k];
      a[row * n + column] -= (pivot == 0 ? 0 : lead / pivot) * a[k * n + column];
    }
  }
  if (id == 0) store(y, get_group_id(0), result);
}
