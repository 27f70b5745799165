// One input channel for each group leaves a matrix product nothing to reuse. Here a work-item
// computes four neighbouring outputs of a row, and loads each weight once for them.
KERNEL depthwise(int count, Divisor blocks_per_row, OPERAND_PARAMETERS) {
  int rest = get_global_id(0);
  if (rest >= count) return;
  const Window* window = &p.window;
  const int first_x = 4 * split_off(&rest, blocks_per_row);
  const int first_output = rest * window->x.output.value + first_x;
  const int4 output = split_output(window, first_output);
  const int channel = output.w % (p.groups * p.group_outputs);
  const int first_input = output.w / p.group_outputs * window->input_plane;
  const int3 origin = window_origin(window, output.xyz);
  const Operands operands = OPERANDS(0);

  Sum sums[4] = {0, 0, 0, 0};
  for (int tap = 0; tap < window->taps; ++tap) {
    const Sum weight = load_weight(&operands, channel, channel * window->taps + tap);
    int3 at = origin + split_tap(window, tap).xyz * PER_AXIS(window, dilation);
#pragma unroll
    for (int i = 0; i < 4; ++i, at.x += window->x.stride.value) {
      if (in_input(window, at)) {
        sums[i] += weight * load_input(&operands, first_input + input_position(window, at));
      }
    }
  }
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    if (first_x + i < window->x.output.value) {
      store_output(&operands, channel, first_output + i, sums[i]);
    }
  }
}
