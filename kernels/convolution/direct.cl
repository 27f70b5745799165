// A few channels leave a matrix product little to reuse. Here a work-item computes a patch of ROWS
// by COLUMNS outputs in each of CHANNELS channels. With SIDE defined, the window is a square of
// that side, with steps of STRIDE and no dilation, and the outputs of a patch share their loads.
// With ALIGNED, a patch is four columns wide, and lies over an aligned vector of the input.
// Without SIDE, the patch is one column, and the window is walked tap by tap.

#ifdef SIDE
#define ROW_STEP 1
#define WIDTH SIDE
#else
#define SIDE 1
#define STRIDE 1
#define ROW_STEP window->y.stride.value
#define WIDTH window->x.taps.value
#endif
#define SPAN(outputs) (((outputs) - 1) * STRIDE + SIDE)
// How many rows the loads are ahead of their use: all, if the registers hold them.
#define LEAD (SIDE < 7 ? SPAN(ROWS) : 0)
#define OWN(c, row, column) sums[((c) * ROWS + (row)) * COLUMNS + (column)]

// The row starts at the operands' x, which is in the input's column `first`.
#ifdef ALIGNED
float4 f32_load_four_if(bool wanted, global const float* p) {
  return wanted ? *(global const float4*)p : 0;
}
float4 f16_load_four_if(bool wanted, global const half* p) {
  const uint2 bits = wanted ? *(global const uint2*)p : 0;
  return vload_half4(0, (const half*)&bits);
}

INLINE void load_row(Sum* row, const Operands* o, int first, bool inside) {
  EACH(vector, 3) {
    const int x = 4 * vector - 4 + SIDE / 2;
    const bool wanted = inside & within(first + x, o->p.window.x.input);
    if (SIDE == 3 && vector != 1) {
      row[vector == 0 ? 0 : x] = load_input(o, vector == 0 ? 0 : x, wanted);
      continue;
    }
    const float4 four = PASTE(T, _load_four_if)(wanted, o->x + x);
    const float each[4] = {four.x, four.y, four.z, four.w};
    EACH(i, 4) if (within(x + i, SPAN(COLUMNS))) row[x + i] = each[i];
  }
}
#else
INLINE void load_row(Sum* row, const Operands* o, int first, bool inside) {
  EACH(x, SPAN(COLUMNS)) row[x] = load_input(o, x, inside & within(first + x, o->p.window.x.input));
}
#endif

// Adds SIDE by SIDE taps, of which the first lies `at` in the plane.
INLINE void add_taps(Sum* sums, const Operands* o, int channel, int first_weight, int plane,
                     int3 at) {
  const Window* window = &o->p.window;
  Sum weights[CHANNELS][SIDE * SIDE];
  // Offsets from a moving pointer become part of the load instruction.
  Operands moved = *o;
  EACH(c, CHANNELS) {
    moved.w = o->w + (first_weight + c * o->p.group_inputs * window->taps);
    EACH(i, SIDE * SIDE) weights[c][i] = load_weight(&moved, channel + c, i);
  }
  moved.x += (int)((uint)plane + input_position(window, at));
  Sum inputs[SPAN(ROWS)][SPAN(COLUMNS)];
  EACH(y, SPAN(ROWS) + LEAD) {
    if (y < SPAN(ROWS)) {
      const bool inside = within(at.y + y * ROW_STEP, window->y.input);
      load_row(inputs[y], &moved, at.x, inside);
      moved.x += (long)ROW_STEP * window->x.input;
    }
    EACH(row, ROWS) {
      const int tap_y = y - LEAD - row * STRIDE;
      if (!within(tap_y, SIDE)) continue;
      EACH(x, SIDE) EACH(c, CHANNELS) EACH(column, COLUMNS) {
        OWN(c, row, column) += weights[c][tap_y * SIDE + x] * inputs[y - LEAD][column * STRIDE + x];
      }
    }
  }
}

#if COLUMNS > 1
#define f32_store_whole(p, y) *(global PASTE(float, COLUMNS)*)(p) = y
#define f16_store_whole(p, y)                                           \
  PASTE(ushort, COLUMNS) bits;                                          \
  PASTE(PASTE(vstore_half, COLUMNS), _rte)(y, 0, (private half*)&bits); \
  *(global PASTE(ushort, COLUMNS)*)(p) = bits

// In one piece where that is aligned: memory takes part of a sector as slowly as all of it.
INLINE void store_row(const Operands* o, int channel, int first, const Sum* sums, int room) {
  float y[COLUMNS];
  EACH(i, COLUMNS) y[i] = output_value(o, channel, first + min(i, room - 1), sums[i]);
  if (o->p.window.x.output.value % COLUMNS == 0) {
    PASTE(T, _store_whole)(o->y + first, PASTE(vload, COLUMNS)(0, y));
  } else {
    EACH(i, COLUMNS) if (i < room) store(o->y, first + i, y[i]);
  }
}
#else
INLINE void store_row(const Operands* o, int channel, int first, const Sum* sums, int room) {
  store_output(o, channel, first, *sums);
}
#endif

KERNEL direct(int count, Divisor across, Divisor down, Divisor group_blocks, Divisor groups,
              OPERAND_PARAMETERS) {
  int rest = get_global_id(0);
  if (rest >= count) return;
  const Window* window = &p.window;
  int3 output;
  output.x = split_off(&rest, across) * COLUMNS;
  output.y = split_off(&rest, down) * ROWS;
  output.z = split_off(&rest, window->z.output);
  const int width = window->x.output.value;
  const int first_output = rest * CHANNELS * window->output_plane +
                           (output.z * window->y.output.value + output.y) * width + output.x;
  const int block = split_off(&rest, group_blocks);
  int plane = rest * p.group_inputs * window->input_plane;
  const int channel = split_off(&rest, groups) * p.group_outputs + block * CHANNELS;
  const int3 origin = window_origin(window, output);
  const Operands operands = OPERANDS(0);

  Sum sums[CHANNELS * ROWS * COLUMNS];
  EACH(i, CHANNELS * ROWS * COLUMNS) sums[i] = 0;
  int weight = channel * p.group_inputs * window->taps;
  ROLLED(c, p.group_inputs) {
    ROLLED(z, window->z.taps.value) ROLLED(y, SIDE > 1 ? 1 : window->y.taps.value) {
      ROLLED(x, WIDTH / SIDE) {
        const int3 at = origin + (int3)(x, y, z) * PER_AXIS(window, dilation);
        if (within(at.z, window->z.input)) add_taps(sums, &operands, channel, weight, plane, at);
        weight += SIDE * SIDE;
      }
    }
    plane += window->input_plane;
  }
  EACH(c, CHANNELS) EACH(row, ROWS) {
    if (output.y + row >= window->y.output.value) continue;
    store_row(&operands, channel + c, first_output + c * window->output_plane + row * width,
              &OWN(c, row, 0), width - output.x);
  }
}
