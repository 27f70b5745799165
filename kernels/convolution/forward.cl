Sum load_right(const Operands* o, Column column, int k) {
  const int4 tap = split_tap(&o->p.window, k);
  return load_padded(o, column, tap.w, column.origin + tap.xyz * PER_AXIS(&o->p.window, dilation));
}
