#pragma once

// A backend that keeps layouts has buffers that stand for a view of other memory. So a transposed
// or sliced value is not copied, and a result stays in the order in which it was computed.

#include "plugins/sdk/backend.h"
#include "plugins/sdk/expression.h"

namespace plumb::sdk {

// `part` views a row-major copy of `whole`. Gives the same elements in `whole`'s own memory, if
// strides can reach them.
std::optional<View> composed(const View& part, const View& whole);

// Where the view's elements really lie, or else the view itself.
View in_memory(const View& view);

// Axes of length 1 may have any stride.
bool has_strides(const View& view, const Shape& strides);
bool is_row_major(const View& view);

// The strides of a dense tensor whose axes lie in this order, outermost first.
Shape strides_in_order(const Shape& shape, const Integers& order);

// The order in memory of the axes of the expression's first whole operand. Empty for row-major.
Integers leading_order(const Expression& values);

// A value with the view's elements, which shares its memory.
Value alias(const Call& call, const View& view);

// New memory for a result, in that order of axes.
View allocate_in_order(const Call& call, ElementType type, const Shape& shape,
                       const Integers& order);

// An output, laid out like the expression unless the host is to see it.
View output_like(Call& call, std::size_t index, ElementType type, const Shape& shape,
                 const Expression& model);

}  // namespace plumb::sdk
