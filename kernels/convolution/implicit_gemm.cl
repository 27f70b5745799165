// A convolution as one matrix product for each group, with no unfolded copy of the input. A row
// is an output channel, a column is an output position of a batch item, and k runs over input
// channels and taps. The file after this one defines load_right.

typedef struct {
  int3 origin;      // Of the window, in the terms of the file that follows.
  int item;         // Of the batch.
  int position;     // In the output's plane.
  int first_input;  // Where the group's first channel starts.
} Column;

Column locate_column(const Operands* o, int column) {
  const Window* window = &o->p.window;
  const int4 at = split_output(window, column);
  const Column located = {
#ifdef TRANSPOSED
      at.xyz + PER_AXIS(window, pad_begin),
#else
      window_origin(window, at.xyz),
#endif
      at.w, column - at.w * window->output_plane,
      (at.w * o->p.groups + o->group) * o->p.group_inputs * window->input_plane};
  return located;
}

int output_channel(const Operands* o, int row) { return o->group * o->p.group_outputs + row; }

Sum load_left(const Operands* o, int row, int k) {
  const int channel = output_channel(o, row);
  const int taps = o->p.window.taps;
#ifdef TRANSPOSED
  const int tap = split_off(&k, o->p.kernel_size);
  const int input = o->group * o->p.group_inputs + k;
  return load_weight(o, channel, (input * o->p.group_outputs + row) * taps + tap);
#else
  return load_weight(o, channel, channel * o->p.group_inputs * taps + k);
#endif
}

int output_index(const Operands* o, int row, Column column) {
  const int plane = column.item * o->p.groups * o->p.group_outputs + output_channel(o, row);
  return plane * o->p.window.output_plane + column.position;
}

void store_sum(const Operands* o, int row, Column column, Sum sum) {
  store_output(o, output_channel(o, row), output_index(o, row, column), sum);
}

// Zero outside the input.
Sum load_padded(const Operands* o, Column column, int channel, int3 at) {
  const Window* window = &o->p.window;
  const int plane = column.first_input + channel * window->input_plane;
  return load_input(o, (uint)plane + input_position(window, at), in_input(window, at));
}
