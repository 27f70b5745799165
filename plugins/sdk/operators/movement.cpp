#include <algorithm>

#include "plugins/sdk/layouts.h"
#include "plugins/sdk/operators/tables.h"

namespace plumb::sdk {
namespace {

void identity(Call& call) { call.outputs[0] = call.input(0); }

void reshape(Call& call) {
  const Value& x = call.input(0);
  Shape shape = list_of(call, "shape", 1);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 0 && call.node.integer_or("allowzero", 0) == 0) {
      shape[axis] = x.shape[axis_in(x.rank(), static_cast<std::int64_t>(axis))];
    }
  }
  call.outputs[0] = x.reshaped(shape);
}

void flatten(Call& call) {
  const Value& x = call.input(0);
  const std::int64_t given = call.node.integer("axis");
  const std::size_t axis = axis_in(x.rank() + (given < 0 ? 0 : 1), given);
  call.outputs[0] = x.reshaped({size_between(x.shape, 0, axis), size_between(x.shape, axis)});
}

void squeeze(Call& call) {
  const Value& x = call.input(0);
  const bool listed = call.node.has("axes") || call.has_input(1);
  const Integers axes = axes_in(x.rank(), list_of(call, "axes", 1));
  Shape shape;
  for (std::size_t axis = 0; axis < x.rank(); ++axis) {
    if (listed ? !std::ranges::contains(axes, axis) : x.shape[axis] != 1)
      shape.push_back(x.shape[axis]);
  }
  call.outputs[0] = x.reshaped(shape);
}

void unsqueeze(Call& call) {
  Shape shape = call.input(0).shape;
  Integers axes = list_of(call, "axes", 1);
  axes = axes_in(shape.size() + axes.size(), axes);
  std::ranges::sort(axes);
  for (const std::int64_t axis : axes) shape.insert(shape.begin() + axis, 1);
  call.outputs[0] = call.input(0).reshaped(shape);
}

void transpose(Call& call) {
  Integers reversed = axes_between(0, call.input(0).rank());
  std::ranges::reverse(reversed);
  emit(call, View(call.input(0)).transposed(call.node.integers_or("perm", reversed)));
}

void expand(Call& call) { emit(call, call.operand(0).expanded(call.host_input(1).integers())); }

// The view's elements in order, under another shape.
void emit_as(Call& call, const View& view, const Shape& shape) {
  assign(call, call.output(0, call.type(0), shape).reshaped(view.shape), view);
}

void tile(Call& call) {
  View view = call.input(0);
  Shape shape = view.shape;
  const Integers repeats = call.host_input(1).integers();
  if (repeats.size() != shape.size()) fail("repeats must have one entry for each axis");
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    view = view.repeated(2 * axis, repeats[axis]);
    shape[axis] = element_count(Shape{shape[axis], repeats[axis]});
  }
  emit_as(call, view, shape);
}

void depth_to_space(Call& call) {
  const auto [n, c, h, w] = extents<4>(call.input(0));
  const std::int64_t b = call.node.integer("blocksize");
  expect_positive("blocksize", b);
  const View blocks =
      call.node.word_or("mode", "DCR") == "DCR"
          ? View(call.input(0).reshaped({n, b, b, c / b / b, h, w})).transposed({0, 3, 4, 1, 5, 2})
          : View(call.input(0).reshaped({n, c / b / b, b, b, h, w})).transposed({0, 1, 4, 2, 5, 3});
  emit_as(call, blocks, {n, c / b / b, h * b, w * b});
}

void space_to_depth(Call& call) {
  const auto [n, c, h, w] = extents<4>(call.input(0));
  const std::int64_t b = call.node.integer("blocksize");
  expect_positive("blocksize", b);
  const View blocks = call.input(0).reshaped({n, c, h / b, b, w / b, b});
  emit_as(call, blocks.transposed({0, 3, 5, 1, 2, 4}), {n, c * b * b, h / b, w / b});
}

void concat(Call& call) {
  std::vector<Value> parts;
  parts.reserve(call.inputs.size());
  for (const Value* part : call.inputs) parts.push_back(*part);
  const std::size_t axis = axis_in(parts.at(0).rank(), call.node.integer_or("axis", 1));
  join_into(call, call.output(0, call.type(0), joined_shape(parts, axis)), parts, axis);
}

void split_up(Call& call) {
  const View x = call.input(0);
  const std::size_t axis = axis_in(x.shape.size(), call.node.integer_or("axis", 0));
  const std::int64_t length = x.shape[axis];
  const auto parts = std::ssize(call.outputs);
  Integers sizes = list_of(call, "split", 1);
  if (sizes.empty()) {
    sizes.assign(parts, (length + parts - 1) / parts);
    sizes.back() = length - sizes.back() * (parts - 1);
  }
  if (std::ssize(sizes) != parts) fail("split must have one entry for each output");
  std::int64_t first = 0;
  for (std::int64_t i = 0; i < parts; first += sizes[i++]) {
    emit(call, i, call.type(0), x.sliced(axis, first, sizes[i]));
  }
  if (first != length) fail("the parts {} do not add up to {}", to_string(sizes), length);
}

// The listed axes, or else the first `count`.
Integers axes_or_first(const Call& call, std::size_t input, std::size_t count) {
  const Integers listed = list_of(call, "axes", input);
  if (!listed.empty() && listed.size() != count) fail("axes must have {} entries", count);
  return axes_in(call.input(0).rank(), listed.empty() ? axes_between(0, count) : listed);
}

void slice(Call& call) {
  View view = call.input(0);
  const Integers starts = list_of(call, "starts", 1);
  const Integers ends = list_of(call, "ends", 2);
  const Integers axes = axes_or_first(call, 3, starts.size());
  const Integers steps =
      call.has_input(4) ? call.host_input(4).integers() : Integers(starts.size(), 1);
  if (ends.size() != starts.size() || steps.size() != starts.size())
    fail("starts, ends and steps differ in length");
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::int64_t length = view.shape[axes[i]];
    if (steps[i] == 0) fail("a step cannot be 0");
    if (length == 0) continue;
    const std::int64_t step = std::clamp(steps[i], -length, length);
    const std::int64_t backwards = step < 0 ? 1 : 0;
    const auto bound = [&](std::int64_t given, std::int64_t lowest) {
      return std::clamp(given < 0 ? given + length : given, lowest, length - backwards);
    };
    const std::int64_t first = bound(starts[i], 0);
    const std::int64_t count =
        (bound(ends[i], -backwards) - first + step + (step < 0 ? 1 : -1)) / step;
    view = view.sliced(axes[i], first, std::max<std::int64_t>(count, 0), step);
  }
  emit(call, view);
}

// Where a coordinate outside [0, length) takes its element from.
Expression source_of(const Expression& at, std::int64_t length, std::string_view mode) {
  if (mode == "edge") return clamp(at, 0, length - 1);
  if (mode == "wrap") return modulo(at, length);
  return length - 1 - abs(modulo(at, 2 * length - 2) - (length - 1));
}

// Fills both ends of an axis from the `length` elements between them.
void extend(const Call& call, const View& y, std::size_t axis, std::int64_t before,
            std::int64_t length, std::string_view mode) {
  const std::int64_t end = before + length;
  const std::int64_t after = y.shape[axis] - end;
  if (before > 0) {
    assign(call, y.sliced(axis, 0, before),
           mode == "edge"   ? y.sliced(axis, before, 1)
           : mode == "wrap" ? y.sliced(axis, length, before)
                            : y.sliced(axis, 2 * before, before, -1));
  }
  if (after > 0) {
    assign(call, y.sliced(axis, end, after),
           mode == "edge"   ? y.sliced(axis, end - 1, 1)
           : mode == "wrap" ? y.sliced(axis, before, after)
                            : y.sliced(axis, end - 2, after, -1));
  }
}

// Whether each border is one slice of what it adjoins.
bool has_plain_borders(const Value& x, const Integers& axes, const Integers& pads,
                       std::string_view mode) {
  for (std::size_t i = 0; i < pads.size(); ++i) {
    const std::int64_t length = x.shape[axes[i % axes.size()]];
    const bool fits = mode == "edge" || pads[i] <= length - (mode == "wrap" ? 0 : 1);
    if (mode == "constant" ? pads[i] < -length / 2 : pads[i] < 0 || !fits) return false;
  }
  return x.size() > 0 && info(x.type).bits >= 8;
}

// Copies the input into the result and fills the rest, which spares a position for every element.
void emit_framed(Call& call, const Shape& shape, const Integers& axes, const Integers& pads,
                 std::string_view mode, const Expression& filler) {
  const Value& x = call.input(0);
  std::vector frames{output_like(call, 0, x.type, shape, x)};
  frames.reserve(axes.size() + 1);
  View kept = x;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::int64_t first = std::max<std::int64_t>(-pads[i], 0);
    const std::int64_t length =
        x.shape[axes[i]] - first + std::min<std::int64_t>(pads[axes.size() + i], 0);
    kept = kept.sliced(axes[i], first, length);
    frames.push_back(frames.back().sliced(axes[i], pads[i] + first, length));
  }
  if (mode == "constant" && kept.shape != shape) assign(call, frames.front(), filler);
  assign(call, frames.back(), kept);
  for (std::size_t i = axes.size(); mode != "constant" && i-- > 0;)
    extend(call, frames[i], axes[i], pads[i], x.shape[axes[i]], mode);
}

// Negative amounts crop.
void emit_padded(Call& call, const Integers& axes, const Integers& pads, std::string_view mode,
                 const Expression& filler) {
  if (!std::ranges::contains(std::array{"constant", "edge", "reflect", "wrap"}, mode))
    fail("mode cannot be '{}'", mode);
  const Value& x = call.input(0);
  Shape shape = x.shape;
  for (std::size_t i = 0; i < axes.size(); ++i) shape[axes[i]] += pads[i] + pads[axes.size() + i];
  if (has_plain_borders(x, axes, pads, mode))
    return emit_framed(call, shape, axes, pads, mode, filler);
  const Shape strides = row_major_strides(x.shape);
  Expression source = 0;
  Expression inside = source == 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    Expression at = coordinate(shape, axis);
    if (const auto listed = std::ranges::find(axes, axis); listed != axes.end()) {
      at = at - pads[listed - axes.begin()];
      if (mode == "constant") {
        inside = inside && within(at, x.shape[axis]);
      } else {
        at = source_of(at, x.shape[axis], mode);
      }
    }
    source = source + at * strides[axis];
  }
  emit(call, mode == "constant" ? where(inside, fetch(x, source), filler) : fetch(x, source));
}

void pad(Call& call) {
  const Integers pads = list_of(call, call.node.version() < 2 ? "paddings" : "pads", 1);
  if (pads.size() % 2 != 0 || (!call.has_input(3) && pads.size() != 2 * call.input(0).rank())) {
    fail("pads must have two entries for each axis");
  }
  emit_padded(call, axes_or_first(call, 3, pads.size() / 2), pads, call.node.word("mode"),
              call.node.version() < 11 ? call.node.real("value") : scalar_or(call, 2, 0));
}

void center_crop_pad(Call& call) {
  const Integers lengths = call.host_input(1).integers();
  const Integers axes = axes_or_first(call, 2, lengths.size());
  Integers pads(2 * axes.size());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::int64_t total = lengths[i] - call.input(0).shape[axes[i]];
    pads[i] = total / 2;
    pads[axes.size() + i] = total - pads[i];
  }
  emit_padded(call, axes, pads, "constant", 0);
}

constexpr std::array table{
    Operator{"CenterCropPad", center_crop_pad},
    Operator{"Concat", concat},
    Operator{"DepthToSpace", depth_to_space},
    Operator{"Expand", expand, 1, true},
    Operator{"Flatten", flatten},
    Operator{"Identity", identity},
    Operator{"Pad", pad},
    Operator{"Reshape", reshape},
    Operator{"Slice", slice},
    Operator{"SpaceToDepth", space_to_depth},
    Operator{"Split", split_up, 2},
    Operator{"Squeeze", squeeze},
    Operator{"Tile", tile, 6},
    Operator{"Transpose", transpose},
    Operator{"Unsqueeze", unsqueeze},
};

}  // namespace

Operators movement_operators() { return table; }

}  // namespace plumb::sdk
