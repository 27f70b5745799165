#include "models/limits.h"

#include <algorithm>

#include "models/error.h"
#include "models/graph.h"

namespace plumb::limits {

void check_shape(std::span<const std::int64_t> shape) {
  if (std::ssize(shape) > rank) fail("the rank {} is beyond the limit of {}", shape.size(), rank);
  std::int64_t count = 1;
  // Without its zeros, since sums and products along an empty axis have the size of the others.
  for (const std::int64_t extent : shape) {
    if (extent < Dimension::dynamic) fail("the shape {} has a negative extent", to_string(shape));
    if (__builtin_mul_overflow(count, std::max<std::int64_t>(extent, 1), &count) ||
        count > elements) {
      fail("the shape {} is too large: the limit is {} elements", to_string(shape), elements);
    }
  }
}

void check_nodes(std::int64_t count) {
  if (count > nodes) fail("the model is too large: the limit is {} nodes", nodes);
}

void check_nesting(std::int64_t depth) {
  if (depth > nesting) fail("bodies and function calls nest beyond the limit of {}", nesting);
}

}  // namespace plumb::limits
