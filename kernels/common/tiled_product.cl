// The product of common/tiles.cl for any GPU. A work-group computes one tile from slices in local
// memory, and each work-item holds BLOCK by BLOCK sums in registers.
//
// Where tiles are few, `parts` groups share the terms of each and write to `partial`. A second
// launch, with `joins`, adds those.

#define SLICE 16
#define VECTORS (BLOCK / 4)
#define ITEM_COLUMNS (TILE_COLUMNS / BLOCK)
#define ITEM_ROWS (TILE_ROWS / BLOCK)
#define LEFT_LOADS (TILE_ROWS * SLICE / GROUP_SIZE)
#define RIGHT_LOADS (TILE_COLUMNS * SLICE / GROUP_SIZE)

#ifndef GATHER
#define GATHER EACH
#endif

// Spreads the writes of one row of the left operand over the banks of local memory.
#define LEFT_PITCH (TILE_ROWS + 4)

KERNEL tiled_product(ProductSize size, int parts, int joins, global Sum4* partial,
                     OPERAND_PARAMETERS) {
  local Sum4 left[SLICE * LEFT_PITCH / 4];
  local Sum4 right[SLICE * TILE_COLUMNS / 4];

  const int first_part = get_group_id(0) * (joins ? parts : 1);
  const int3 tile = locate_tile(size, first_part / parts);
  const Operands operands = OPERANDS(tile.z);
  const int share = (size.inner + parts * SLICE - 1) / (parts * SLICE) * SLICE;
  const int begin = first_part % parts * share;
  const int end = joins ? 0 : min(begin + share, size.inner);

  const int id = get_local_id(0);
  const int item_column = id % ITEM_COLUMNS;
  const int item_row = id / ITEM_COLUMNS;
  // Rows and columns past the edge repeat the last, and are not stored.
  const Column gathered =
      locate_column(&operands, min(tile.x + id % TILE_COLUMNS, size.columns - 1));

  Sum4 sums[BLOCK * VECTORS];
  EACH(i, BLOCK * VECTORS) sums[i] = 0;

  // The next slice is on its way while this one is multiplied.
#define LEFT_ROW(i) (id / SLICE + (i) * (GROUP_SIZE / SLICE))
#define RIGHT_TERM(i) (id / TILE_COLUMNS + (i) * (GROUP_SIZE / TILE_COLUMNS))
  for (int next = begin; next < end + SLICE; next += SLICE) {
    Sum lefts[LEFT_LOADS];
    Sum rights[RIGHT_LOADS];
    EACH(i, LEFT_LOADS) {
      const int k = next + id % SLICE;
      lefts[i] = k < end ? load_left(&operands, min(tile.y + LEFT_ROW(i), size.rows - 1), k) : 0;
    }
    GATHER(i, RIGHT_LOADS) {
      const int k = next + RIGHT_TERM(i);
      rights[i] = k < end ? load_right(&operands, gathered, k) : 0;
    }
    if (next > begin) {
      EACH(k, SLICE) EACH(r, VECTORS) {
        const Sum4 a = left[k * LEFT_PITCH / 4 + r * ITEM_ROWS + item_row];
        EACH(c, VECTORS) {
          const Sum4 b = right[k * TILE_COLUMNS / 4 + c * ITEM_COLUMNS + item_column];
          sums[4 * r * VECTORS + c] += a.x * b;
          sums[(4 * r + 1) * VECTORS + c] += a.y * b;
          sums[(4 * r + 2) * VECTORS + c] += a.z * b;
          sums[(4 * r + 3) * VECTORS + c] += a.w * b;
        }
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH(i, LEFT_LOADS)((local Sum*)left)[id % SLICE * LEFT_PITCH + LEFT_ROW(i)] = lefts[i];
    EACH(i, RIGHT_LOADS) {
      ((local Sum*)right)[RIGHT_TERM(i) * TILE_COLUMNS + id % TILE_COLUMNS] = rights[i];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }

#define PARTIAL(part, i) partial[((first_part + (part)) * BLOCK * VECTORS + (i)) * GROUP_SIZE + id]
  if (parts > 1 && !joins) {
    EACH(i, BLOCK * VECTORS) PARTIAL(0, i) = sums[i];
    return;
  }
  ROLLED(part, joins ? parts : 0) EACH(i, BLOCK * VECTORS) sums[i] += PARTIAL(part, i);

  // One column at a time moves to the front, which keeps the code short and the sums in registers.
  ROLLED(c, BLOCK) {
    const int column = tile.x + 4 * (c / 4 * ITEM_COLUMNS + item_column) + c % 4;
    if (column >= size.columns) break;
    const Column located = locate_column(&operands, column);
    EACH(r, BLOCK) {
      const int row = tile.y + 4 * (r / 4 * ITEM_ROWS + item_row) + r % 4;
      Sum4* own = sums + r * VECTORS;
      if (row < size.rows) store_sum(&operands, row, located, own[0].x);
      EACH(i, VECTORS) own[i] = (Sum4)(own[i].yzw, own[(i + 1) % VECTORS].x);
    }
  }
}
