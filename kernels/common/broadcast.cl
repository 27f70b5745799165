// Where in each of two operands an element of the result comes from.
int2 locate_operands(const Broadcast* broadcast, int element) {
  int2 at = 0;
#pragma unroll
  for (int axis = 0; axis < MAX_BROADCAST_AXES; ++axis) {
    if (axis >= broadcast->axes) break;
    const int index = split_off(&element, broadcast->extents[axis]);
    at += index * (int2)(broadcast->a_strides[axis], broadcast->b_strides[axis]);
  }
  return at;
}
