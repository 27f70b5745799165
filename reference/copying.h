#pragma once

// Moves elements, with their bounds, without computing on them.

#include <vector>

#include "reference/operator.h"
#include "reference/widening.h"

namespace plumb::reference {

// Evenly spaced coordinates along an axis.
struct Run {
  static constexpr std::int64_t outside = -1;  // As `first`: the filler takes these places.

  std::int64_t first;
  std::int64_t count;
  std::int64_t step = 1;
};

// One axis of a result, as the coordinates that it visits in the source.
struct Walk {
  std::int64_t stride;  // Of the source's axis, in elements.
  std::vector<Run> runs;
};

// Row-major, in elements.
Integers strides_of(const Shape& shape);

// The walks that would copy a tensor as it is, for the caller to reorder or change.
std::vector<Walk> whole_walks(const Shape& shape);

// Has one axis for each walk. The filler has one element; without it, zero fills. Here and in
// the four functions below that copy, x may be streamed.
Value walked(const Value& x, std::vector<Walk> walks, const Value* filler = nullptr);

// Axis i of the result is axis order[i] of x, which is seen as having the shape `view`.
Value transposed(const Value& x, const Shape& view, const Integers& order);

// One after another along an axis.
Value joined(const std::vector<const Value*>& parts, std::size_t axis);

// The slices of x that a run visits on one axis.
Value sliced(const Value& x, std::size_t axis, Run run);

// Throws unless the operand, if there is one, has this shape.
void check_shape(const Value* operand, std::string_view name, const Shape& shape);

// A result that copy_run() is to fill, verbatim until it receives something that is not.
Value blank(ElementType type, Shape shape);

// For a copy of an operand that is about to get other numbers.
inline void forget_range(Value& y) {
  y.lowest = -infinity;
  y.highest = infinity;
}

inline void copy_run(Value& y, std::int64_t to, const Value& x, std::int64_t from,
                     std::int64_t count) {
  if (x.stored != nullptr) read_numbers(x, from, count, y.reals.data() + to);
  if (!x.reals.empty()) std::copy_n(x.reals.begin() + from, count, y.reals.begin() + to);
  if (!x.integers.empty()) std::copy_n(x.integers.begin() + from, count, y.integers.begin() + to);
  y.verbatim = y.verbatim && x.verbatim;
  if (!x.bound.empty()) {
    y.bound.resize(y.size());
    std::copy_n(x.bound.begin() + from, count, y.bound.begin() + to);
  } else if (!y.bound.empty()) {
    std::fill_n(y.bound.begin() + to, count, 0);
  }
}

// The numbers of an input that steers the operator, such as a shape or indices.
const Integers& exact_integers(const Call& call, std::size_t input);
std::int64_t exact_integer(const Call& call, std::size_t input);

// A list that older versions take as an attribute and newer ones as an input. Null if absent.
const Integers* given_list(const Call& call, std::string_view attribute, std::size_t input);

// Counted from the front. Without a list, the first `count` axes. Throws on a repeat.
std::vector<std::size_t> distinct_axes(const Integers* axes, std::size_t count, std::size_t rank);

// Negative indices count from the back. Throws when the index is out of range.
inline std::int64_t normalize_index(std::int64_t index, std::int64_t extent) {
  if (index < -extent || index >= extent) {
    fail("the index {} is out of range for an extent of {}", index, extent);
  }
  return index < 0 ? index + extent : index;
}

// The product of the extents of axes first to last - 1.
std::int64_t count_between(const Shape& shape, std::size_t first, std::size_t last);

}  // namespace plumb::reference
