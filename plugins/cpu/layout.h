#pragma once

// Primitives take tensors in row-major order or with their channels last, and give them so too.

#include "plugins/cpu/memory.h"

namespace plumb::cpu {

struct Layout {
  // Row-major, unless strides are given.
  Layout(ElementType element, Shape extents, Shape steps = {});
  explicit Layout(const View& view) : Layout(view.value.type, view.shape, view.strides) {}

  bool operator==(const Layout&) const = default;

  ElementType type;
  Shape shape;
  Shape strides;
};

// A shape of fewer than three axes stays row-major.
Layout channels_last(ElementType type, const Shape& shape);

// Whether the value lies so in memory, and that is not also row-major.
bool has_channels_last(const Value& value);

// Whichever of the two orders the value has. Row-major if it has neither.
Layout layout_like(const Value& value, ElementType type, const Shape& shape);

Address address_of(const View& view);

View temporary(const Layout& layout);

// The value's own memory if it has the layout, and otherwise a copy. It has as many elements.
View arranged(const Call& call, const Value& value, const Layout& layout);

// Makes the result the call's first output, in its own layout if a later node may gain by that.
void deliver(Call& call, ElementType type, const View& result);

// For a dense f32 view. False for a NaN too.
bool is_within(const View& x, float lowest, float highest);
bool is_finite(const View& x);

}  // namespace plumb::cpu
