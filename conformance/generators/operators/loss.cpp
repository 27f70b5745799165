#include "conformance/generators/logits.h"
#include "conformance/generators/sweep.h"

namespace plumb {
namespace {

using enum ElementType;

void give_samples(Draft& draft, std::vector<Shape> shapes) {
  // SoftmaxCrossEntropyLoss is defined by the other loss, which takes bf16 only from opset 22.
  if (draft.type == bf16) draft.spec.opset = 22;
  draft.input(0, draft.type, shapes);
  for (Shape& shape : shapes) shape.erase(shape.begin() + 1);
  draft.input(1, draft.random.pick({i32, i64, i64}), std::move(shapes));
}

void draw_loss(Draft& draft) {
  const std::int64_t rank = draft.random.pick({2, 2, 2, 3, 3, 4, 5});
  Shape shape = draft.any_shape(rank);
  if (shape[1] == 1) return draft.drop();
  draft.maybe<std::string>("reduction", {"none", "none", "sum", "mean"});
  // The mean of nothing is undefined.
  if (node_of(draft.spec).word("reduction") != "mean" && draft.rarely(25)) shape[0] = 0;
  Integers free_axes = every_axis(rank);
  std::erase(free_axes, 1);
  give_samples(draft, draft.varied(shape, free_axes));
  if (draft.random.one_in(2)) draft.parameter(2, draft.type, {shape[1]});
  if (draft.random.one_in(2)) {
    draft.spec.attributes["ignore_index"] =
        draft.random.pick<std::int64_t>({0, shape[1] - 1, shape[1], -1, -100});
  }
  if (draft.spec.op == "NegativeLogLikelihoodLoss") {
    draft.fills({{Fill::negative, Fill::random}, {Fill::ints, Fill::negative}});
    return;
  }
  if (draft.random.one_in(2)) draft.spec.outputs = 2;
  draft.fills({{Fill::random, Fill::wide}, {Fill::random, Fill::scaled}});
}

void loss(Cases& cases) {
  Sweep{draw_loss, 500}.add_whole_to(cases);
  Random random = cases.section("long");
  for_common_reals(cases, [&](ElementType type, int /*opset*/) {
    for (const Shape& shape : {Shape{2, long_axis}, {4099, 3}, {1, 2, 129, 128}}) {
      Draft draft = Draft::sharp_one(cases, random, type);
      give_samples(draft, {shape});
      draft.spec.fills = {Fill::negative};
      cases.add(draft.spec);
    }
  });
}

// A quarter of the labels are ignored, but never the first, and the last class is a common one.
Tensor fill_loss(const CaseSpec& spec, std::string_view operand, Draw draw) {
  const Shape& scores = spec.operands[0].shape(draw.data_set);
  const std::int64_t classes = scores.size() > 1 ? scores[1] : 1;
  if (operand == "scores") return draw_logits(draw, classes);
  if (operand.starts_with("weight")) draw.fill = Fill::positive;
  if (is_real(draw.type)) return draw.tensor();
  const Node node{.attributes = spec.attributes};
  const std::int64_t ignored = node.integer_or("ignore_index", classes);
  bool first = true;
  return draw.integers([&] {
    const std::int64_t label =
        draw.random.one_in(4) ? classes - 1 : draw.random.between(0, classes - 1);
    if (std::exchange(first, false)) return label != ignored ? label : label == 0 ? classes - 1 : 0;
    return node.has("ignore_index") && draw.random.one_in(4) ? ignored : label;
  });
}

}  // namespace

std::span<const Generator> loss_generators() {
  static constexpr std::array table{
      Generator{"NegativeLogLikelihoodLoss", "Loss", "", loss, fill_loss},
      Generator{"SoftmaxCrossEntropyLoss", "Loss", "", loss, fill_loss},
  };
  return table;
}

}  // namespace plumb
