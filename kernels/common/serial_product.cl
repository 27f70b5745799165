// The product of common/tiled_product.cl for a processor, where a work-group is one thread and
// local memory is just more cache. A work-item computes a whole tile, in vectors along the columns.

#define SLICE 128
#define BLOCK_ROWS 8
#define BLOCK_VECTORS 2
#define VECTORS (TILE_COLUMNS / 16)

// Adds a slice of terms to a block of sums, which stays in registers meanwhile.
void add_block(Sum16* sums, const Sum* left, const Sum16* right, int terms) {
  Sum16 block[BLOCK_ROWS][BLOCK_VECTORS];
  EACH(r, BLOCK_ROWS) EACH(c, BLOCK_VECTORS) block[r][c] = sums[r * VECTORS + c];
  for (int k = 0; k < terms; ++k) {
    EACH(r, BLOCK_ROWS) EACH(c, BLOCK_VECTORS) {
      block[r][c] += left[r * SLICE + k] * right[k * VECTORS + c];
    }
  }
  EACH(r, BLOCK_ROWS) EACH(c, BLOCK_VECTORS) sums[r * VECTORS + c] = block[r][c];
}

KERNEL serial_product(ProductSize size, OPERAND_PARAMETERS) {
  const int3 tile = locate_tile(size, get_group_id(0));
  const Operands operands = OPERANDS(tile.z);
  const int rows = min(size.rows - tile.y, TILE_ROWS);
  const int columns = min(size.columns - tile.x, TILE_COLUMNS);
  const int whole_rows = (rows + BLOCK_ROWS - 1) / BLOCK_ROWS * BLOCK_ROWS;

  Column located[TILE_COLUMNS];
  ROLLED(c, columns) located[c] = locate_column(&operands, tile.x + c);
  Sum16 sums[TILE_ROWS * VECTORS];
  ROLLED(i, whole_rows * VECTORS) sums[i] = 0;

  Sum left[BLOCK_ROWS * SLICE];
  Sum16 right[SLICE * VECTORS];
  for (int first = 0; first < size.inner; first += SLICE) {
    const int terms = min(size.inner - first, SLICE);
    ROLLED(k, terms) {
      EACH(c, VECTORS) right[k * VECTORS + c] = 0;
      Sum* line = (Sum*)(right + k * VECTORS);
      for (int c = 0; c < columns; ++c) line[c] = load_right(&operands, located[c], first + k);
    }
    for (int row = 0; row < rows; row += BLOCK_ROWS) {
      ROLLED(r, BLOCK_ROWS) {
        const int own = tile.y + min(row + r, rows - 1);
        for (int k = 0; k < terms; ++k) left[r * SLICE + k] = load_left(&operands, own, first + k);
      }
      for (int c = 0; 16 * c < columns; c += BLOCK_VECTORS) {
        add_block(sums + row * VECTORS + c, left, right + c, terms);
      }
    }
  }
  ROLLED(r, rows) {
    const Sum* line = (const Sum*)(sums + r * VECTORS);
    for (int c = 0; c < columns; ++c) store_sum(&operands, tile.y + r, located[c], line[c]);
  }
}
