#pragma once

// GridSample's arithmetic, for an Expression or a float.

#include <algorithm>

namespace plumb::sdk {

// From [-1, 1] to the input's own coordinates.
template <class Number, class Length>
[[gnu::always_inline]] inline Number unnormalized(const Number& given, Length length,
                                                  bool align_corners) {
  using std::clamp;
  // Far outside already, and small enough not to overflow.
  const Number at = clamp(given, -0x1p30F, 0x1p30F);
  return align_corners ? (at + 1) / 2 * (length - 1) : ((at + 1) * length - 1) / 2;
}

template <class Number>
[[gnu::always_inline]] inline Number cubic_weight(const Number& distance, bool near) {
  constexpr float a = -0.75;
  return near ? ((a + 2) * distance - (a + 3)) * (distance * distance) + 1
              : ((a * distance - 5 * a) * distance + 8 * a) * distance - 4 * a;
}

}  // namespace plumb::sdk
