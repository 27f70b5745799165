#include "reference/indexing.h"

#include "models/error.h"
#include "reference/widening.h"

namespace plumb::reference {
namespace {

// Counted from the back, where missing axes have the extent 1.
std::int64_t extent_from_back(const Shape& shape, std::size_t back) {
  return back > shape.size() ? 1 : shape[shape.size() - back];
}

}  // namespace

Shape broadcast(const Shape& a, const Shape& b) {
  Shape result(std::max(a.size(), b.size()));
  for (std::size_t back = 1; back <= result.size(); ++back) {
    const std::int64_t in_a = extent_from_back(a, back);
    const std::int64_t in_b = extent_from_back(b, back);
    if (in_a != 1 && in_b != 1 && in_a != in_b) {
      fail("the shapes {} and {} do not broadcast", to_string(a), to_string(b));
    }
    result[result.size() - back] = in_a == 1 ? in_b : in_a;
  }
  return result;
}

void check_broadcasts_to(const Shape& from, const Shape& to) {
  for (std::size_t back = 1; back <= from.size(); ++back) {
    const std::int64_t extent = extent_from_back(from, back);
    if (back > to.size() || (extent != 1 && extent != extent_from_back(to, back))) {
      fail("the shape {} does not broadcast to {}", to_string(from), to_string(to));
    }
  }
}

Integers broadcast_positions(const Shape& from, const Shape& to) {
  check_broadcasts_to(from, to);
  Integers positions(size_of_result(to));
  // Each axis repeats the positions of those behind it, shifted by its stride.
  std::size_t known = 1;
  std::int64_t stride = 1;
  for (std::size_t back = 1; back <= to.size() && !positions.empty(); ++back) {
    const std::int64_t own = extent_from_back(from, back);
    const std::size_t end = known * extent_from_back(to, back);
    const std::int64_t step = own == 1 ? 0 : stride;
    for (std::size_t i = known; i < end; ++i) positions[i] = positions[i - known] + step;
    known = end;
    stride *= own;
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
