// MatMul and Gemm. SUM is a real type, or an unsigned type, whose wrapping gives the right bits for
// signed integers too. SCALE is the type that alpha and beta pass through on their way to it.

typedef SUM Sum;
typedef int Column;

typedef struct {
  MatrixParameters p;
  int columns;
  global const Stored* a;
  global const Stored* b;
  global const Stored* c;
  global Stored* y;
  int first_output;
  Epilogue epilogue;
} Operands;

// Where the two factors of one product of the batch start.
int2 factors_of(int item, ProductSize size, const Broadcast* batch) {
  return locate_operands(batch, item) * size.inner * (int2)(size.rows, size.columns);
}

#define OPERAND_PARAMETERS                                                                    \
  MatrixParameters p, global const Stored *a, global const Stored *b, global const Stored *c, \
      global Stored *y, EPILOGUE_PARAMETERS
#define OPERANDS(item)                                                                    \
  {                                                                                       \
    p, size.columns, a + factors_of(item, size, &p.batch).x,                              \
        b + factors_of(item, size, &p.batch).y, c, y, (item) * size.rows *size.columns, { \
      activation, scale, shift, residual                                                  \
    }                                                                                     \
  }

Column locate_column(const Operands* o, int column) { return column; }

Sum load_left(const Operands* o, int row, int k) {
  return load(o->a, row * o->p.a_row + k * o->p.a_column);
}

Sum load_right(const Operands* o, Column column, int k) {
  return load(o->b, k * o->p.b_row + column * o->p.b_column);
}

int output_index(const Operands* o, int row, Column column) {
  return o->first_output + row * o->columns + column;
}

Sum output_value(const Operands* o, int row, Column column, Sum sum) {
  sum *= (Sum)(SCALE)o->p.alpha;
  if (o->c) sum += (Sum)(SCALE)o->p.beta * load(o->c, row * o->p.c_row + column * o->p.c_column);
  return finished(&o->epilogue, column, output_index(o, row, column), sum);
}

void store_sum(const Operands* o, int row, Column column, Sum sum) {
  store(o->y, output_index(o, row, column), output_value(o, row, column, sum));
}
