#include "reference/indexing.h"

#include "models/error.h"

namespace plumb::reference {
namespace {

Shape with_rank(Shape shape, std::size_t rank) {
  shape.insert(shape.begin(), rank - shape.size(), 1);
  return shape;
}

}  // namespace

Shape broadcast(const Shape& a, const Shape& b) {
  const std::size_t rank = std::max(a.size(), b.size());
  Shape result = with_rank(a, rank);
  const Shape other = with_rank(b, rank);
  for (std::size_t axis = 0; axis < rank; ++axis) {
    if (result[axis] == 1) result[axis] = other[axis];
    if (other[axis] != 1 && other[axis] != result[axis]) {
      fail("the shapes {} and {} do not broadcast", to_string(a), to_string(b));
    }
  }
  return result;
}

Integers broadcast_positions(const Shape& from, const Shape& to) {
  if (broadcast(from, to) != to) {
    fail("the shape {} does not broadcast to {}", to_string(from), to_string(to));
  }
  const Shape source = with_rank(from, to.size());
  Integers positions{0};
  for (std::size_t axis = 0; axis < to.size(); ++axis) {
    Integers longer;
    longer.reserve(positions.size() * to[axis]);
    for (const std::int64_t position : positions) {
      for (std::int64_t i = 0; i < to[axis]; ++i) {
        longer.push_back(position * source[axis] + (source[axis] == 1 ? 0 : i));
      }
    }
    positions = std::move(longer);
  }
  return positions;
}

void step_index(std::span<std::int64_t> index, std::span<const std::int64_t> shape) {
  for (std::size_t axis = index.size(); axis-- > 0;) {
    if (++index[axis] < shape[axis]) return;
    index[axis] = 0;
  }
}

Integers unravel(std::int64_t position, std::span<const std::int64_t> shape) {
  Integers index(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    index[axis] = position % shape[axis];
    position /= shape[axis];
  }
  return index;
}

Lines Lines::along(const Shape& shape, std::size_t first, std::size_t last) {
  const std::span extents(shape);
  const std::int64_t step = element_count(extents.subspan(last));
  return {element_count(extents.first(first)) * step,
          element_count(extents.subspan(first, last - first)), step};
}

std::size_t normalize_axis(std::int64_t axis, std::size_t rank) {
  const auto count = static_cast<std::int64_t>(rank);
  if (axis < -count || axis >= count) fail("axis {} is out of range for rank {}", axis, rank);
  return axis < 0 ? axis + count : axis;
}

}  // namespace plumb::reference
