KERNEL add(int count, Broadcast broadcast, global const Stored* a, global const Stored* b,
           global Stored* y) {
  const int i = get_global_id(0);
  if (i >= count) return;
  const int2 at = locate_operands(&broadcast, i);
  store(y, i, load(a, at.x) + load(b, at.y));
}

KERNEL relu(int count, global const Stored* x, global Stored* y) {
  const int i = get_global_id(0);
  if (i >= count) return;
  const Number value = load(x, i);
  store(y, i, value < 0 ? 0 : value);
}
