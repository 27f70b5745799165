#include <algorithm>
#include <bit>

#include "conformance/generators/logits.h"
#include "conformance/generators/sweep.h"
#include "models/text.h"

namespace plumb {
namespace {

using enum ElementType;
using enum Fill;

bool selects(std::string_view op) { return op.contains("Max") || op.contains("Min"); }

// Values that are not finite get cases of their own, so that losing them fails no other case.
void choose_fills(Draft& draft) {
  const std::string& op = draft.spec.op;
  const bool real = is_real(draft.type);
  if (selects(op)) {
    draft.fills({{random, negative, positive}, {ties, peak, offset}, {extremes, wide}});
    if (real && draft.rarely(12)) draft.spec.fills = {random, special};
  } else if (op == "ReduceLogSumExp") {
    draft.fills({{random, wide}, {random, scaled}, {random, extremes}});
    if (!real) draft.spec.fills = {ints, halves};
  } else if (real) {
    draft.fills({{ints, random, positive}, {scaled, peak}, {random, special}});
  } else {
    draft.spec.fills = {ints, random, positive};
  }
}

void give_axes(Draft& draft, const Integers& axes, std::int64_t rank, bool may_vary) {
  const Integers written = draft.spelled(axes, rank);
  if (draft.knows("axes")) {
    if (!axes.empty()) draft.spec.attributes["axes"] = written;
    return;
  }
  if (axes.empty() && draft.random.one_in(2)) return;
  Operand& operand = draft.parameter(1, i64, {std::ssize(axes)});
  if (axes.empty()) return;
  operand.values = {written};
  if (operand.constant || !may_vary) return;
  // Other axes in the second run, in case the first ones were kept.
  Integers others = axes;
  for (std::int64_t& axis : others) axis = (axis + 1) % rank;
  operand.values.resize(draft.spec.fills.size(), written);
  operand.values[1] = others;
}

void draw_reduction(Draft& draft) {
  const std::string& op = draft.spec.op;
  const std::int64_t rank = draft.rarely(30) ? 0 : draft.random.pick({1, 2, 2, 3, 3, 3, 4, 4, 5});
  Shape shape = draft.any_shape(rank);
  const Integers axes = draft.rarely(6) ? Integers() : draft.some_axes(rank);
  const bool empty = rank > 0 && draft.rarely(15);
  if (empty) shape[draft.random.between(0, rank - 1)] = 0;
  // The mean of nothing is undefined, and so is minus infinity as an integer.
  const bool needs_data = op == "ReduceMean" || (op.contains("Log") && !is_real(draft.type));
  if (needs_data && elements_along(shape, axes.empty() ? every_axis(rank) : axes) == 0)
    return draft.drop();
  draft.maybe<std::int64_t>("keepdims", {0, 0, 1});
  if (axes.empty() || draft.rarely(4)) draft.maybe_flag("noop_with_empty_axes");
  choose_fills(draft);
  const auto shapes = draft.varied(shape, empty ? Integers() : every_axis(rank));
  draft.input(0, draft.type, shapes);
  give_axes(draft, axes, rank, !empty && shapes.size() == 1);
}

// Long rows for narrow accumulators, 16-bit counts and partial results, along and across memory.
void long_rows(Cases& cases, const std::function<void(Draft&, std::int64_t axis)>& give_axis) {
  Random numbers = cases.section("long");
  for_common_reals(cases, [&](ElementType type, int /*opset*/) {
    for (const auto& [shape, axis] :
         {std::pair{Shape{long_axis}, 0}, {{3, 1025}, 1}, {{4099, 3}, 0}, {{long_axis, 2}, 1}}) {
      if (shape == Shape{long_axis, 2} && type != f32) continue;
      Draft draft = Draft::sharp_one(cases, numbers, type);
      draft.input(0, type, {shape});
      draft.spec.fills = {positive, cases.op == "ReduceLogSumExp" ? wide : peak};
      give_axis(draft, axis);
      type == f16&& shape.size() == 1 ? cases.add_sharp(draft.spec) : cases.add(draft.spec);
    }
  });
}

void reduction(Cases& cases) {
  Sweep{draw_reduction, 850}.add_whole_to(cases);
  // For the smoke level: no axes at all, a small run after a large one, and rows of nothing.
  const auto add_sharp = [&](std::string_view rest) {
    cases.add_sharp(
        CaseSpec::parse(text("{}-18/data=f32:{}/fill=ints+random+random", cases.op, rest)));
  };
  add_sharp("3x5/noop_with_empty_axes=1");
  add_sharp("3x5+4x35+3x5/axes=i64:1:const@1");
  if (cases.op == "ReduceSum" || cases.op == "ReduceProd") add_sharp("3x0/axes=i64:1:const@1");
  long_rows(cases, [](Draft& draft, std::int64_t axis) {
    give_axes(draft, {axis}, std::ssize(draft.spec.operands[0].shape()), false);
  });
}

void draw_arg_extreme(Draft& draft) {
  const std::int64_t rank = draft.random.between(1, 5);
  Shape shape = draft.any_shape(rank);
  const std::int64_t axis = draft.random.between(0, rank - 1);
  if (axis > 0 || draft.random.one_in(2)) {
    draft.spec.attributes["axis"] = draft.spelled(axis, rank);
  }
  const bool empty = rank > 1 && draft.rarely(20);
  if (empty) shape[(axis + 1) % rank] = 0;
  draft.maybe<std::int64_t>("keepdims", {0, 0, 1});
  draft.maybe_flag("select_last_index");
  draft.input(0, draft.type, draft.varied(shape, empty ? Integers() : every_axis(rank)));
  draft.fills({{random, ties, negative}, {positive, peak, offset}, {extremes, zeros}});
}

void arg_extreme(Cases& cases) {
  Sweep{draw_arg_extreme, 600}.add_whole_to(cases);
  long_rows(cases, [](Draft& draft, std::int64_t axis) { draft.spec.attributes["axis"] = axis; });
}

void draw_cumulative(Draft& draft) {
  const std::int64_t rank = draft.random.between(1, 4);
  Shape shape = draft.any_shape(rank, 250);
  if (draft.rarely(20)) shape[draft.random.between(0, rank - 1)] = 0;
  draft.maybe_flag("exclusive");
  draft.maybe_flag("reverse");
  choose_fills(draft);
  draft.input(0, draft.type, draft.varied(shape, every_axis(rank)));
  Operand& axis = draft.parameter(1, draft.random.pick({i32, i64}), {});
  const std::size_t runs = std::max(draft.spec.fills.size(), draft.spec.operands[0].shapes.size());
  axis.values.resize(axis.constant ? 1 : runs);
  for (Integers& value : axis.values) value = {draft.random.between(-rank, rank - 1)};
}

void cumulative(Cases& cases) {
  Sweep{draw_cumulative, 450}.add_whole_to(cases);
  long_rows(cases,
            [](Draft& draft, std::int64_t axis) { draft.parameter(1, i64, {}).values = {{axis}}; });
}

void draw_global_pool(Draft& draft) {
  const std::int64_t rank = draft.random.pick({3, 4, 4, 4, 5});
  Shape shape = draft.any_shape(rank);
  const bool empty = draft.rarely(30);
  if (empty) shape[0] = 0;
  draft.maybe<std::int64_t>("p", {1, 2, 3, 4});
  choose_fills(draft);
  draft.input(0, draft.type, draft.varied(shape, empty ? Integers() : every_axis(rank)));
}

void global_pool(Cases& cases) {
  Sweep{draw_global_pool, 200}.add_whole_to(cases);
  for_common_reals(cases, [&](ElementType type, int opset) {
    for (const Shape& shape : {Shape{1, 1, 257, 256}, {2, 130, 7, 7}, {1, 3, 4099}}) {
      cases.add({.opset = opset, .operands = {{"X", type, {shape}}}, .fills = {positive, peak}});
    }
  });
}

// How many elements go into one result, at most.
std::int64_t row_length(const CaseSpec& spec, const Draw& draw) {
  const Node node{.attributes = spec.attributes};
  Integers axes = node.has("axis") ? Integers{node.integer("axis")} : node.integers_or("axes", {});
  if (spec.operands.size() > 1 && !spec.operands[1].values.empty()) {
    axes = spec.operands[1].values[draw.data_set % spec.operands[1].values.size()];
  }
  if (axes.empty()) axes = every_axis(std::ssize(draw.shape));
  return std::max<std::int64_t>(elements_along(draw.shape, axes), 1);
}

Tensor mapped(const Tensor& tensor, double (*function)(double)) {
  auto values = tensor.reals();
  std::ranges::transform(values, values.begin(), function);
  return Tensor::from_reals(tensor.type(), tensor.shape(), values);
}

// Integers use every bit that the sum leaves them. Scaled f16 data has a mean and a norm that fit,
// and a sum or squares that do not.
Tensor fill_terms(const CaseSpec& spec, std::string_view /*operand*/, Draw draw) {
  const bool squares = spec.op == "ReduceL2" || spec.op == "ReduceSumSquare";
  const int bits = info(draw.type).bits;
  const int room = bits - 1 - std::bit_width(static_cast<std::uint64_t>(row_length(spec, draw)));
  draw.spare_bits = std::clamp(bits - (squares ? room / 2 : room), 0, bits - 2);
  const bool sum_is_result = spec.op.contains("Sum") || spec.op == "ReduceL1";
  draw.scale = draw.type != f16          ? 0x1p20
               : sum_is_result           ? 4
               : spec.op.contains("Lp")  ? 512
               : spec.op.ends_with("L2") ? 1024
                                         : 32768;
  if (spec.op != "ReduceLogSum") return draw.tensor();
  if (is_real(draw.type)) return mapped(draw.tensor(), [](double x) { return std::abs(x); });
  draw.fill = positive;
  return draw.tensor();
}

Tensor fill_exponents(const CaseSpec& spec, std::string_view /*operand*/, Draw draw) {
  return draw_logits(draw, row_length(spec, draw));
}

// Most factors of a long product are 1 or -1, so that it stays in range in any order.
Tensor fill_factors(const CaseSpec& spec, std::string_view /*operand*/, Draw draw) {
  if (draw.fill == special) return draw.tensor();
  Random& numbers = draw.random;
  const std::int64_t length = row_length(spec, draw);
  const auto sign = [&] {
    return draw.fill == positive || !(is_real(draw.type) || is_signed(draw.type)) ? 1
                                                                                  : numbers.sign();
  };
  if (is_real(draw.type)) {
    return draw.reals([&] {
      const double size = draw.fill == ints ? 2 : numbers.uniform(1, 2);
      const double factor = numbers.between(1, length) > 16 ? 1
                            : numbers.one_in(2)             ? size
                                                            : 1 / size;
      return sign() * factor;
    });
  }
  const std::int64_t bits = info(draw.type).bits - 1;
  const std::int64_t each =
      draw.fill == ints ? std::min<std::int64_t>(bits / length, 2) : bits / length;
  return draw.integers([&] {
    const std::int64_t factor = each >= 2 ? numbers.between(1, (std::uint64_t{1} << each) - 1)
                                : numbers.between(1, length) > bits / 4 ? 1
                                                                        : numbers.between(2, 3);
    return sign() * factor;
  });
}

// About one row in two has the rarer truth value, and a minimum's peak points down.
Tensor fill_candidates(const CaseSpec& spec, std::string_view /*operand*/, Draw draw) {
  const bool smallest = spec.op.contains("Min");
  if (draw.type == boolean) {
    const std::int64_t length = row_length(spec, draw);
    return draw.integers([&] { return draw.random.one_in(length + 1) != smallest ? 1 : 0; });
  }
  if (!smallest || draw.fill != peak || !is_real(draw.type)) return draw.tensor();
  return mapped(draw.tensor(), [](double x) { return -x; });
}

}  // namespace

std::span<const Generator> reduction_generators() {
  static constexpr std::array table{
      Generator{"ReduceSum", "Reduction", "", reduction, fill_terms},
      Generator{"ReduceL1", "Reduction", "", reduction, fill_terms},
      Generator{"ReduceL2", "Reduction", "", reduction, fill_terms},
      Generator{"ReduceSumSquare", "Reduction", "", reduction, fill_terms},
      Generator{"ReduceMean", "Reduction", "", reduction, fill_terms},
      Generator{"ReduceLogSum", "Reduction", "", reduction, fill_terms},
      Generator{"ReduceLogSumExp", "Reduction", "", reduction, fill_exponents},
      Generator{"ReduceProd", "Reduction", "", reduction, fill_factors},
      Generator{"ReduceMax", "Reduction", "ReduceLogicalOr", reduction, fill_candidates},
      Generator{"ReduceMin", "Reduction", "ReduceLogicalAnd", reduction, fill_candidates},
      Generator{"ArgMax", "Reduction", "", arg_extreme, fill_candidates},
      Generator{"ArgMin", "Reduction", "", arg_extreme, fill_candidates},
      Generator{"CumSum", "Reduction", "", cumulative, fill_terms},
      Generator{"CumProd", "Reduction", "", cumulative, fill_factors},
      Generator{"GlobalAveragePool", "Pooling", "", global_pool, fill_terms, true},
      Generator{"GlobalLpPool", "Pooling", "", global_pool, fill_terms, true},
      Generator{"GlobalMaxPool", "Pooling", "", global_pool, nullptr, true},
  };
  return table;
}

}  // namespace plumb
