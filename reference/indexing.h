#pragma once

#include <span>

#include "models/graph.h"

namespace plumb::reference {

// NumPy's rule. Throws when the shapes do not broadcast.
Shape broadcast(const Shape& a, const Shape& b);

// Throws unless `from` broadcasts to `to` without changing it.
void check_broadcasts_to(const Shape& from, const Shape& to);

// For each element of `to`, the row-major position in `from` that broadcasts to it.
Integers broadcast_positions(const Shape& from, const Shape& to);

// Steps a row-major index to the next element.
void step_index(std::span<std::int64_t> index, std::span<const std::int64_t> shape);

// The row-major position as one coordinate for each axis.
Integers unravel(std::int64_t position, std::span<const std::int64_t> shape);

// A tensor seen as lines along some adjacent axes.
struct Lines {
  std::int64_t count;
  std::int64_t length;
  std::int64_t step;  // Between the elements of a line.

  // Along axes first to last - 1.
  static Lines along(const Shape& shape, std::size_t first, std::size_t last);

  [[nodiscard]] std::int64_t position(std::int64_t line, std::int64_t i) const {
    return (line / step * length + i) * step + line % step;
  }
};

// Negative axes count from the back. Throws when the axis is out of range.
std::size_t normalize_axis(std::int64_t axis, std::size_t rank);

}  // namespace plumb::reference
