#include <algorithm>

#include "conformance/generators/elementwise.h"

namespace plumb {
namespace {

using enum ElementType;

enum class Scales : std::uint8_t { per_tensor, per_axis, blocked };

struct Linear {
  ElementType real;
  ElementType scale;
  ElementType quantized;
  Scales scales;
  Shapes shapes;
};

// The shape of the scale in each data set. Sets the attributes that go with it.
Shapes scale_shapes(Random& random, const Linear& linear, Attributes& attributes) {
  const std::int64_t rank = std::ssize(linear.shapes.front());
  if (linear.scales == Scales::per_tensor) {
    // The axis must then be ignored.
    if (rank > 0 && random.one_in(8)) attributes["axis"] = random.between(-rank, rank - 1);
    // Beside a scalar, a vector of one scale might make the result a vector.
    return {random.one_in(6) && rank > 0 ? Shape{1} : Shape{}};
  }
  std::int64_t axis = 1;
  if (rank < 2 || !random.one_in(4)) attributes["axis"] = axis = random.between(-rank, rank - 1);
  if (axis < 0) axis += rank;
  const std::int64_t block = random.pick({1, 2, 2, 3, 4, 5, 8, 16, 32});
  if (linear.scales == Scales::blocked) attributes["block_size"] = block;
  Shapes shapes = linear.shapes;
  for (Shape& shape : shapes) {
    if (linear.scales == Scales::blocked) {
      shape[axis] = (shape[axis] + block - 1) / block;
    } else {
      shape = {shape[axis]};
    }
  }
  return shapes;
}

void add_linear(Cases& cases, Random& random, const Linear& linear) {
  const bool quantizes = cases.op == "QuantizeLinear";
  // Scales are powers of two in the first of these kinds, and constants follow the first data set.
  CaseSpec spec{.operands = {{"x", quantizes ? linear.real : linear.quantized, linear.shapes}},
                .fills = {Fill::halves, Fill::random, Fill::wide, Fill::extremes}};
  if (random.one_in(2)) std::swap(spec.fills[0], spec.fills[1]);
  if (element_count(linear.shapes.front()) >= long_axis) spec.fills = {Fill::random};
  const Shapes shapes = scale_shapes(random, linear, spec.attributes);
  const bool constant = random.one_in(2) && shapes.size() == 1;
  spec.operands.push_back({quantizes ? "y_scale" : "x_scale", linear.scale, shapes, constant});
  const bool zero_point = !random.one_in(4);
  if (zero_point) {
    spec.operands.push_back(
        {quantizes ? "y_zero_point" : "x_zero_point", linear.quantized, shapes, constant});
  }
  const ElementType result = quantizes ? linear.quantized : linear.real;
  const ElementType implied = !quantizes ? linear.scale : zero_point ? result : u8;
  if (result != implied || random.one_in(10))
    spec.attributes["output_dtype"] = type_attribute(result);
  if (quantizes && is_real(result) && random.one_in(2))
    spec.attributes["saturate"] = random.between(0, 1);
  if (quantizes && (linear.scale == f8e8m0 || random.one_in(12))) {
    spec.attributes["precision"] = type_attribute(random.pick({f32, f32, f16}));
  }
  // Weights are constants, which runtimes fold.
  if (!quantizes && !constant) sometimes_constant(random, spec.operands.front(), 4);
  add_in_some_version(cases, random, std::move(spec),
                      {.result = quantizes ? result : undefined,
                       .since = linear.scales == Scales::per_tensor ? 0 : 13});
}

void linear(Cases& cases) {
  const bool quantizes = cases.op == "QuantizeLinear";
  const std::vector<ElementType> quantized = cases.all_types(quantizes ? 2 : 0);
  Random sharp = cases.section("sharp", 10);
  for (const ElementType type : {u8, i8}) {
    for (const Scales scales : {Scales::per_tensor, Scales::per_axis, Scales::blocked}) {
      add_linear(cases, sharp, {f32, f32, type, scales, {{2, 5, 5, 9}}});
    }
  }
  add_linear(cases, sharp, {f16, f16, i8, Scales::per_axis, {{3, 3, 33}}});
  add_linear(cases, sharp, {f32, f32, i4, Scales::blocked, {{5, 33}}});
  add_linear(cases, sharp, {f32, f32, u16, Scales::per_tensor, {{263}}});
  add_linear(cases, sharp, {f32, f32, f8e4m3fn, Scales::per_tensor, {{263}}});
  add_linear(cases, sharp, {f32, f32, u8, Scales::per_axis, {{1, long_axis}}});
  for (const Shapes& shapes : elementwise_shapes(sharp)) {
    for (const ElementType type : {u8, i8, u4})
      add_linear(cases, sharp, {f32, f32, type, Scales::per_tensor, shapes});
  }

  Random random = cases.section("any");
  for (int round = 0; round < cases.rounds(1400); ++round) {
    Linear any{.real = random.pick({f32, f32, f32, f16, bf16})};
    any.scale = random.one_in(6) ? random.pick({f32, f16, bf16, f8e8m0}) : any.real;
    // The standard does not say how integers are divided, so their scale is real.
    if (quantizes && random.one_in(15)) any.real = i32;
    any.quantized = random.one_in(3) ? random.pick({u8, i8}) : random.pick(quantized);
    any.scales = random.pick({Scales::per_tensor, Scales::per_axis, Scales::blocked});
    // The text gives a vector one scale.
    any.shapes = any_shapes(random, any.scales == Scales::per_tensor ? 0 : 2);
    add_linear(cases, random, any);
  }
}

constexpr double step = 0x1p-4;

double power_of_two_scale(Random& random) { return step * random.pick({0.5, 1.0, 2.0}); }

// The reals and i32 have no zero point in practice, and runtimes ignore or refuse one.
Tensor fill_zero_point(Draw draw) {
  if (is_real(draw.type)) return draw.reals([] { return 0.0; });
  if (draw.type == i32) return draw.integers([] { return 0; });
  if (draw.fill != Fill::extremes) draw.fill = Fill::random;
  return draw.tensor();
}

ElementType result_type(const CaseSpec& spec) {
  const auto named = spec.attributes.find("output_dtype");
  if (named != spec.attributes.end()) return type_from_onnx(std::get<std::int64_t>(named->second));
  if (spec.op == "DequantizeLinear") return spec.operands[1].type;
  return spec.operands.size() > 2 ? spec.operands[2].type : u8;
}

// Quotients over the whole quantised range and a little beyond, ties, and huge ones.
double unquantized(const Draw& draw, ElementType to) {
  Random& random = draw.random;
  const FloatFormat& format = info(to).format;
  const double reach = is_real(to) ? format.max : power_of_two(info(to).bits - 1);
  if (draw.fill == Fill::random)
    return step * reach * random.uniform(-1.1, is_signed(to) || is_real(to) ? 1.1 : 1.6);
  if (draw.fill == Fill::wide) return step * any_magnitude(random, -10, std::ilogb(reach) + 1);
  double tie = 0.5 * static_cast<double>(random.between(-19, 19));
  if (is_real(to)) {
    const double nearest = format.round(any_magnitude(random, -3, std::ilogb(reach) - 1));
    tie = nearest + format.half_ulp(nearest);
  }
  return tie * power_of_two_scale(random);
}

Tensor fill_linear(const CaseSpec& spec, std::string_view operand, Draw draw) {
  Random& random = draw.random;
  if (operand.ends_with("zero_point")) return fill_zero_point(draw);
  if (operand.ends_with("scale")) {
    return draw.reals([&] {
      return draw.fill == Fill::halves ? power_of_two_scale(random) : step * random.uniform(0.5, 2);
    });
  }
  const ElementType to = result_type(spec);
  // The integers may be converted to f16 before they are scaled.
  if (draw.type == i32 && to == f16) draw.spare_bits = 16;
  if (spec.op == "DequantizeLinear" && is_real(draw.type) && draw.fill == Fill::random)
    draw.fill = Fill::every;
  if (spec.op == "DequantizeLinear" || draw.fill == Fill::extremes) return draw.tensor();

  if (is_real(draw.type)) return draw.reals([&] { return unquantized(draw, to); });
  return draw.integers([&] { return std::llround(unquantized(draw, to)); });
}

void dynamic(Cases& cases) {
  const auto add = [&](Random& random, const Shapes& shapes, std::vector<Fill> fills) {
    // The range of an empty tensor is zero, and the formulas divide by it.
    if (std::ranges::any_of(shapes, [](const Shape& shape) { return element_count(shape) == 0; }))
      return;
    add_in_some_version(cases, random,
                        {.operands = {{"x", f32, shapes}}, .fills = std::move(fills)});
  };
  const std::vector one_sided{Fill::random, Fill::positive, Fill::negative, Fill::halves};
  const std::vector lopsided{Fill::random, Fill::peak, Fill::scaled, Fill::offset};
  Random random = cases.section("any", 4);
  for (const Shapes& shapes : elementwise_shapes(random)) add(random, shapes, one_sided);
  add(random, {{long_axis}}, {Fill::peak});
  for (int round = 0; round < cases.rounds(150); ++round) {
    const Shapes shapes = any_shapes(random);
    add(random, shapes, random.one_in(2) ? one_sided : lopsided);
  }
}

// A range of 255 steps makes the scale a power of two, so that ties must go to even.
Tensor fill_dynamic(const CaseSpec& /*spec*/, std::string_view /*operand*/, Draw draw) {
  draw.scale = power_of_two(static_cast<int>(draw.random.between(-40, 40)));
  if (draw.fill != Fill::halves) return draw.tensor();
  const std::int64_t lowest = draw.random.between(-509, -1);
  return draw.reals([&, count = 0] mutable {
    const std::int64_t halves = ++count == 1 ? 0 : count == 2 ? 510 : draw.random.between(0, 510);
    return step * 0.5 * static_cast<double>(lowest + halves);
  });
}

// One number, or one for each line of the matrix, where the lines lie along this axis from the end.
Shapes parameter_shapes(Random& random, Shapes shapes, std::size_t summed_from_end) {
  if (shapes.front().size() < 2 || random.one_in(2)) return {random.one_in(3) ? Shape{1} : Shape{}};
  for (Shape& shape : shapes) {
    const auto summed = shape.end() - static_cast<std::int64_t>(summed_from_end);
    *summed = 1;
    if (shape.size() == 2) shape.erase(summed);
  }
  return shapes;
}

struct Product {
  Shapes a;
  Shapes b;
  std::array<ElementType, 3> types;  // Of a, b and the result.
};

void add_product(Cases& cases, Random& random, const Product& product) {
  const bool scaled = cases.op == "QLinearMatMul";
  const ElementType scale = random.pick({f32, f32, f32, f32, f16, bf16});
  const bool constant = product.a.size() == 1 && random.one_in(2);
  CaseSpec spec{.fills = {Fill::random, Fill::ties, Fill::extremes, Fill::random}};
  // Scales suit one kind of data.
  if (constant) spec.fills.assign(2, random.pick(spec.fills));
  const auto add_parameters = [&](const std::string& name, ElementType type, const Shapes& shapes) {
    if (scaled) spec.operands.push_back({name + "_scale", scale, shapes, constant});
    if (scaled || !random.one_in(4))
      spec.operands.push_back({name + "_zero_point", type, shapes, constant});
  };
  spec.operands.push_back({scaled ? "a" : "A", product.types[0], product.a});
  add_parameters("a", product.types[0],
                 random.one_in(2) ? Shapes{{}} : parameter_shapes(random, product.a, 1));
  spec.operands.push_back({scaled ? "b" : "B", product.types[1], product.b, constant});
  add_parameters("b", product.types[1], parameter_shapes(random, product.b, 2));
  if (scaled) add_parameters("y", product.types[2], {{}});
  add_in_some_version(cases, random, std::move(spec));
}

Product any_product(Random& random) {
  Product product;
  const Shape batch = random.pick({Shape{}, Shape{}, Shape{}, Shape{2}, Shape{3}, Shape{2, 3}});
  const Shape a_batch = random.one_in(2) ? batch : stretched(random, {batch}).front();
  const Shape b_batch = stretched(random, {batch}).front();
  const bool a_vector = random.one_in(12);
  const bool b_vector = random.one_in(12);
  for (int sets = random.one_in(10) ? 4 : 1; sets > 0; --sets) {
    Shape sizes = small_shape(random, 3);
    const std::int64_t longest = random.between(0, 2);
    sizes[longest] = random.one_in(20) ? random.between(0, 1) : random.pick(tail_sizes);
    Shape& a = product.a.emplace_back(a_batch);
    Shape& b = product.b.emplace_back(b_batch);
    a.append_range(std::array{sizes[0], sizes[1]});
    b.append_range(std::array{sizes[1], sizes[2]});
    if (a_vector) a = {sizes[1]};
    if (b_vector) b = {sizes[1]};
  }
  return product;
}

void products(Cases& cases) {
  Random sharp = cases.section("sharp", 8);
  for (const auto& [a, b] : {std::pair<Shape, Shape>{{5, 67}, {67, 19}},
                             {{1, 3, 33}, {2, 33, 17}},
                             {{2, 1031}, {1031, 3}},
                             {{33, 65}, {65, 49}}}) {
    for (const ElementType left : {u8, i8}) {
      for (const ElementType right : {i8, u8})
        add_product(cases, sharp, {{a}, {b}, {left, right, left}});
    }
  }
  const std::vector<ElementType> types = cases.all_types();
  Random random = cases.section("any");
  for (int round = 0; round < cases.rounds(550); ++round) {
    Product product = any_product(random);
    for (ElementType& type : product.types) type = random.pick({u8, i8});
    if (!random.one_in(3)) product.types[2] = product.types[0];
    if (random.one_in(6)) product.types.fill(random.pick(types));
    add_product(cases, random, product);
  }
}

// Scales keep most results inside the type. Small integers and powers of two make ties.
Tensor fill_product(const CaseSpec& spec, std::string_view operand, Draw draw) {
  Random& random = draw.random;
  const Operand& a = spec.operands.front();
  const bool ties = draw.fill == Fill::ties;
  if (operand == "y_scale") {
    const auto terms = static_cast<double>(a.shape(draw.data_set).back() + 1);
    const double typical = is_real(a.type)               ? 0.25
                           : draw.fill == Fill::extremes ? 300 * terms
                                                         : 150 * std::sqrt(terms);
    return draw.reals([&] { return step * step * (ties ? 4 : typical * random.uniform(1, 2)); });
  }
  if (operand.ends_with("scale")) {
    return draw.reals(
        [&] { return ties ? power_of_two_scale(random) : step * random.uniform(0.5, 1.5); });
  }
  const bool zero_point = operand.ends_with("zero_point");
  if (is_real(draw.type)) {
    if (draw.fill == Fill::extremes) draw.fill = Fill::ints;
    return zero_point ? fill_zero_point(draw) : draw.tensor();
  }
  const bool central = ties || operand == "y_zero_point" ||
                       (zero_point && draw.fill == Fill::random && spec.op == "QLinearMatMul");
  if (!central) return draw.tensor();
  const std::int64_t middle = is_signed(draw.type) ? 0 : 128;
  const std::int64_t reach = ties ? 3 : 20;
  return draw.integers([&] { return middle + random.between(-reach, reach); });
}

}  // namespace

std::span<const Generator> quantization_generators() {
  static constexpr std::array table{
      Generator{"QuantizeLinear", "Quantization", "", linear, fill_linear},
      Generator{"DequantizeLinear", "Quantization", "", linear, fill_linear},
      Generator{"DynamicQuantizeLinear", "Quantization", "", dynamic, fill_dynamic},
      Generator{"MatMulInteger", "Quantization", "", products, fill_product},
      Generator{"QLinearMatMul", "Quantization", "", products, fill_product},
  };
  return table;
}

}  // namespace plumb
