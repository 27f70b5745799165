#include <algorithm>

#include "plugins/sdk/operators/tables.h"

namespace plumb::sdk {
namespace {

using enum ElementType;

void shape_of(Call& call) {
  const Shape& shape = call.inputs.at(0)->shape;
  const auto bound = [&](const char* name, std::int64_t absent) {
    const std::int64_t given = call.node.integer_or(name, absent);
    return std::clamp<std::int64_t>(given < 0 ? given + std::ssize(shape) : given, 0,
                                    std::ssize(shape));
  };
  const std::int64_t first = bound("start", 0);
  const std::int64_t end = std::max(first, bound("end", std::ssize(shape)));
  call.outputs[0] = upload(call, Integers(shape.begin() + first, shape.begin() + end));
}

void size_of(Call& call) {
  call.outputs[0] = upload(call, Integers{call.inputs.at(0)->size()}).reshaped({});
}

void constant_of_shape(Call& call) {
  const Shape shape = call.host_input(0).integers();
  if (!call.node.has("value")) return emit(call, 0, f32, Expression(0).expanded(shape));
  const Value value = upload(call, constant_value(call.node)).reshaped({});
  emit(call, 0, value.type, Expression(value).expanded(shape));
}

std::int64_t range_length(const Call& call) {
  constexpr double most = 0x1p48;
  double count = 0;
  if (is_real(call.type(0))) {
    const auto number = [&](std::size_t i) { return real_inputs(call, i).at(0); };
    const FloatFormat& format = info(domain_of(call.type(0))).format;
    count = std::ceil(format.round(format.round(number(1) - number(0)) / number(2)));
  } else {
    const WideInteger span = WideInteger{integer_input(call, 1)} - integer_input(call, 0);
    const WideInteger delta = integer_input(call, 2);
    if (delta == 0) fail("delta cannot be 0");
    const WideInteger steps = (span + delta - (delta > 0 ? 1 : -1)) / delta;
    count = static_cast<double>(steps);
  }
  if (!(count < most)) fail("the range has no end");
  return static_cast<std::int64_t>(std::max(count, 0.0));
}

void range(Call& call) {
  emit(call, call.input(0).reshaped({}) +
                 coordinate({range_length(call)}, 0) * call.input(2).reshaped({}));
}

// How far each element of a matrix lies above the diagonal.
Expression diagonal_of(const Value& x) {
  expect_rank(x, 2);
  return coordinate(x.shape, x.rank() - 1) - coordinate(x.shape, x.rank() - 2);
}

void eye_like(Call& call) {
  emit(call, 0, type_or(call.node, "dtype", call.type(0)),
       diagonal_of(call.input(0)) == call.node.integer("k"));
}

// Each row of the mask is a window onto one list, which has an entry for each diagonal.
void triangle(Call& call) {
  const Value& x = call.input(0);
  expect_rank(x, 2);
  const std::int64_t rows = x.shape[x.rank() - 2];
  const Expression diagonal = coordinate({rows + x.shape.back()}, 0) - rows;
  const Expression k = scalar_or(call, 1, 0);
  View mask =
      View(compute(call, boolean, call.node.integer("upper") != 0 ? diagonal >= k : diagonal <= k))
          .sliced(0, rows, x.shape.back())
          .repeated(0, rows);
  mask.strides[0] = -1;
  emit(call, where(mask, x, 0));
}

void one_hot(Call& call) {
  const std::int64_t depth = integer_input(call, 1);
  const std::size_t axis = axis_in(call.input(0).rank() + 1, call.node.integer("axis"));
  Expression index = Expression(View(call.input(0)).repeated(axis, depth)).as(i64);
  if (call.node.version() >= 11) index = where(index < 0, index + depth, index);
  const View values = call.input(2).reshaped({2});
  emit(call, 0, call.type(2),
       where(index == coordinate(index.shape(), axis), values.at(0, 1), values.at(0, 0)));
}

constexpr std::array table{
    Operator{"ConstantOfShape", constant_of_shape},
    Operator{"EyeLike", eye_like},
    Operator{"OneHot", one_hot},
    Operator{"Range", range},
    Operator{"Shape", shape_of},
    Operator{"Size", size_of},
    Operator{"Trilu", triangle},
};

}  // namespace

Operators creation_operators() { return table; }

}  // namespace plumb::sdk
