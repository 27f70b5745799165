// Each output gathers from the inputs whose windows reach it, so no two work-items collide.
Sum load_right(const Operands* o, Column column, int k) {
  const Window* window = &o->p.window;
  const int4 tap = split_tap(window, k);
  const int3 start = column.origin - tap.xyz * PER_AXIS(window, dilation);
  if ((start.x | start.y | start.z) < 0) return 0;
  int x = start.x;
  int y = start.y;
  int z = start.z;
  const int off_grid = split_off(&x, window->x.stride) | split_off(&y, window->y.stride) |
                       split_off(&z, window->z.stride);
  return off_grid ? 0 : load_padded(o, column, tap.w, (int3)(x, y, z));
}
