KERNEL cast(int count, int from, int to, global const void* x, global void* y) {
  const int i = get_global_id(0);
  if (i >= count) return;
  if (to == BOOL) {
    store_integer(to, y, i, is_non_zero(from, x, i));
  } else if (is_real(from)) {
    const float real = load_real(from, x, i);
    if (is_real(to)) {
      store_real(to, y, i, real);
    } else {
      store_integer(to, y, i, to == U64 ? (long)convert_ulong(real) : convert_long(real));
    }
  } else {
    const long integer = load_integer(from, x, i);
    if (is_real(to)) {
      store_real(to, y, i, from == U64 ? convert_float((ulong)integer) : convert_float(integer));
    } else {
      store_integer(to, y, i, integer);
    }
  }
}
