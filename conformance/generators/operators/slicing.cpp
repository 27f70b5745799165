#include <algorithm>
#include <numeric>

#include "conformance/generators/sweep.h"
#include "models/text.h"

namespace plumb {
namespace {

using enum ElementType;

// Lengths along an axis for the parts of a tensor, the first of them given.
Integers part_lengths(Draft& draft, std::int64_t first, std::int64_t count) {
  Integers lengths{first};
  while (std::ssize(lengths) < count) {
    lengths.push_back(draft.sizes.one_in(8) ? 0 : draft.sizes.pick({1, 1, 2, 3, 5, 8}));
  }
  draft.values.shuffle(lengths);
  return lengths;
}

void concat(Draft& draft) {
  const std::int64_t rank = draft.rank(1);
  const std::int64_t axis = draft.random.between(0, rank - 1);
  Shape shape = draft.shape(rank, axis);
  draft.spec.attributes["axis"] = draft.spelled(axis, rank);
  // Runtimes join a few inputs in one kernel, and many in several.
  const std::int64_t count = draft.random.one_in(30) ? 33 : draft.in_turn({3, 2, 2, 4, 1, 9});
  draft.values = draft.random;
  for (const std::int64_t length : part_lengths(draft, shape[axis], count)) {
    shape[axis] = length;
    const bool constant = draft.random.one_in(4) && draft.constant;
    draft.add({text("inputs.{}", draft.spec.operands.size()), draft.type, {shape}, constant});
  }
}

void split_up(Draft& draft) {
  const std::int64_t rank = draft.rank(1);
  const std::int64_t axis = draft.random.between(0, rank - 1);
  Shape shape = draft.shape(rank, axis);
  const std::int64_t count = draft.random.pick({1, 2, 2, 3, 3, 4, 7});
  const bool listed = draft.in_turn({true, false});
  const Integers lengths = part_lengths(draft, shape[axis], count);
  if (listed) {
    shape[axis] = std::reduce(lengths.begin(), lengths.end());
  } else {
    const std::int64_t chunk = (shape[axis] + 1) / 2;
    // From opset 18 the last part may be shorter, as long as something is left for it.
    const std::int64_t missing = draft.opset() < 18 || chunk == 0 ? 0 : std::min(count, chunk) - 1;
    shape[axis] = chunk * count - draft.sizes.between(0, missing);
  }
  draft.add_data("input", shape);
  draft.spec.outputs = static_cast<int>(count);
  draft.set("axis", draft.spelled(axis, rank), 0);
  if (listed) draft.add_list("split", lengths, 13);
  if (!listed && draft.opset() >= 18) draft.spec.attributes["num_outputs"] = count;
}

struct Bounds {
  std::int64_t start;
  std::int64_t end;
};

// Mostly some elements, spelled from either end or from far outside.
Bounds slice_bounds(Random& random, std::int64_t extent, std::int64_t step, ElementType type) {
  const auto least = static_cast<std::int64_t>(range_of(type).min);
  const auto most = static_cast<std::int64_t>(range_of(type).max);
  const std::array edges{least,           least + 1,  -extent - 1, -extent,    std::int64_t{-1},
                         std::int64_t{0}, extent - 1, extent,      extent + 1, most};
  if (random.one_in(8)) return {random.pick(edges), random.pick(edges)};
  const auto spelled = [&](std::int64_t at) {
    if (at >= extent) return random.pick({extent, extent + 3, most});
    if (at < 0) return random.pick({-extent - 1, -extent - 9, least});
    return random.one_in(2) ? at - extent : at;
  };
  const std::int64_t low = random.between(0, std::min<std::int64_t>(extent / 3, 3));
  const std::int64_t high = extent - random.between(0, std::min<std::int64_t>(extent / 3, 3));
  if (step < 0) return {spelled(high == extent ? extent : high - 1), spelled(low - 1)};
  return {spelled(low == 0 && random.one_in(3) ? -1 : low), spelled(high)};
}

void slice(Draft& draft) {
  const std::int64_t rank = draft.rank(1);
  const bool listed = !draft.random.one_in(3);
  const bool stepped = draft.opset() >= 10 && draft.in_turn({true, true, false});
  // Without axes, the text asks for a start and an end on each.
  Integers axes = draft.axes(listed ? draft.random.between(1, rank) : rank, rank);
  if (!listed) std::ranges::sort(axes);
  const Shape shape = draft.shape(rank, axes[0]);
  const ElementType index_type = draft.opset() < 10 ? i64 : draft.index_type();
  Integers starts;
  Integers ends;
  Integers steps;
  for (const std::int64_t axis : axes) {
    std::int64_t step = stepped ? draft.values.pick({1, 1, 2, 3, -1, -1, -2, -3}) : 1;
    if (stepped && draft.values.one_in(20)) {
      step = draft.values.sign() * static_cast<std::int64_t>(range_of(index_type).max);
    }
    const Bounds bounds = slice_bounds(draft.values, shape[axis], step, index_type);
    starts.push_back(bounds.start);
    ends.push_back(bounds.end);
    steps.push_back(step);
  }
  draft.add_data("data", shape);
  draft.add_list("starts", starts, 10, index_type);
  draft.add_list("ends", ends, 10, index_type);
  if (listed) draft.add_list("axes", draft.spelled(axes, rank), 10, index_type);
  if (stepped) draft.add_list("steps", steps, 10, index_type);
}

// Within what the standard settles: a reflection stays short of the far end, and only a constant
// is added to an axis that is also cropped.
Bounds pad_amounts(Random& random, std::string_view mode, std::int64_t extent) {
  if (extent > 1 && random.one_in(5)) {
    const std::int64_t cut = -random.between(1, std::min<std::int64_t>(extent / 2, 3));
    const std::int64_t other = random.between(cut, mode == "constant" ? 3 : 0);
    return random.one_in(2) ? Bounds{cut, other} : Bounds{other, cut};
  }
  if (extent == 0 && mode != "constant") return {0, 0};
  const std::int64_t most = std::min<std::int64_t>(mode == "reflect" ? extent - 1 : 4, 4);
  return {random.between(0, most), random.between(0, most)};
}

void pad(Draft& draft) {
  const std::int64_t rank = draft.rank(1);
  const std::string mode = draft.in_turn(
      {"constant", "reflect", "edge", draft.opset() < 19 ? "reflect" : "wrap", "constant"});
  const bool listed = draft.opset() >= 18 && draft.random.one_in(2);
  const Integers axes = draft.axes(draft.random.between(1, std::min<std::int64_t>(rank, 3)), rank);
  const Shape shape = draft.shape(rank, axes[0]);
  const std::int64_t count = listed ? std::ssize(axes) : rank;
  Integers pads(2 * count);
  for (std::int64_t i = 0; i < std::ssize(axes); ++i) {
    const Bounds amounts = pad_amounts(draft.values, mode, shape[axes[i]]);
    pads[listed ? i : axes[i]] = amounts.start;
    pads[count + (listed ? i : axes[i])] = amounts.end;
  }
  draft.add_data("data", shape);
  draft.set("mode", mode, "constant");
  draft.add_list("pads", pads, 11);
  // The other modes must ignore a value, and f8e8m0 has no zero to default to.
  if (draft.random.one_in(mode == "constant" ? 2 : 8) || draft.type == f8e8m0) {
    if (draft.opset() < 11) {
      draft.spec.attributes["value"] = draft.random.pick({1.5F, -3.0F, 1024.0F});
    } else {
      draft.add({"constant_value", draft.type, {{}}, draft.random.one_in(2)});
    }
  }
  // libonnx cannot read constant axes of 32 bits.
  if (listed)
    draft.add(
        draft.list("axes", draft.spelled(axes, rank), draft.constant ? i64 : draft.index_type()));
}

void center_crop_pad(Draft& draft) {
  const std::int64_t rank = draft.rank(1, 4);
  const bool listed = draft.in_turn({true, false});
  Integers axes = draft.axes(listed ? draft.random.between(1, rank) : rank, rank);
  if (!listed) std::ranges::sort(axes);
  const Shape shape = draft.shape(rank, axes[0]);
  draft.add_data("input_data", shape);
  Integers wanted = axes;
  for (std::int64_t& entry : wanted) {
    entry = std::max<std::int64_t>(shape[entry] + draft.values.between(-3, 3), 1);
  }
  draft.add(draft.list("shape", wanted, draft.random.one_in(8) ? i32 : i64));
  if (listed) draft.spec.attributes["axes"] = draft.spelled(axes, rank);
}

void reverse_sequence(Draft& draft) {
  const std::int64_t time_axis = draft.in_turn({0, 1});
  const Shape shape = draft.shape(draft.rank(2), time_axis);
  draft.add_data("input", shape);
  draft.set("time_axis", time_axis, 0);
  draft.set("batch_axis", 1 - time_axis, 1);
  Integers lengths(shape[1 - time_axis]);
  for (std::int64_t& length : lengths) {
    length = draft.values.one_in(4) ? shape[time_axis] : draft.values.between(0, shape[time_axis]);
  }
  draft.add(draft.list("sequence_lens", lengths));
}

void trilu(Draft& draft) {
  const Shape shape = draft.shape(draft.rank(2));
  draft.add_data("input", shape);
  draft.set("upper", draft.in_turn({1, 0}), 1);
  if (draft.random.one_in(4)) return;
  // One that is cut to 32 bits would turn into a small one.
  const std::int64_t k = draft.values.one_in(12)
                             ? draft.values.sign() * ((std::int64_t{1} << 32) + 1)
                             : draft.values.between(-shape[shape.size() - 2] - 1, shape.back() + 1);
  draft.add({"k", i64, {{}}, draft.constant, {{k}}});
}

}  // namespace

std::span<const Generator> slicing_generators() {
  static constexpr std::array table{
      Generator{"Concat", "Movement", "", sweep<concat, 700>},
      Generator{"Split", "Movement", "VariadicSplit", sweep<split_up, 600>},
      Generator{"Slice", "Movement", "StridedSlice", sweep<slice, 1100>},
      Generator{"Pad", "Movement", "", sweep<pad, 1100>},
      Generator{"CenterCropPad", "Movement", "", sweep<center_crop_pad, 250>},
      Generator{"ReverseSequence", "Movement", "", sweep<reverse_sequence, 250>},
      Generator{"Trilu", "Movement", "", sweep<trilu, 300>},
  };
  return table;
}

}  // namespace plumb
