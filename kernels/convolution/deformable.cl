// Too long to repeat for each term of a slice.
#define GATHER ROLLED

Sum load_right(const Operands* o, Column column, int k) {
  const Window* window = &o->p.window;
  const int4 tap = split_tap(window, k);
  const int offset_group = quotient(o->group * o->p.group_inputs + tap.w, o->p.offset_group_inputs);
  const int sample =
      (column.item * o->p.offset_groups + offset_group) * window->taps + k - tap.w * window->taps;

  // The offsets of a sample come outermost axis first.
  const int plane = window->output_plane;
  const int last = ((sample + 1) * window->rank - 1) * plane + column.position;
  const float3 offset =
      (float3)(load(o->offset, last), window->rank > 1 ? load(o->offset, last - plane) : 0,
               window->rank > 2 ? load(o->offset, last - 2 * plane) : 0);
  const float3 at = convert_float3(column.origin + tap.xyz * PER_AXIS(window, dilation)) + offset;
  // The limit keeps a wild offset from overflowing an int.
  const float3 below = floor(clamp(at, -2.0f, 0x1p30f));
  const float3 fraction = clamp(at - below, 0.0f, 1.0f);

  Sum sum = 0;
  for (int corner = 0; corner < 1 << window->rank; ++corner) {
    const int3 step = (int3)(corner & 1, (corner >> 1) & 1, corner >> 2);
    const float3 weights = select(1 - fraction, fraction, -step);
    sum += weights.x * weights.y * weights.z *
           load_padded(o, column, tap.w, convert_int3(below) + step);
  }
  return o->mask ? sum * load(o->mask, sample * plane + column.position) : sum;
}
