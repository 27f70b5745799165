// A point in a plane is (x, y, z), and the fourth component is whatever lies outside the plane.

int4 split_output(const Window* window, int position) {
  const int x = split_off(&position, window->x.output);
  const int y = split_off(&position, window->y.output);
  const int z = split_off(&position, window->z.output);
  return (int4)(x, y, z, position);
}

int4 split_tap(const Window* window, int tap) {
  const int x = split_off(&tap, window->x.taps);
  const int y = split_off(&tap, window->y.taps);
  const int z = split_off(&tap, window->z.taps);
  return (int4)(x, y, z, tap);
}

#define PER_AXIS(window, member) (int3)((window)->x.member, (window)->y.member, (window)->z.member)

// Where the first tap of a sliding window lies in the input.
int3 window_origin(const Window* window, int3 output) {
  return output * PER_AXIS(window, stride.value) - PER_AXIS(window, pad_begin);
}

bool in_input(const Window* window, int3 at) {
  return within(at.x, window->x.input) & within(at.y, window->y.input) &
         within(at.z, window->z.input);
}

// Wraps around for a point far outside.
int input_position(const Window* window, int3 at) {
  return ((uint)at.z * window->y.input + at.y) * window->x.input + at.x;
}
