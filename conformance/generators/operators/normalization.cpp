#include <algorithm>

#include "conformance/generators/sweep.h"
#include "models/schema.h"

namespace plumb {
namespace {

using enum ElementType;
using enum Fill;

// How many elements share one mean.
std::int64_t row_length(const CaseSpec& spec, const Shape& shape) {
  const Node node = node_of(spec);
  Integers axes = every_axis(std::ssize(shape));
  if (spec.op == "MeanVarianceNormalization") return elements_along(shape, node.integers("axes"));
  const std::int64_t first = spec.op == "GroupNormalization"          ? 1
                             : node.schema->defaults.contains("axis") ? node.integer("axis")
                                                                      : 2;
  std::erase_if(axes,
                [&](auto axis) { return axis < (first < 0 ? first + std::ssize(shape) : first); });
  if (spec.op == "BatchNormalization") axes.push_back(0);
  return elements_along(shape, axes) / std::max<std::int64_t>(node.integer_or("num_groups", 1), 1);
}

bool has_coarse_stage(const CaseSpec& spec) {
  return integer_of(spec, "stash_type", 0) == static_cast<int>(bf16);
}

// A large mean gets cases of its own, so that a one-pass variance fails no other case.
void finish(Draft& draft, bool has_statistics = true) {
  draft.maybe("epsilon", {1e-5F, 1e-2F, 1e-12F});
  draft.fills({{random, positive, scaled}, {offset, offset, offset}, {scaled, scaled, peak}});
  const bool coarse = has_coarse_stage(draft.spec);
  if (coarse) draft.spec.fills = {random, scaled};
  if (!has_statistics) return;
  // A row of one or two gives the same result whatever it holds.
  for (const Shape& shape : draft.spec.operands[0].shapes) {
    if (row_length(draft.spec, shape) < (coarse ? 8 : 3)) draft.drop();
  }
}

void maybe_stash_type(Draft& draft) {
  const bool listed = draft.spec.op == "LayerNormalization";
  if (draft.random.one_in(2)) return;
  const ElementType stash = draft.rarely(6) ? bf16 : draft.type == f64 && !listed ? f64 : f32;
  draft.spec.attributes["stash_type"] = static_cast<std::int64_t>(stash);
}

// Batch, channels and space, of which the channels stay the same from run to run.
Shape draw_image(Draft& draft, std::int64_t rank, bool may_be_empty, std::int64_t channels = 0) {
  Shape shape = draft.any_shape(rank, channels == 0 ? 500 : 100);
  if (channels > 0) shape[1] = channels;
  const bool empty = may_be_empty && draft.rarely(40);
  if (empty) shape[0] = 0;
  Integers free_axes = empty ? Integers() : every_axis(rank);
  std::erase(free_axes, 1);
  draft.input(0, draft.type, draft.varied(shape, free_axes));
  return shape;
}

void draw_batch(Draft& draft) {
  const std::int64_t rank =
      draft.rarely(25) && draft.opset() >= 9 ? 1 : draft.random.pick({2, 3, 4, 4, 4, 5});
  const bool training = draft.random.one_in(3);
  const Shape shape = draw_image(draft, rank, !training);
  Shape statistics{rank == 1 ? 1 : shape[1]};
  if (!training && draft.spec.operands[0].shapes.size() == 1) {
    draft.maybe<std::int64_t>("spatial", {0, 1});
    if (node_of(draft.spec).integer_or("spatial", 1) == 0)
      statistics.assign(shape.begin() + 1, shape.end());
  }
  for (const std::size_t first : {1, 3}) {
    const ElementType type = draft.type_for(first);
    const bool constant = draft.parameter(first, type, statistics).constant;
    draft.parameter(first + 1, type, statistics).constant = constant;
  }
  if (draft.knows("training_mode") && (training || draft.random.one_in(4))) {
    draft.spec.attributes["training_mode"] = training ? 1 : 0;
  }
  if (training) draft.spec.outputs = draft.knows("training_mode") ? 3 : 5;
  draft.maybe("momentum", {0.5F, 0.99F});
  finish(draft, training);
}

void draw_instance(Draft& draft) {
  const Shape shape = draw_image(draft, draft.random.pick({3, 4, 4, 5}), true);
  for (const std::size_t input : {1, 2}) draft.parameter(input, draft.type, {shape[1]});
  finish(draft);
}

void draw_group(Draft& draft) {
  const std::int64_t groups = draft.random.pick({1, 2, 3, 4, 8});
  const std::int64_t channels = groups * draft.random.pick({1, 2, 3, 5});
  draw_image(draft, draft.random.pick({2, 3, 4, 4, 5}), true, channels);
  for (const std::size_t input : {1, 2}) draft.parameter(input, draft.type, {channels});
  draft.spec.attributes["num_groups"] = groups;
  maybe_stash_type(draft);
  finish(draft);
}

// LayerNormalization and RMSNormalization.
void draw_layer(Draft& draft) {
  const bool layer = draft.spec.op == "LayerNormalization";
  const std::int64_t rank = draft.random.pick({1, 2, 2, 3, 3, 3, 4, 5});
  Shape shape = draft.any_shape(rank);
  const std::int64_t axis = draft.random.one_in(2) ? rank - 1 : draft.random.between(0, rank - 1);
  if (axis < rank - 1 || draft.random.one_in(2)) {
    draft.spec.attributes["axis"] = draft.spelled(axis, rank);
  }
  if (axis > 0 && draft.rarely(30)) shape[0] = 0;
  const auto shapes = draft.varied(shape, every_axis(axis));
  draft.input(0, draft.type, shapes);
  const auto broadcasting = [&] {
    if (!draft.rarely(5)) return Shape(shape.begin() + axis, shape.end());
    const std::int64_t first = layer && shapes.size() == 1 ? 0 : axis;
    Shape part(shape.begin() + draft.random.between(first, rank), shape.end());
    for (std::int64_t& extent : part) extent = draft.random.one_in(3) ? 1 : extent;
    return part;
  };
  // RMSNormalization's schema lets the scale have another type, but libonnx then refuses the model.
  draft.parameter(1, draft.type, broadcasting());
  if (layer && !draft.rarely(3)) draft.parameter(2, draft.type, broadcasting());
  if (layer && draft.random.one_in(2)) {
    draft.spec.outputs = draft.random.pick({2, 3, 3, 3});
    if (draft.spec.outputs == 3 && draft.rarely(4)) draft.spec.omitted_outputs = 2;
  }
  maybe_stash_type(draft);
  finish(draft);
}

void draw_mean_variance(Draft& draft) {
  const bool by_default = draft.random.one_in(4);
  const std::int64_t rank = by_default ? 4 : draft.random.between(1, 5);
  draft.input(0, draft.type, draft.varied(draft.any_shape(rank), every_axis(rank)));
  if (!by_default) {
    draft.spec.attributes["axes"] = draft.spelled(draft.some_axes(rank), rank);
  }
  finish(draft);
}

void draw_lp(Draft& draft) {
  const std::int64_t rank = draft.random.pick({1, 2, 2, 3, 4});
  Shape shape = draft.any_shape(rank);
  if (draft.rarely(30)) shape[draft.random.between(0, rank - 1)] = 0;
  draft.input(0, draft.type, draft.varied(shape, every_axis(rank)));
  if (!draft.rarely(4)) {
    draft.spec.attributes["axis"] = draft.spelled(draft.random.between(0, rank - 1), rank);
  }
  draft.maybe<std::int64_t>("p", {1, 1, 2});
  draft.fills({{random, negative}, {scaled, scaled}, {ties, zeros}});
}

void draw_lrn(Draft& draft) {
  draw_image(draft, draft.random.pick({3, 4, 4, 4, 4, 4, 5}), true);
  draft.spec.attributes["size"] = draft.random.pick({1, 2, 3, 3, 4, 5, 5, 7, 9});
  draft.maybe("alpha", {0.5F, 2.0F, 0.01F});
  draft.maybe("beta", {0.5F, 0.75F, 1.0F, 1.3F});
  draft.maybe("bias", {2.0F, 0.25F});
  draft.fills({{random, ints, positive}, {scaled, scaled}});
}

// Rows whose length passes what f16 can count, and the widths of real networks.
void long_rows(Cases& cases) {
  const std::string& op = cases.op;
  const bool trailing = op == "LayerNormalization" || op == "RMSNormalization";
  Random numbers = cases.section("long");
  for_common_reals(cases, [&](ElementType type, int /*opset*/) {
    for (const Shape& shape : {Shape{1, 1, 1, long_axis}, {2, 3, 1, 768}, {1, 2, 1, 4099}}) {
      Draft draft = Draft::sharp_one(cases, numbers, type);
      draft.input(0, type, {shape});
      const std::size_t inputs = schema_of(op, draft.opset()).inputs.size();
      for (std::size_t i = 1; i < inputs; ++i) draft.parameter(i, type, {shape[trailing ? 3 : 1]});
      if (draft.knows("num_groups")) draft.spec.attributes["num_groups"] = 1;
      if (draft.knows("axes")) draft.spec.attributes["axes"] = Integers{0, 2, 3};
      if (draft.knows("size")) draft.spec.attributes["size"] = 3;
      if (draft.knows("training_mode")) {
        draft.spec.attributes["training_mode"] = 1;
        draft.spec.outputs = 3;
      }
      draft.spec.fills = {positive, shape[3] == long_axis ? ints : peak};
      const bool sharp = type == f16 && shape[3] == long_axis;
      sharp ? cases.add_sharp(draft.spec) : cases.add(draft.spec);
    }
  });
}

template <void (*draw)(Draft&), int count>
void generate(Cases& cases) {
  Sweep{draw, count}.add_whole_to(cases);
  long_rows(cases);
}

// Beside a spread of 1: the largest mean at which the bound is still narrow and the type still
// shows the spread, and a quarter of it in each further data set.
double large_mean(const CaseSpec& spec, const Draw& draw) {
  const Operand& x = spec.operands[0];
  const bool wide =
      std::ranges::all_of(spec.operands, [](auto& o) { return o.type == f64; }) &&
      node_of(spec).integer_or("stash_type", static_cast<int>(f64)) == static_cast<int>(f64);
  const auto length = static_cast<double>(row_length(spec, x.shape(draw.data_set)));
  const double mean = std::min((wide ? 0x1p42 : 0x1p18) / (length + 16),
                               power_of_two(info(x.type).format.fraction_bits - 3));
  return mean * power_of_two(-2 * static_cast<int>(draw.data_set % 3));
}

Tensor fill_normalized(const CaseSpec& spec, std::string_view operand, Draw draw) {
  if (!is_real(draw.type) || !is_real(spec.operands[0].type)) return draw.tensor();
  Random& numbers = draw.random;
  const bool data = operand == spec.operands[0].name;
  if (draw.fill == offset && (data || operand.ends_with("mean"))) {
    const double mean = large_mean(spec, draw);
    return draw.reals([&] { return mean + numbers.uniform(-1, 1); });
  }
  if (operand.ends_with("var")) {
    // Now and then epsilon is all that keeps the divisor from zero.
    return draw.reals([&] { return numbers.uniform(0.25, 2) * (numbers.one_in(8) ? 0x1p-13 : 1); });
  }
  // A mean near zero would be lost in the rounding of a 16-bit first stage.
  if (data && draw.fill == random && has_coarse_stage(spec)) {
    return draw.reals([&] { return numbers.uniform(-0.5, 1); });
  }
  // By turns so small that epsilon counts, and so large that f16 cannot hold the squares.
  draw.scale = draw.data_set % 2 == 0 ? 0x1p-7 : draw.type == f16 ? 512 : 0x1p20;
  if (!data) draw.fill = random;
  return draw.tensor();
}

}  // namespace

std::span<const Generator> normalization_generators() {
  constexpr std::string_view family = "Normalization";
  constexpr auto fill = fill_normalized;
  static constexpr std::array table{
      Generator{"BatchNormalization", family, "BatchNormInference", generate<draw_batch, 800>, fill,
                true},
      Generator{"InstanceNormalization", family, "", generate<draw_instance, 400>, fill, true},
      Generator{"GroupNormalization", family, "", generate<draw_group, 500>, fill, true},
      Generator{"LayerNormalization", family, "", generate<draw_layer, 900>, fill},
      Generator{"RMSNormalization", family, "", generate<draw_layer, 550>, fill},
      Generator{"MeanVarianceNormalization", family, "MVN", generate<draw_mean_variance, 350>,
                fill},
      Generator{"LpNormalization", family, "NormalizeL2", generate<draw_lp, 350>, fill},
      Generator{"LRN", family, "", generate<draw_lrn, 400>, fill, true},
  };
  return table;
}

}  // namespace plumb
