#include <algorithm>

#include "conformance/generators/sweep.h"

namespace plumb {
namespace {

using enum ElementType;

void reshape(Draft& draft) {
  const Shape from = draft.shape(draft.rank(0));
  draft.add_data("data", from);
  const std::int64_t rank = draft.random.between(from.empty() ? 0 : 1, 5);
  const bool empty = element_count(from) == 0;
  const bool allow_zero = draft.opset() >= 14 && draft.random.one_in(3);
  if (draft.opset() >= 14) draft.set("allowzero", allow_zero ? 1 : 0, 0);

  // Some axes keep their extent, and the other extents are dealt out anew.
  Shape to(rank, 1);
  std::vector<bool> kept(rank);
  for (std::int64_t axis = 1; axis < std::min(rank, std::ssize(from)); ++axis) {
    kept[axis - 1] = draft.random.one_in(3);
  }
  for (std::int64_t axis = 0; axis < std::ssize(from); ++axis) {
    const bool stays = axis < rank && kept[axis];
    std::int64_t target = stays ? axis : draft.values.between(0, rank - 1);
    while (!stays && kept[target]) ++target;
    to[target] *= from[axis];
  }
  Integers requested = to;
  for (std::int64_t axis = 0; axis < rank && !allow_zero; ++axis) {
    if (kept[axis]) requested[axis] = 0;
    // Without allowzero, the only other way to ask for an extent of 0.
    if (!kept[axis] && to[axis] == 0) requested[axis] = -1;
  }
  if (rank > 0 && !empty && draft.in_turn({true, true, false})) {
    requested[draft.values.between(0, rank - 1)] = -1;
  }
  draft.add(draft.list("shape", requested));
}

void reshapes(Cases& cases) {
  Sweep{reshape, 400}.add_to(cases);
  cases.section("to a scalar");
  for (const bool constant : {false, true}) {
    cases.add({.opset = 14,
               .operands = {{"data", f32, {{1, 1}}}, {"shape", i64, {{0}}, constant, {{}}}},
               .fills = {Fill::random, Fill::extremes}});
  }
}

void flatten(Draft& draft) {
  const std::int64_t rank = draft.rank(0);
  draft.add_data("input", draft.shape(rank));
  const std::int64_t axis = draft.random.between(0, rank);
  draft.set("axis", axis == rank ? axis : draft.spelled(axis, rank), 1);
}

void squeeze(Draft& draft) {
  const std::int64_t rank = draft.rank(1, 6);
  Shape shape = draft.shape(rank);
  Integers axes = draft.axes(draft.random.between(1, std::min<std::int64_t>(rank, 3)), rank);
  const bool listed = draft.in_turn({true, true, true, false});
  // Without a list the rank of the result must not change with the data set.
  if (!listed) std::ranges::replace(shape, 1, 2);
  for (const std::int64_t axis : axes) shape[axis] = 1;
  draft.add_data("data", shape);
  // An axis of 1 that is not listed must stay.
  if (axes.size() > 1 && draft.random.one_in(2)) axes.pop_back();
  if (draft.opset() < 11) std::ranges::sort(axes);
  if (listed) draft.add_list("axes", draft.spelled(axes, rank), 13);
}

void unsqueeze(Draft& draft) {
  const std::int64_t rank = draft.rank(0, 4);
  draft.add_data("data", draft.shape(rank));
  const std::int64_t added = draft.in_turn({2, 1, 3});
  Integers axes = draft.axes(added, rank + added);
  if (draft.opset() < 11) std::ranges::sort(axes);
  draft.add_list("axes", draft.spelled(axes, rank + added), 13);
}

void transpose(Draft& draft) {
  const bool listed = draft.in_turn({true, true, true, true, false});
  const std::int64_t rank = draft.rank(listed ? 1 : 0, 6);
  draft.add_data("data", draft.shape(rank));
  if (listed) draft.spec.attributes["perm"] = draft.axes(rank, rank);
}

// The shape before the blocks multiply it.
Shape blocks(Draft& draft, std::int64_t size) {
  Shape shape = draft.shape(4, 3);
  if (size > 2) shape[0] = std::min<std::int64_t>(shape[0], 2);
  return shape;
}

std::int64_t block_size(Draft& draft) {
  return draft.extents == Extents::long_one || draft.extents == Extents::tiles
             ? 2
             : draft.random.pick({1, 2, 2, 2, 3, 3, 4});
}

void depth_to_space(Draft& draft) {
  const std::int64_t size = block_size(draft);
  Shape shape = blocks(draft, size);
  shape[1] *= size * size;
  draft.add_data("input", shape);
  draft.spec.attributes["blocksize"] = size;
  if (draft.opset() >= 11) draft.set("mode", draft.in_turn({"DCR", "CRD"}), "DCR");
}

void space_to_depth(Draft& draft) {
  const std::int64_t size = block_size(draft);
  Shape shape = blocks(draft, size);
  shape[2] *= size;
  shape[3] *= size;
  draft.add_data("input", shape);
  draft.spec.attributes["blocksize"] = size;
}

void tile(Draft& draft) {
  const std::int64_t rank = draft.rank(0, 4);
  draft.add_data("input", draft.shape(rank));
  Integers repeats(rank, 1);
  for (const std::int64_t axis : draft.axes(std::min(rank, draft.random.between(1, 3)), rank)) {
    repeats[axis] = draft.values.one_in(20) ? 0 : draft.values.pick({1, 2, 2, 2, 3});
  }
  draft.add(draft.list("repeats", repeats));
}

// Either side may have the ones, and either the higher rank.
void expand(Draft& draft) {
  const std::int64_t rank = draft.rank(0);
  Shape from = draft.shape(rank);
  Shape to = from;
  for (std::int64_t axis = 0; axis < rank; ++axis) {
    const std::int64_t side = draft.random.between(0, 4);
    if (side < 2) from[axis] = 1;
    if (side == 2) to[axis] = 1;
  }
  Shape& shorter = draft.in_turn({true, true, false}) ? from : to;
  shorter.erase(shorter.begin(), shorter.begin() + draft.random.between(0, (rank + 1) / 2));
  draft.add_data("input", from);
  draft.add(draft.list("shape", to));
}

void size_of(Draft& draft) {
  draft.add_data("data", draft.shape(draft.rank(0, 6)));
  draft.spec.fills = {Fill::random};
}

void shape_of(Draft& draft) {
  size_of(draft);
  const std::int64_t reach = std::ssize(draft.spec.operands[0].shape()) + 2;
  if (draft.opset() < 15) return;
  if (!draft.random.one_in(3))
    draft.spec.attributes["start"] = draft.random.between(-reach, reach / 2);
  if (draft.random.one_in(2))
    draft.spec.attributes["end"] = draft.random.between(-reach / 2, reach);
}

}  // namespace

std::span<const Generator> reshaping_generators() {
  static constexpr std::array table{
      Generator{"Reshape", "Movement", "", reshapes},
      Generator{"Flatten", "Movement", "", sweep<flatten, 200>},
      Generator{"Squeeze", "Movement", "", sweep<squeeze, 250>},
      Generator{"Unsqueeze", "Movement", "", sweep<unsqueeze, 250>},
      Generator{"Transpose", "Movement", "", sweep<transpose, 800>},
      Generator{"DepthToSpace", "Movement", "", sweep<depth_to_space, 250>},
      Generator{"SpaceToDepth", "Movement", "", sweep<space_to_depth, 200>},
      Generator{"Tile", "Movement", "", sweep<tile, 400>},
      Generator{"Expand", "Movement", "Broadcast", sweep<expand, 500>},
      Generator{"Shape", "Movement", "ShapeOf", sweep<shape_of, 200>},
      Generator{"Size", "Movement", "", sweep<size_of, 60>},
  };
  return table;
}

}  // namespace plumb
