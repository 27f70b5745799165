// A matrix product in which a work-group computes one tile of TILE_ROWS by TILE_COLUMNS from
// slices in local memory, and each work-item holds BLOCK by BLOCK sums in registers.
//
// The files before this one say what the matrices are. They define Sum, Operands and Column, and:
//   Sum load_left(operands, row, k)         Column locate_column(operands, column)
//   Sum load_right(operands, Column, k)     void store_sum(operands, row, Column, Sum)
// They also define OPERAND_PARAMETERS, and OPERANDS(item), which gathers them for one product.

#define SLICE 16
#define VECTORS (BLOCK / 4)
#define ITEM_COLUMNS (TILE_COLUMNS / BLOCK)
#define ITEM_ROWS (TILE_ROWS / BLOCK)

// Spreads the writes of one row of the left operand over the banks of local memory.
#define LEFT_PITCH (TILE_ROWS + 4)

KERNEL tiled_product(ProductSize size, OPERAND_PARAMETERS) {
  local Sum4 left[SLICE * LEFT_PITCH / 4];
  local Sum4 right[SLICE * TILE_COLUMNS / 4];

  const int row_tiles = (size.rows + TILE_ROWS - 1) / TILE_ROWS;
  const int column_tiles = (size.columns + TILE_COLUMNS - 1) / TILE_COLUMNS;
  // Neighbouring groups share their columns, the operand that is dearer to gather.
  const int tile = get_group_id(0);
  const int first_row = tile % row_tiles * TILE_ROWS;
  const int first_column = tile / row_tiles % column_tiles * TILE_COLUMNS;
  const Operands operands = OPERANDS(tile / row_tiles / column_tiles);

  const int id = get_local_id(0);
  const int item_column = id % ITEM_COLUMNS;
  const int item_row = id / ITEM_COLUMNS;
  const bool gathers = first_column + id % TILE_COLUMNS < size.columns;
  const Column gathered = locate_column(&operands, gathers ? first_column + id % TILE_COLUMNS : 0);

  Sum4 sums[BLOCK][VECTORS];
#pragma unroll
  for (int i = 0; i < BLOCK * VECTORS; ++i) sums[i / VECTORS][i % VECTORS] = 0;

  for (int first = 0; first < size.inner; first += SLICE) {
#pragma unroll
    for (int i = 0; i < TILE_ROWS * SLICE / GROUP_SIZE; ++i) {
      const int k = id % SLICE;
      const int row = id / SLICE + i * (GROUP_SIZE / SLICE);
      const bool inside = first + k < size.inner && first_row + row < size.rows;
      ((local Sum*)left)[k * LEFT_PITCH + row] =
          inside ? load_left(&operands, first_row + row, first + k) : 0;
    }
    for (int i = 0; i < TILE_COLUMNS * SLICE / GROUP_SIZE; ++i) {
      const int k = id / TILE_COLUMNS + i * (GROUP_SIZE / TILE_COLUMNS);
      const bool inside = gathers && first + k < size.inner;
      ((local Sum*)right)[k * TILE_COLUMNS + id % TILE_COLUMNS] =
          inside ? load_right(&operands, gathered, first + k) : 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

#pragma unroll
    for (int k = 0; k < SLICE; ++k) {
#pragma unroll
      for (int r = 0; r < VECTORS; ++r) {
        const Sum4 a = left[k * LEFT_PITCH / 4 + r * ITEM_ROWS + item_row];
#pragma unroll
        for (int c = 0; c < VECTORS; ++c) {
          const Sum4 b = right[k * TILE_COLUMNS / 4 + c * ITEM_COLUMNS + item_column];
          sums[4 * r][c] += a.x * b;
          sums[4 * r + 1][c] += a.y * b;
          sums[4 * r + 2][c] += a.z * b;
          sums[4 * r + 3][c] += a.w * b;
        }
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }

#pragma unroll
  for (int c = 0; c < BLOCK; ++c) {
    const int column = first_column + 4 * (c / 4 * ITEM_COLUMNS + item_column) + c % 4;
    if (column >= size.columns) continue;
    const Column located = locate_column(&operands, column);
#pragma unroll
    for (int r = 0; r < BLOCK; ++r) {
      const int row = first_row + 4 * (r / 4 * ITEM_ROWS + item_row) + r % 4;
      const Sum4 four = sums[r][c / 4];
      const Sum sum = c % 4 == 0 ? four.x : c % 4 == 1 ? four.y : c % 4 == 2 ? four.z : four.w;
      if (row < size.rows) store_sum(&operands, row, located, sum);
    }
  }
}
