// What tensor/product.cl needs of a matrix product besides.

global const Stored* right_operand(const Operands* o) { return o->b; }

float4 four_outputs(const Operands* o, int row, Column column, float4 sums) {
  return (float4)(output_value(o, row, column, sums.x), output_value(o, row, column + 1, sums.y),
                  output_value(o, row, column + 2, sums.z),
                  output_value(o, row, column + 3, sums.w));
}
