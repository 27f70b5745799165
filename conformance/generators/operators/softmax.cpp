#include "conformance/generators/logits.h"
#include "conformance/generators/sweep.h"

namespace plumb {
namespace {

std::vector<Fill> fills_for(std::string_view op) {
  if (op == "Hardmax") return {Fill::random, Fill::ties, Fill::scaled, Fill::extremes};
  return {Fill::random, Fill::scaled, Fill::wide, Fill::extremes};
}

void draw_softmax(Draft& draft) {
  const std::int64_t rank = draft.random.pick({1, 2, 2, 3, 3, 4, 4, 5});
  Shape shape = draft.any_shape(rank, 300);
  // The default axis is 1 before version 13.
  if (!draft.rarely(5) || (rank == 1 && draft.opset() < 13)) {
    draft.spec.attributes["axis"] = draft.spelled(draft.random.between(0, rank - 1), rank);
  }
  const std::int64_t axis = (node_of(draft.spec).integer("axis") + rank) % rank;
  // A row of one gives zero, beside which no bound is narrow.
  if (draft.spec.op == "LogSoftmax" && shape[axis] == 1) return draft.drop();
  if (draft.rarely(30)) shape[draft.random.between(0, rank - 1)] = 0;
  draft.input(0, draft.type, draft.varied(shape, every_axis(rank)));
  draft.spec.fills = fills_for(draft.spec.op);
}

void softmax(Cases& cases) {
  Sweep{draw_softmax, 500}.add_whole_to(cases);
  // Old versions take the axes after it too.
  cases.add_sharp({.opset = 11,
                   .operands = {{"input", ElementType::f32, {{2, 3, 5}}}},
                   .attributes = {{"axis", 1}},
                   .fills = fills_for(cases.op)});
  for_common_reals(cases, [&](ElementType type, int opset) {
    const auto add = [&](std::vector<Shape> shapes, Attributes attributes) {
      cases.add({.opset = opset,
                 .operands = {{"input", type, std::move(shapes)}},
                 .attributes = std::move(attributes),
                 .fills = fills_for(cases.op)});
    };
    for (const std::int64_t size : tail_sizes) {
      add({{3, size}}, {});
      add({{2, size, 3}}, {{"axis", 1}});
      add({{2, 3, size}}, {{"axis", 1}});
    }
    for (const Shape& shape : {Shape{0, 3}, {3, 0}, {9, 1025}, {5, 4099}, {1, long_axis}}) {
      cases.section("sizes", type == ElementType::f32 && shape[1] != long_axis ? 1 : 0);
      add({shape}, {});
    }
    add({{2, 3}, {5, 200}, {200, 5}, {2, 3}}, {});
  });
}

Tensor fill_logits(const CaseSpec& /*spec*/, std::string_view /*operand*/, Draw draw) {
  return draw_logits(draw, draw.shape.empty() ? 1 : draw.shape.back());
}

}  // namespace

std::span<const Generator> softmax_generators() {
  static constexpr std::array table{
      Generator{"Softmax", "Normalization", "", softmax, fill_logits},
      Generator{"LogSoftmax", "Normalization", "", softmax, fill_logits},
      Generator{"Hardmax", "Normalization", "", softmax, fill_logits},
  };
  return table;
}

}  // namespace plumb
