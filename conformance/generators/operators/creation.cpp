#include <algorithm>
#include <functional>

#include "conformance/generators/sweep.h"
#include "models/schema.h"

namespace plumb {
namespace {

using enum ElementType;

void constant_of_shape(Draft& draft) {
  draft.spec.operands = {draft.list("input", draft.shape(draft.rank(0)))};
  draft.spec.fills = {Fill::random};
  if (draft.type == f32 && draft.random.one_in(4)) return;
  const Fill fill = draft.random.pick({Fill::random, Fill::random, Fill::wide, Fill::extremes});
  draft.spec.attributes["value"] = Draw{draft.type, {1}, fill, draft.random}.tensor();
}

void constants_of_shape(Cases& cases) {
  Sweep{constant_of_shape, 150, Sweep::output}.add_to(cases);
}

void eye_like(Draft& draft) {
  draft.add_data("input", draft.shape(2));
  draft.set("k",
            draft.in_turn(
                {1, -2, 0, 0, draft.random.sign() * static_cast<int>(draft.random.between(1, 9))}),
            0);
  if (draft.random.one_in(2)) {
    draft.spec.attributes["dtype"] = static_cast<std::int64_t>(
        draft.random.pick(schema_of("EyeLike", draft.opset()).inputs[0].types));
  }
  draft.spec.fills = {Fill::special};
}

// The limit lies on a step only where all arithmetic is exact, so that the length is beyond doubt.
void range(Draft& draft) {
  const bool narrow = info(draft.type).bits == 16;
  std::int64_t length = draft.shape(1)[0];
  if (narrow) length = std::min<std::int64_t>(length, draft.type == bf16 ? 17 : 65);
  const bool past_a_step = draft.in_turn({true, false, true});
  // A limit on the wrong side gives nothing.
  if (length == 0) length = draft.values.between(-2, 0);
  draft.spec.fills = {Fill::random};
  for (const char* name : {"start", "limit", "delta"}) {
    draft.add({name, draft.type, {{}}, draft.constant});
  }
  if (draft.opset() >= 27) draft.set("stash_type", 1, 1);
  const int sign = draft.values.sign();
  if (!is_real(draft.type)) {
    const std::int64_t far = (std::int64_t{1} << (info(draft.type).bits - 2)) + 1;
    const std::int64_t start = draft.values.between(-9, 9) + draft.values.pick({0, 0, 1, -1}) * far;
    const std::int64_t delta = sign * draft.values.pick({1, 1, 2, 3, 7});
    const std::int64_t short_by =
        past_a_step ? sign * draft.values.between(0, sign * delta - 1) : 0;
    draft.spec.operands[0].values = {{start}};
    draft.spec.operands[1].values = {{start + length * delta - short_by}};
    draft.spec.operands[2].values = {{delta}};
    return;
  }
  const FloatFormat& format = info(draft.type).format;
  const bool exact = !past_a_step || length > 100;
  const double delta = sign * (exact ? draft.values.pick({0.25, 0.5, 1.0, 1.5})
                                     : draft.values.pick({0.1, 0.3, 0.7, 1.1}));
  const double start = static_cast<double>(draft.values.between(-8, 8)) * (exact ? 0.5 : 0.3);
  const double steps = static_cast<double>(length) - (past_a_step ? 0.5 : 0);
  draft.spec.operands[0].reals = {{format.round(start)}};
  draft.spec.operands[1].reals = {{format.round(start + steps * delta)}};
  draft.spec.operands[2].reals = {{format.round(delta)}};
}

void one_hot(Draft& draft) {
  const std::int64_t rank = draft.rank(2, 4) - 1;
  const std::int64_t axis = draft.random.between(0, rank);
  Shape shape = draft.shape(rank + 1, axis);
  const std::int64_t depth = std::max<std::int64_t>(shape[axis], 1);
  shape.erase(shape.begin() + axis);
  const auto number_type = [&] {
    const ElementType any = draft.random.pick(schema_of("OneHot", draft.opset()).inputs[0].types);
    return depth > 100 ? i64 : draft.random.pick({i64, i64, i64, i32, f32, any});
  };
  // The values come first, since they give the case its type.
  draft.add_data("values", {2});
  draft.spec.operands[0].constant = draft.random.one_in(2);
  draft.add({"indices", number_type(), {shape}});
  Operand& given = draft.spec.operands.emplace_back("depth", number_type());
  given.shapes = {draft.random.one_in(3) ? Shape{1} : Shape{}};
  given.constant = draft.constant;
  if (is_real(given.type)) {
    given.reals = {{static_cast<double>(depth) + draft.random.pick({0.0, 0.75})}};
  } else {
    given.values = {{depth}};
  }
  draft.set("axis", axis == rank && draft.random.one_in(2) ? -1 : draft.spelled(axis, rank + 1),
            -1);
}

void one_hots(Cases& cases) { Sweep{one_hot, 400, 2}.add_to(cases); }

// Indices from just outside the range on both sides, and two values that differ.
Tensor fill_one_hot(const CaseSpec& spec, std::string_view operand, Draw draw) {
  const Operand* given = find_operand(spec, "depth");
  if (operand != "indices" || given == nullptr || given->values.size() + given->reals.size() == 0) {
    Tensor values = draw.tensor();
    if (operand != "values" || is_real(draw.type) || draw.type == string || values.size() != 2 ||
        values.integers()[0] != values.integers()[1]) {
      return values;
    }
    return draw.integers([next = 0]() mutable { return next++; });
  }
  const auto first = [&](const auto& lists) {
    return static_cast<std::int64_t>(lists[draw.data_set % lists.size()].at(0));
  };
  const std::int64_t depth = given->values.empty() ? first(given->reals) : first(given->values);
  const bool negatives = is_real(draw.type) || is_signed(draw.type);
  const auto next = [&] {
    const std::int64_t index = draw.random.one_in(4)
                                   ? draw.random.pick({-depth - 1, -depth, depth - 1, depth})
                                   : draw.random.between(-depth, depth - 1);
    return negatives ? index : std::abs(index);
  };
  if (!is_real(draw.type)) return draw.integers(next);
  return draw.reals([&] {
    const auto index = static_cast<double>(next());
    return index + std::copysign(draw.random.pick({0.0, 0.0, 0.75}), index);
  });
}

// Blocks that overlap, leave gaps, and hang over the padding.
void col_to_im(Draft& draft) {
  const std::int64_t rank = draft.in_turn({2, 2, 3, 2});
  const Shape counts = draft.shape(rank + 1, rank);
  Integers image(rank);
  Integers block(rank);
  Integers strides(rank, 1);
  Integers dilations(rank, 1);
  Integers pads(2 * rank);
  const std::int64_t varied = draft.random.between(0, 7);
  const bool large = draft.extents == Extents::long_one || draft.extents == Extents::tiles;
  std::int64_t blocks = 1;
  for (std::int64_t axis = 0; axis < rank; ++axis) {
    block[axis] = draft.random.between(1, large ? 1 + axis / (rank - 1) : 5 - rank);
    if ((varied & 1) != 0 && !large) strides[axis] = draft.random.between(1, 3);
    if ((varied & 2) != 0) dilations[axis] = draft.random.between(1, 2);
    const std::int64_t reach = (block[axis] - 1) * dilations[axis];
    if ((varied & 4) != 0) pads[axis] = draft.random.between(0, reach);
    if ((varied & 4) != 0) pads[rank + axis] = draft.random.between(0, reach - pads[axis]);
    const std::int64_t count = std::max<std::int64_t>(counts[axis + 1], 1);
    image[axis] = (count - 1) * strides[axis] + reach + 1 - pads[axis] - pads[rank + axis] +
                  draft.sizes.between(0, strides[axis] - 1);
    blocks *= count;
  }
  const std::int64_t channels = large ? 1 : draft.random.between(1, 3);
  draft.add_data("input",
                 {std::min<std::int64_t>(counts[0], 2), channels * element_count(block), blocks});
  draft.add(draft.list("image_shape", image));
  draft.add(draft.list("block_shape", block));
  draft.set("strides", strides, Integers(rank, 1));
  draft.set("dilations", dilations, Integers(rank, 1));
  draft.set("pads", pads, Integers(2 * rank));
  draft.spec.fills = {Fill::ints, Fill::random};
}

void cols_to_im(Cases& cases) { Sweep{col_to_im, 300, 0, {string, boolean}}.add_to(cases); }

Tensor fill_columns(const CaseSpec&, std::string_view, Draw draw) {
  draw.spare_bits = 4;
  return draw.tensor();
}

}  // namespace

std::span<const Generator> creation_generators() {
  static constexpr std::array table{
      Generator{"ConstantOfShape", "Movement", "", constants_of_shape},
      Generator{"EyeLike", "Movement", "Eye", sweep<eye_like, 200>},
      Generator{"Range", "Movement", "", sweep<range, 300>},
      Generator{"OneHot", "Movement", "", one_hots, fill_one_hot},
      Generator{"Col2Im", "Movement", "", cols_to_im, fill_columns, true},
  };
  return table;
}

}  // namespace plumb
