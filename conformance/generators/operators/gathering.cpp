#include <algorithm>
#include <numeric>

#include "conformance/generators/sweep.h"
#include "models/error.h"
#include "reference/indexing.h"

namespace plumb {
namespace {

using enum ElementType;

// Drawn indices would hardly ever land past what 16 bits can count.
void add_far_indices(Cases& cases) {
  const Integers far{1, long_axis - 1, -long_axis, long_axis - 2};
  const Shape shape = cases.op.ends_with("ND") ? Shape{4, 1} : Shape{4};
  CaseSpec spec{.opset = 13,
                .operands = {{"data", f32, {{long_axis}}}, {"indices", i64, {shape}, false, {far}}},
                .fills = {Fill::random}};
  if (cases.op.starts_with("Scatter")) spec.operands.push_back({"updates", f32, {{4}}});
  cases.add_sharp(std::move(spec));
}

// An empty axis has no index to give, so a tensor that is indexed there gets one place.
Shape indexable(Draft& draft, std::int64_t rank, std::int64_t first, std::int64_t count = 1) {
  Shape shape = draft.shape(rank, first + count - 1);
  std::replace(shape.begin() + first, shape.begin() + first + count, 0, 1);
  return shape;
}

// Small extents, which are sometimes 0 among the cases of empty tensors.
Shape index_shape(Draft& draft, std::int64_t rank) {
  Shape shape(rank);
  for (std::int64_t& extent : shape) extent = draft.sizes.between(1, rank == 1 ? 9 : 3);
  if (draft.extents == Extents::empty && rank > 0 && draft.sizes.one_in(2)) shape[0] = 0;
  return shape;
}

void gather(Draft& draft) {
  const std::int64_t rank = draft.rank(1, 4);
  const std::int64_t axis = draft.random.between(0, rank - 1);
  draft.add_data("data", indexable(draft, rank, axis));
  draft.add({"indices",
             draft.index_type(),
             {index_shape(draft, draft.in_turn({1, 2, 0, 1, 3}))},
             draft.constant});
  // A constant table with indices at run time, as in an embedding.
  draft.spec.operands[0].constant = draft.random.one_in(4) && !draft.constant;
  draft.set("axis", draft.spelled(axis, rank, 1), 0);
}

void array_feature_extractor(Draft& draft) {
  const std::int64_t rank = draft.rank(2, 4);
  draft.add_data("X", indexable(draft, rank, rank - 1));
  draft.add({"Y", i64, {{draft.sizes.between(1, 9)}}, draft.constant});
}

void compress(Draft& draft) {
  const std::int64_t rank = draft.rank(1, 4);
  const std::int64_t axis = draft.random.between(0, rank - 1);
  const bool flat = draft.in_turn({false, false, true});
  const Shape shape = draft.shape(rank, axis);
  draft.add_data("input", shape);
  const std::int64_t extent = flat ? element_count(shape) : shape[axis];
  const std::int64_t length = draft.random.one_in(3) ? draft.sizes.between(0, extent) : extent;
  draft.add({"condition", boolean, {{length}}, draft.constant});
  if (!flat) draft.spec.attributes["axis"] = draft.spelled(axis, rank);
}

// The indices may be shorter than the data on the other axes too.
void by_elements(Draft& draft, bool repeats) {
  const std::int64_t rank = draft.rank(1, 4);
  const std::int64_t axis = draft.random.between(0, rank - 1);
  const Shape shape = indexable(draft, rank, axis);
  Shape indices = shape;
  const bool shorter = draft.random.one_in(3);
  for (std::int64_t& extent : indices) {
    if (shorter && extent > 1) extent = draft.sizes.between(extent / 2, extent);
  }
  indices[axis] = draft.sizes.between(1, repeats ? 7 : std::min<std::int64_t>(shape[axis], 70));
  if (draft.extents == Extents::empty && draft.sizes.one_in(2)) indices[axis] = 0;
  draft.add_data("data", shape);
  draft.add({"indices", draft.index_type(), {indices}, draft.constant});
  draft.set("axis", draft.spelled(axis, rank, 1), 0);
}

void gather_elements(Draft& draft) { by_elements(draft, true); }

void gather_nd(Draft& draft) {
  const std::int64_t rank = draft.rank(1);
  const std::int64_t batch =
      draft.opset() < 12 ? 0 : std::min<std::int64_t>(draft.in_turn({1, 0, 2, 0}), rank - 1);
  const std::int64_t depth = draft.random.between(1, rank - batch);
  const Shape shape = indexable(draft, rank, batch, depth);
  Shape indices(shape.begin(), shape.begin() + batch);
  indices.append_range(index_shape(draft, draft.random.between(0, 2)));
  indices.push_back(depth);
  draft.add_data("data", shape);
  draft.add({"indices", i64, {indices}, draft.constant});
  if (draft.opset() >= 12) draft.set("batch_dims", batch, 0);
}

std::string reduction_for(Draft& draft) {
  if (draft.opset() < 16 || draft.type == string || draft.type == boolean) return "none";
  return draft.opset() < 18 ? draft.in_turn({"none", "add", "mul"})
                            : draft.in_turn({"none", "add", "mul", "max", "min"});
}

void add_updates(Draft& draft, const Shape& shape, const std::string& reduction) {
  draft.add({"updates", draft.type, {shape}, draft.random.one_in(4) && draft.constant});
  if (draft.opset() >= 16) draft.set("reduction", reduction, "none");
  if (reduction == "add" || reduction == "mul") draft.spec.fills = {Fill::ints, Fill::random};
  if (reduction == "max" || reduction == "min") {
    draft.spec.fills = {Fill::random, reduction == "max" ? Fill::negative : Fill::positive,
                        Fill::extremes};
  }
}

void scatter_elements(Draft& draft) {
  const std::string reduction = reduction_for(draft);
  by_elements(draft, reduction != "none");
  add_updates(draft, Shape(draft.spec.operands[1].shape()), reduction);
}

void scatter_nd(Draft& draft) {
  const std::string reduction = reduction_for(draft);
  const std::int64_t rank = draft.rank(1, 4);
  const std::int64_t depth = draft.random.between(1, rank);
  const Shape shape = indexable(draft, rank, 0, depth);
  Shape updates = index_shape(draft, draft.random.between(0, 2));
  while (reduction == "none" &&
         element_count(updates) > element_count(std::span(shape).first(depth))) {
    --*std::ranges::max_element(updates);
  }
  Shape indices = updates;
  indices.push_back(depth);
  updates.insert(updates.end(), shape.begin() + depth, shape.end());
  draft.add_data("data", shape);
  draft.add({"indices", i64, {indices}, draft.constant});
  add_updates(draft, updates, reduction);
}

// Thousands of updates on three elements: workers that collide lose some of them.
template <void (*draw)(Draft&)>
void scatters(Cases& cases) {
  Sweep{draw, 800}.add_to(cases);
  add_far_indices(cases);
  cases.section("collisions");
  const Shape indices = cases.op == "ScatterND" ? Shape{4099, 1} : Shape{4099};
  for (const ElementType type : {f32, i32, i64}) {
    cases.add_sharp({.opset = 18,
                     .operands = {{"data", type, {{3}}},
                                  {"indices", i64, {indices}},
                                  {"updates", type, {{4099}}}},
                     .attributes = {{"reduction", "add"}},
                     .fills = {Fill::ints, Fill::ints}});
  }
}

template <void (*draw)(Draft&), int count>
void gathers(Cases& cases) {
  Sweep{draw, count}.add_to(cases);
  add_far_indices(cases);
}

void tensor_scatter(Draft& draft) {
  const std::int64_t rank = draft.rank(2);
  const std::int64_t axis =
      rank > 2 && draft.random.one_in(2) ? rank - 2 : draft.random.between(1, rank - 1);
  const bool circular = draft.in_turn({false, true});
  Shape shape = indexable(draft, rank, axis);
  draft.add_data("past_cache", shape);
  const std::int64_t capacity = shape[axis];
  shape[axis] = draft.sizes.one_in(3) ? 1 : draft.sizes.between(1, capacity);
  draft.add_data("update", shape);
  draft.set("axis", draft.spelled(axis, rank), -2);
  draft.set("mode", circular ? "circular" : "linear", "linear");
  Integers starts(shape[0]);
  for (std::int64_t& start : starts) {
    const std::int64_t last = circular ? 2 * capacity : capacity - shape[axis];
    start = draft.values.one_in(4) ? last : draft.values.between(0, last);
  }
  if (!draft.random.one_in(5)) draft.add(draft.list("write_indices", starts));
}

// Draws places on an axis: often its ends, and counted from the back where that is allowed.
class Places {
 public:
  Places(const CaseSpec& spec, Random& random, std::int64_t extent)
      : random_(random), extent_(extent), negatives_(spec.opset >= 11) {
    const auto reduction = spec.attributes.find("reduction");
    const bool reduces =
        reduction != spec.attributes.end() && std::get<std::string>(reduction->second) != "none";
    if (spec.op.starts_with("Scatter") && !reduces) {
      unused_.resize(extent);
      std::ranges::iota(unused_, 0);
    }
  }

  // A scatter without a reduction gets no place twice, until the next restart.
  std::int64_t next() {
    if (used_ >= extent_) fail("there are more indices than places for them");
    const std::int64_t at = random_.one_in(3) ? random_.pick({used_, extent_ - 1})
                                              : random_.between(used_, extent_ - 1);
    if (unused_.empty()) return at;
    std::swap(unused_[used_], unused_[at]);
    return unused_[used_++];
  }
  void restart() { used_ = 0; }

  std::int64_t spelled(std::int64_t index, std::int64_t extent) {
    return negatives_ && random_.one_in(2) ? index - extent : index;
  }

 private:
  Random& random_;
  std::int64_t extent_;
  bool negatives_;
  Integers unused_;
  std::int64_t used_ = 0;
};

Integers axis_indices(const CaseSpec& spec, const Shape& data, const Draw& draw) {
  const bool features = spec.op.ends_with("Extractor");
  const std::size_t axis =
      reference::normalize_axis(integer_of(spec, "axis", features ? -1 : 0), data.size());
  Integers indices(element_count(draw.shape));
  const auto lines = spec.op.starts_with("Scatter") && axis < draw.shape.size()
                         ? reference::Lines::along(draw.shape, axis, axis + 1)
                         : reference::Lines{1, std::ssize(indices), 1};
  Places places(spec, draw.random, data[axis]);
  for (std::int64_t line = 0; line < lines.count; ++line, places.restart()) {
    for (std::int64_t i = 0; i < lines.length; ++i) {
      indices[lines.position(line, i)] = places.spelled(places.next(), data[axis]);
    }
  }
  return indices;
}

Integers tuple_indices(const CaseSpec& spec, const Shape& data, const Draw& draw) {
  const std::int64_t batch = integer_of(spec, "batch_dims", 0);
  if (draw.shape.empty() || batch < 0 || batch + draw.shape.back() > std::ssize(data)) {
    fail("the indices name more axes than the data has");
  }
  const auto extents = std::span(data).subspan(batch, draw.shape.back());
  Places places(spec, draw.random, element_count(extents));
  Integers indices;
  while (std::ssize(indices) < element_count(draw.shape)) {
    const Integers tuple = reference::unravel(places.next(), extents);
    for (std::size_t i = 0; i < tuple.size(); ++i) {
      indices.push_back(places.spelled(tuple[i], extents[i]));
    }
  }
  return indices;
}

// Integer sums and products stay inside their type.
Tensor fill_reduced(std::string_view reduction, std::string_view operand, Draw draw) {
  if (reduction == "add") draw.spare_bits = 4;
  if (reduction != "mul") return draw.tensor();
  draw.largest_int = 2;
  draw.spare_bits = std::min(info(draw.type).bits - 3, 16);
  if (is_real(draw.type)) {
    if (draw.fill != Fill::random) return draw.tensor();
    return draw.reals([&] {
      const int sign = draw.random.sign();
      return sign * draw.random.uniform(0.5, 1.5);
    });
  }
  if (operand != "updates") return draw.tensor();
  const int third = info(draw.type).bits == 8 ? 1 : 3;
  const int fourth = is_signed(draw.type) ? -1 : 1;
  return draw.integers([&] { return draw.random.pick({1, 2, third, fourth}); });
}

Tensor fill(const CaseSpec& spec, std::string_view operand, Draw draw) {
  if (operand == "indices" || operand == "Y") {
    const Shape& data = spec.operands[0].shape(draw.data_set);
    return Tensor::from_integers(
        draw.type, draw.shape,
        spec.op.ends_with("ND") ? tuple_indices(spec, data, draw) : axis_indices(spec, data, draw));
  }
  const auto reduction = spec.attributes.find("reduction");
  if (reduction == spec.attributes.end()) return draw.tensor();
  return fill_reduced(std::get<std::string>(reduction->second), operand, draw);
}

}  // namespace

std::span<const Generator> gathering_generators() {
  static constexpr std::array table{
      Generator{"Gather", "Indexing", "", gathers<gather, 800>, fill},
      Generator{"GatherElements", "Indexing", "", gathers<gather_elements, 500>, fill},
      Generator{"GatherND", "Indexing", "", gathers<gather_nd, 500>, fill},
      Generator{"Compress", "Indexing", "", sweep<compress, 250>},
      Generator{"ai.onnx.ml.ArrayFeatureExtractor", "Indexing", "",
                sweep<array_feature_extractor, 80>, fill},
      Generator{"Scatter", "Indexing", "", sweep<scatter_elements, 150>, fill},
      Generator{"ScatterElements", "Indexing", "ScatterElementsUpdate", scatters<scatter_elements>,
                fill},
      Generator{"ScatterND", "Indexing", "ScatterNDUpdate", scatters<scatter_nd>, fill},
      Generator{"TensorScatter", "Indexing", "", sweep<tensor_scatter, 300>},
  };
  return table;
}

}  // namespace plumb
