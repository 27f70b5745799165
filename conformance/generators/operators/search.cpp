#include <algorithm>

#include "conformance/generators/sweep.h"

namespace plumb {
namespace {

using enum ElementType;

void draw_top_k(Draft& draft) {
  Random& random = draft.random;
  const std::int64_t rank = random.between(1, 4);
  Shape shape = draft.any_shape(rank);
  const std::int64_t axis = random.one_in(3) ? rank - 1 : random.between(0, rank - 1);
  if (axis < rank - 1 || random.one_in(2)) {
    draft.spec.attributes["axis"] = draft.spelled(axis, rank);
  }
  if (rank > 1 && draft.rarely(30)) shape[(axis + 1) % rank] = 0;
  draft.maybe<std::int64_t>("largest", {0, 1});
  draft.maybe<std::int64_t>("sorted", {0, 1});
  draft.input(0, draft.type, draft.varied(shape, {axis}));
  draft.spec.fills = {Fill::random, Fill::ties, Fill::extremes};
  const auto count = random.pick<std::int64_t>({1, random.between(1, shape[axis]), shape[axis]});
  if (draft.knows("k")) {
    draft.spec.attributes["k"] = count;
    return;
  }
  Operand& k = draft.parameter(1, i64, {1});
  k.values = {{count}};
  if (!k.constant && draft.spec.operands[0].shapes.size() == 1) {
    k.values = {{count}, {random.between(1, shape[axis])}, {count}};
  }
}

void top_k(Cases& cases) {
  Sweep{draw_top_k, 500}.add_whole_to(cases);
  cases.section("sizes");
  for (const auto& [type, shape, count] :
       {std::tuple{f32, Shape{3, 1000}, 5}, {f32, {long_axis}, 300}, {f16, {2, 4099}, 4099}}) {
    cases.add({.opset = 11,
               .operands = {{"X", type, {shape}}, {"K", i64, {{1}}, true, {{count}}}},
               .fills = {Fill::random, Fill::ties, Fill::extremes}});
  }
}

std::vector<Fill> sparse_fills() { return {Fill::ties, Fill::zeros, Fill::wide, Fill::extremes}; }

void draw_non_zero(Draft& draft) {
  const std::int64_t rank = draft.random.between(1, 5);
  Shape shape = draft.any_shape(rank);
  if (draft.rarely(12)) shape[draft.random.between(0, rank - 1)] = 0;
  draft.input(0, draft.type, draft.varied(shape, every_axis(rank)));
  draft.spec.fills = sparse_fills();
}

void non_zero(Cases& cases) {
  Sweep{draw_non_zero, 250}.add_whole_to(cases);
  cases.section("sizes");
  for (const ElementType type : {f32, boolean}) {
    for (const Shape& shape : {Shape{3, 129}, {long_axis}}) {
      cases.add({.opset = 13, .operands = {{"X", type, {shape}}}, .fills = sparse_fills()});
    }
  }
}

void draw_unique(Draft& draft) {
  Random& random = draft.random;
  const std::int64_t rank = random.between(1, 4);
  Shape shape = draft.any_shape(rank, 150);
  const std::int64_t axis = random.between(0, rank - 1);
  if (random.one_in(2)) draft.spec.attributes["axis"] = draft.spelled(axis, rank);
  if (draft.rarely(25)) shape[axis] = 0;
  draft.maybe<std::int64_t>("sorted", {0, 0, 1});
  draft.input(0, draft.type, draft.varied(shape, {axis}));
  draft.spec.outputs = draft.rarely(3) ? static_cast<int>(random.between(1, 3)) : 4;
  if (draft.spec.outputs == 4 && draft.rarely(4))
    draft.spec.omitted_outputs = random.pick({2, 4, 6});
  draft.fills({{Fill::ties, Fill::random, Fill::ints}, {Fill::extremes, Fill::offset}});
}

void unique(Cases& cases) {
  Sweep{draw_unique, 600}.add_whole_to(cases);
  cases.section("sizes");
  cases.add({.opset = 11,
             .operands = {{"X", i64, {{long_axis}}}},
             .fills = {Fill::random, Fill::zeros},
             .outputs = 4});
}

// Half of the slices along the axis repeat an earlier one.
Tensor fill_repeats(const CaseSpec& spec, std::string_view /*operand*/, Draw draw) {
  const Tensor drawn = draw.tensor();
  const std::int64_t rank = std::ssize(draw.shape);
  const std::int64_t written = integer_of(spec, "axis", rank);
  if (drawn.size() == 0 || written < -rank || written >= rank) return drawn;
  const std::int64_t axis = (written + rank) % rank;
  const std::int64_t run = element_count(std::span(draw.shape).subspan(axis + 1));
  const std::size_t bytes = byte_size(draw.type, {&run, 1});
  const std::int64_t length = draw.shape[axis];
  for (std::int64_t slice = 1; slice < length; ++slice) {
    if (draw.random.one_in(2)) continue;
    const std::int64_t source = draw.random.between(0, slice - 1);
    for (std::int64_t block = 0; block < drawn.size() / run; block += length) {
      std::ranges::copy(drawn.bytes().subspan((block + source) * bytes, bytes),
                        drawn.data() + (block + slice) * bytes);
    }
  }
  return drawn;
}

void draw_suppression(Draft& draft) {
  Random& random = draft.random;
  const std::int64_t count = draft.rarely(40) ? 0 : draft.rarely(40) ? 300 : draft.any_shape(1)[0];
  const std::int64_t classes = random.between(1, 3);
  auto shapes = draft.varied({random.between(1, 3), count, 4}, {0, 1});
  draft.input(0, f32, shapes);
  for (Shape& shape : shapes) shape = {shape[0], classes, shape[1]};
  draft.input(1, f32, shapes);
  draft.maybe_flag("center_point_box");
  const Shape one = draft.rarely(3) ? Shape() : Shape{1};
  if (!draft.rarely(20)) {
    draft.parameter(2, i64, one).values = {
        {draft.rarely(20) ? 0 : random.pick<std::int64_t>({1, 3, 10, count + 1, 1000})}};
  }
  if (!draft.rarely(6))
    draft.parameter(3, f32, one).reals = {{random.pick({0.0, 0.25, 0.3, 0.5, 0.5, 0.7, 1.0})}};
  if (random.one_in(2))
    draft.parameter(4, f32, one).reals = {{random.pick({-0.1, 0.0, 0.4, 0.6, 2.0})}};
  draft.fills({{Fill::random, Fill::ints}, {Fill::ties, Fill::negative}});
}

void suppression(Cases& cases) { Sweep{draw_suppression, 500}.add_whole_to(cases); }

// Scores differ from each other. With Fill::ties they repeat, and boxes are equal or apart, so that
// every order keeps as many. Whole coordinates give overlaps that equal a threshold exactly.
Tensor fill_boxes(const CaseSpec& spec, std::string_view operand, Draw draw) {
  Random& random = draw.random;
  if (operand == "scores") {
    if (draw.fill == Fill::ties) return draw.reals([&] { return random.pick({0.25, 0.5, 0.75}); });
    Integers ranks = every_axis(element_count(draw.shape));
    random.shuffle(ranks);
    auto rank = ranks.begin();
    return draw.reals([&] {
      return (static_cast<double>(*rank++) + 0.37) / static_cast<double>(ranks.size()) -
             (draw.fill == Fill::negative ? 1 : 0);
    });
  }
  if (operand != "boxes") return draw.tensor();
  const bool centred = integer_of(spec, "center_point_box", 0) != 0;
  std::array<double, 4> box{};
  std::size_t count = 0;
  return draw.reals([&] {
    for (std::size_t k = 0; count % 4 == 0 && k < 2; ++k) {
      double start = random.uniform(-2, 2);
      double size = random.uniform(1, 5);
      if (draw.fill == Fill::ints || draw.fill == Fill::ties) {
        start = std::floor(start) * (draw.fill == Fill::ties ? 3 : 1);
        size = draw.fill == Fill::ties ? 2 : std::floor(size);
      }
      box[k] = centred ? start + size / 2 : start;
      box[k + 2] = centred ? size : start + size;
      // Any two opposite corners name a box.
      if (!centred && draw.fill != Fill::random && random.one_in(4)) std::swap(box[k], box[k + 2]);
    }
    return box[count++ % 4];
  });
}

}  // namespace

std::span<const Generator> search_generators() {
  static constexpr std::array table{
      Generator{"TopK", "Search", "", top_k},
      Generator{"NonZero", "Search", "", non_zero},
      Generator{"Unique", "Search", "", unique, fill_repeats},
      Generator{"NonMaxSuppression", "Search", "", suppression, fill_boxes},
  };
  return table;
}

}  // namespace plumb
