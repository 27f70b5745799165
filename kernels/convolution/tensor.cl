// What tensor/product.cl needs of a convolution besides.

global const Stored* right_operand(const Operands* o) {
  return o->x + o->group * o->p.group_inputs * o->p.window.input_plane;
}

// Of a column and the three after it, which lie in the same plane.
float4 four_outputs(const Operands* o, int row, Column column, float4 sums) {
  const int channel = output_channel(o, row);
  const int i = output_index(o, row, column);
  return (float4)(output_value(o, channel, i, sums.x), output_value(o, channel, i + 1, sums.y),
                  output_value(o, channel, i + 2, sums.z), output_value(o, channel, i + 3, sums.w));
}
