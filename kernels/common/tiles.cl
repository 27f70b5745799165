// A matrix product is cut into tiles of TILE_ROWS by TILE_COLUMNS.
//
// The files before this one say what the matrices are. They define Sum, Operands and Column, and:
//   Sum load_left(operands, row, k)         Column locate_column(operands, column)
//   Sum load_right(operands, Column, k)     void store_sum(operands, row, Column, Sum)
// They also define OPERAND_PARAMETERS, and OPERANDS(item), which gathers them for one product.

typedef PASTE(SUM, 4) Sum4;
typedef PASTE(SUM, 16) Sum16;

// Its first column, its first row, and its product. Neighbouring tiles share their columns, the
// operand that is dearer to gather.
int3 locate_tile(ProductSize size, int tile) {
  const int row_tiles = (size.rows + TILE_ROWS - 1) / TILE_ROWS;
  const int column_tiles = (size.columns + TILE_COLUMNS - 1) / TILE_COLUMNS;
  return (int3)(tile / row_tiles % column_tiles * TILE_COLUMNS, tile % row_tiles * TILE_ROWS,
                tile / row_tiles / column_tiles);
}
