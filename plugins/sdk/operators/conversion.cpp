#include "plugins/sdk/narrow_types.h"
#include "plugins/sdk/operators/tables.h"

namespace plumb::sdk {
namespace {

using enum ElementType;

// What is left for the store to do is to round or wrap.
Expression converted(const Node& node, const Expression& x, ElementType type) {
  if (type == boolean) return x != 0;
  if (!is_narrow(type) || !is_real(type)) return x;
  return limited(type, x, node.integer_or("saturate", 1) != 0, node.word_or("round_mode", "up"));
}

void cast(Call& call) {
  const ElementType type =
      call.node.op == "Cast" ? type_from_onnx(call.node.integer("to")) : call.type(1);
  const Expression x = call.operand(0);
  // Reals are rounded to the packed integers, and truncated to the others.
  const bool rounds = is_real(call.type(0)) && is_packed(type) && !is_real(type);
  emit(call, 0, type, converted(call.node, rounds ? rint(x) : x, type));
}

void bit_cast(Call& call) {
  Value value = call.input(0);
  value.type = type_from_onnx(call.node.integer("to"));
  if (info(value.type).bits != info(call.type(0)).bits) {
    fail("{} and {} differ in width", name_of(call.type(0)), name_of(value.type));
  }
  call.outputs[0] = value;
}

// A scale or zero point for the whole tensor, for each slice along the axis, or for each block.
Expression parameter(const Call& call, std::size_t index, const Shape& shape) {
  if (!call.has_input(index)) return 0;
  const Value& value = call.input(index);
  if (value.size() == 1) return value.reshaped({});
  const std::size_t axis = axis_in(shape.size(), call.node.integer_or("axis", 1));
  const std::int64_t block = call.node.integer_or("block_size", 0);
  if (block == 0) {
    expect_shape(value, {shape[axis]});
    return value.along(axis, shape.size());
  }
  expect_positive("block_size", block);
  Shape blocks = shape;
  blocks[axis] = (shape[axis] + block - 1) / block;
  expect_shape(value, blocks);
  if (value.size() == 0) return 0;
  return fetch(value, position(View(value).sliced(axis, 0, 1)) +
                          coordinate(shape, axis) / block * size_between(blocks, axis + 1));
}

Expression saturated(const Expression& level, ElementType type) {
  const IntegerRange range = range_of(type);
  return clamp(level, static_cast<double>(range.min), static_cast<double>(range.max));
}

void quantize(Call& call) {
  const Expression x = call.operand(0).as(f32);
  const ElementType type =
      call.has_input(2) ? call.type(2) : type_or(call.node, "output_dtype", u8);
  Expression ratio = x / parameter(call, 1, x.shape()).as(f32);
  const ElementType precision = type_or(call.node, "precision", call.type(1));
  if (precision == f16 || precision == bf16) ratio = compute(call, precision, ratio);
  const Expression zero_point = parameter(call, 2, x.shape());
  if (!is_real(type)) return emit(call, 0, type, saturated(rint(ratio) + zero_point, type));
  emit(call, 0, type, converted(call.node, call.has_input(2) ? ratio + zero_point : ratio, type));
}

void dequantize(Call& call) {
  // f32 holds the difference of two narrow integers.
  const ElementType exact = info(call.type(0)).bits <= 16 ? f32 : call.type(0);
  const Expression x = call.operand(0).as(exact);
  const Expression centred = call.has_input(2) ? x - parameter(call, 2, x.shape()).as(exact) : x;
  emit(call, 0, type_or(call.node, "output_dtype", call.type(1)),
       centred.as(f32) * parameter(call, 1, x.shape()));
}

void quantize_dynamically(Call& call) {
  const Value x = call.input(0).reshaped({-1});
  const Expression lowest = min(reduce(call, op_minimum, x, {0}).reshaped({}), 0);
  const Expression highest = max(reduce(call, op_maximum, x, {0}).reshaped({}), 0);
  const Value scale = compute(call, where(highest == lowest, 1, highest - lowest) / 255);
  const Value zero_point = compute(call, saturated(rint(-lowest / scale), u8));
  emit(call, 0, u8, saturated(rint(call.input(0) / scale) + zero_point, u8));
  emit(call, 1, f32, scale);
  emit(call, 2, u8, zero_point);
}

// One number for all, or one for each row of the left factor or column of the right.
Expression matrix_parameter(const Call& call, std::size_t index, bool left) {
  if (!call.has_input(index)) return 0;
  const Value& value = call.input(index);
  if (value.size() == 1) return value.reshaped({});
  return left && value.rank() == 1 ? value.along(0, 2) : value;
}

// f32 sums 256 products of 9-bit integers exactly, and is what backends multiply fastest.
Value centred_product(const Call& call, std::array<std::size_t, 2> left,
                      std::array<std::size_t, 2> right) {
  constexpr std::int64_t exact_terms = 256;
  const View a = compute(call, f32, call.input(left[0]) - matrix_parameter(call, left[1], true));
  const View b = compute(call, f32, call.input(right[0]) - matrix_parameter(call, right[1], false));
  if (is_real(call.type(left[0])) || is_real(call.type(right[0]))) return product(call, a, b);
  expect_rank(a.value, 1);
  expect_rank(b.value, 1);
  const std::size_t b_axis = std::max<std::size_t>(b.shape.size(), 2) - 2;
  const std::int64_t inner = a.shape.back();
  if (b.shape[b_axis] != inner)
    fail("cannot multiply {} by {}", to_string(a.shape), to_string(b.shape));
  Expression sum = 0;
  for (std::int64_t first = 0; first == 0 || first < inner; first += exact_terms) {
    const std::int64_t count = std::min(exact_terms, inner - first);
    sum = compute(call, i32,
                  sum + Expression(product(call, a.sliced(a.shape.size() - 1, first, count),
                                           b.sliced(b_axis, first, count)))
                            .as(i32));
  }
  return compute(call, i32, sum);
}

void integer_product(Call& call) { call.outputs[0] = centred_product(call, {0, 2}, {1, 3}); }

void quantized_product(Call& call) {
  const ElementType type = call.type(7);
  const Expression scale = matrix_parameter(call, 1, true) * matrix_parameter(call, 4, false) /
                           matrix_parameter(call, 6, true);
  const Value sums = is_real(call.type(0)) || is_real(call.type(3))
                         ? centred_product(call, {0, 2}, {3, 5})
                         : invoke(call, "MatMulInteger",
                                  {call.input(0), call.input(3), call.input(2), call.input(5)})[0];
  // The scales have the axis that the product drops for a vector.
  View matrices = sums;
  if (call.input(3).rank() == 1) matrices = matrices.repeated(matrices.shape.size());
  if (call.input(0).rank() == 1) matrices = matrices.repeated(matrices.shape.size() - 1);
  const Expression ratio = matrices * scale;
  const Expression zero_point = matrix_parameter(call, 7, true);
  assign(call, call.output(0, type, sums.shape).reshaped(matrices.shape),
         is_real(type) ? converted(call.node, ratio + zero_point, type)
                       : saturated(rint(ratio) + zero_point, type));
}

constexpr std::array table{
    Operator{"BitCast", bit_cast},
    Operator{"Cast", cast, 6, true},
    Operator{"CastLike", cast, 1, true},
    Operator{"DequantizeLinear", dequantize, 1, true},
    Operator{"DynamicQuantizeLinear", quantize_dynamically},
    Operator{"MatMulInteger", integer_product},
    Operator{"QLinearMatMul", quantized_product},
    Operator{"QuantizeLinear", quantize, 1, true},
};

}  // namespace

Operators conversion_operators() { return table; }

}  // namespace plumb::sdk
