// Operators that change or report a shape, or reorder every element. All are exact.

#include <algorithm>
#include <array>
#include <numeric>

#include "reference/copying.h"
#include "reference/indexing.h"

namespace plumb::reference {
namespace {

Outputs with_shape(Value value, Shape shape) {
  value.shape = std::move(shape);
  return only(std::move(value));
}

Outputs reshape(const Call& call) {
  const Value& x = call.unwidened(0);
  Shape shape = exact_integers(call, 1);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 0 || call.node.integer_or("allowzero", 0) != 0) continue;
    if (axis >= x.shape.size()) fail("there is no axis {} to copy", axis);
    shape[axis] = x.shape[axis];
  }
  if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
    *open = 1;
    if (element_count(shape) == 0) fail("-1 beside an extent of 0 could be anything");
    *open = element_count(x.shape) / element_count(shape);
  }
  if (element_count(shape) != element_count(x.shape)) {
    fail("cannot reshape {} to {}", to_string(x.shape), to_string(call.input(1).integers));
  }
  return with_shape(x, shape);
}

Outputs flatten(const Call& call) {
  const Value& x = call.unwidened(0);
  const std::size_t rank = x.shape.size();
  const std::int64_t given = call.node.integer("axis");
  const std::size_t axis = given == std::ssize(x.shape) ? rank : normalize_axis(given, rank);
  return with_shape(x, {count_between(x.shape, 0, axis), count_between(x.shape, axis, rank)});
}

constexpr Reading empty_axes_squeeze_all{"an empty list of axes squeezes every axis of 1", true};

Outputs squeeze(const Call& call) {
  const Value& x = call.unwidened(0);
  const Integers* axes = given_list(call, "axes", 1);
  Shape shape = x.shape;
  if (axes == nullptr || (axes->empty() && call.follows(empty_axes_squeeze_all))) {
    std::erase(shape, 1);
    return with_shape(x, shape);
  }
  for (const std::size_t axis : distinct_axes(axes, axes->size(), shape.size())) {
    if (shape[axis] != 1) fail("axis {} of {} is not 1", axis, to_string(x.shape));
    shape[axis] = -1;
  }
  std::erase(shape, -1);
  return with_shape(x, shape);
}

Outputs unsqueeze(const Call& call) {
  const Value& x = call.unwidened(0);
  const Integers* listed = given_list(call, "axes", 1);
  if (listed == nullptr) fail("the axes are missing");
  auto axes = distinct_axes(listed, listed->size(), x.shape.size() + listed->size());
  std::ranges::sort(axes);
  Shape shape = x.shape;
  for (const std::size_t axis : axes) shape.insert(shape.begin() + axis, 1);
  return with_shape(x, shape);
}

Outputs transpose(const Call& call) {
  const Value& x = call.streamed(0);
  Integers reversed(x.shape.size());
  std::ranges::iota(reversed, 0);
  std::ranges::reverse(reversed);
  const Integers order = call.node.integers_or("perm", reversed);
  if (!std::ranges::is_permutation(order, reversed)) {
    fail("{} is not a permutation of {} axes", to_string(order), x.shape.size());
  }
  return only(transposed(x, x.shape, order));
}

struct Blocks {
  std::int64_t batch;
  std::int64_t channels;
  std::int64_t height;
  std::int64_t width;
  std::int64_t size;

  static Blocks of(const Call& call) {
    const Shape& shape = call.unwidened(0).shape;
    const std::int64_t size = call.node.integer("blocksize");
    if (shape.size() != 4) fail("the shape {} is not [N,C,H,W]", to_string(shape));
    if (size < 1 || size > 1 << 15) fail("the block size {} is out of range", size);
    return {shape[0], shape[1], shape[2], shape[3], size};
  }
};

Outputs depth_to_space(const Call& call) {
  const auto [n, channels, h, w, b] = Blocks::of(call);
  if (channels % (b * b) != 0) fail("{} channels do not fill blocks of {} by {}", channels, b, b);
  const std::int64_t c = channels / (b * b);
  const std::string mode = call.node.word_or("mode", "DCR");
  if (mode != "DCR" && mode != "CRD") fail("the mode '{}' is neither DCR nor CRD", mode);
  const Value& x = call.streamed(0);
  return with_shape(mode == "DCR" ? transposed(x, {n, b, b, c, h, w}, {0, 3, 4, 1, 5, 2})
                                  : transposed(x, {n, c, b, b, h, w}, {0, 1, 4, 2, 5, 3}),
                    {n, c, h * b, w * b});
}

Outputs space_to_depth(const Call& call) {
  const auto [n, c, h, w, b] = Blocks::of(call);
  if (h % b != 0 || w % b != 0) fail("blocks of {} do not tile {} by {}", b, h, w);
  return with_shape(transposed(call.streamed(0), {n, c, h / b, b, w / b, b}, {0, 3, 5, 1, 2, 4}),
                    {n, c * b * b, h / b, w / b});
}

Outputs tile(const Call& call) {
  const Value& x = call.streamed(0);
  const Integers& repeats = exact_integers(call, 1);
  if (repeats.size() != x.shape.size()) {
    fail("there are {} repeats for {} axes", repeats.size(), x.shape.size());
  }
  Shape shape;
  std::vector<Walk> walks;
  for (Walk& walk : whole_walks(x.shape)) {
    const std::size_t axis = shape.size();
    shape.push_back(element_count(Shape{repeats[axis], x.shape[axis]}));
    walks.push_back({0, {{0, repeats[axis]}}});
    walks.push_back(std::move(walk));
  }
  return with_shape(walked(x, std::move(walks)), shape);
}

Outputs expand(const Call& call) {
  const Value& x = call.streamed(0);
  const Shape shape = broadcast(x.shape, exact_integers(call, 1));
  Shape source = x.shape;
  source.insert(source.begin(), shape.size() - source.size(), 1);
  std::vector<Walk> walks = whole_walks(source);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (source[axis] == 1) walks[axis].runs = {{0, shape[axis], 0}};
  }
  return only(walked(x, std::move(walks)));
}

Outputs shape_of(const Call& call) {
  const Shape& shape = call.unwidened(0).shape;
  const std::int64_t rank = std::ssize(shape);
  const auto clamped = [&](std::int64_t axis) {
    return std::clamp<std::int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const std::int64_t start = clamped(call.node.integer_or("start", 0));
  const std::int64_t end = std::max(start, clamped(call.node.integer_or("end", rank)));
  return only({.type = ElementType::i64,
               .shape = {end - start},
               .integers = {shape.begin() + start, shape.begin() + end},
               .verbatim = true});
}

Outputs size_of(const Call& call) {
  return only({.type = ElementType::i64,
               .integers = {element_count(call.unwidened(0).shape)},
               .verbatim = true});
}

}  // namespace

std::span<const Operator> reshaping_operators() {
  static constexpr std::array table{
      Operator{"Reshape", 5, reshape},
      Operator{"Flatten", 1, flatten},
      Operator{"Squeeze", 1, squeeze},
      Operator{"Unsqueeze", 1, unsqueeze},
      Operator{"Transpose", 1, transpose},
      Operator{"DepthToSpace", 1, depth_to_space},
      Operator{"SpaceToDepth", 1, space_to_depth},
      Operator{"Tile", 6, tile},
      Operator{"Expand", 8, expand},
      Operator{"Shape", 1, shape_of},
      Operator{"Size", 1, size_of},
  };
  return table;
}

}  // namespace plumb::reference
