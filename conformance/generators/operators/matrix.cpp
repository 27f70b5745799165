#include "conformance/generators/generator.h"
#include "conformance/generators/pairs.h"
#include "models/text.h"

namespace plumb {
namespace {

struct Size {
  std::int64_t rows;
  std::int64_t inner;
  std::int64_t columns;
};

Size small_size(Random& random) {
  const Shape extents = small_shape(random, 3);
  return {extents[0], extents[1], extents[2]};
}

CaseSpec product(ElementType type, const Size& size) {
  return {.opset = 13,
          .operands = {{"A", type, {{size.rows, size.inner}}},
                       {"B", type, {{size.inner, size.columns}}}}};
}

// The forms that a runtime may pack or tile in ways of their own.
std::vector<CaseSpec> layouts(const Cases& cases, ElementType type, const Size& size) {
  std::vector<CaseSpec> specs(3, product(type, size));
  specs[1].operands[1].constant = true;
  if (cases.op == "Gemm") {
    for (CaseSpec& spec : specs) spec.operands.push_back({"C", type, {{size.columns}}});
    // Constant and transposed, as a linear layer is exported.
    specs[1].attributes["transB"] = 1;
    specs[1].operands[1].shapes = {{size.columns, size.inner}};
    specs[2].attributes = {{"transA", 1}, {"alpha", 2.0F}};
    specs[2].operands[0].shapes = {{size.inner, size.rows}};
  } else {
    specs[1].operands[0].shapes = {{2, size.rows, size.inner}};
    specs[2].operands[1].shapes = {{2, size.inner, size.columns}};
    if (size.rows == 1) specs[2].operands[0].shapes = {{size.inner}};
  }
  return specs;
}

// Tails, empty and long axes and real sizes, for either operator.
void sizes(Cases& cases) {
  // For the smoke level: an empty sum, and a tail on every side of a large result.
  for (const Size& size : {Size{3, 0, 4}, Size{67, 35, 65}}) {
    for (const CaseSpec& spec : layouts(cases, ElementType::f32, size)) {
      cases.section("edges", /*sharp=*/1);
      cases.add_exact_and_random(spec);
    }
  }
  std::vector<Size> all{{3, 0, 4},      {130, 35, 6200},   {0, 3, 4},
                        {3, 4, 0},      {1, 1, 1},         {1, 768, 300},
                        {77, 384, 200}, {long_axis, 2, 1}, {1, 2, long_axis}};
  for (const std::int64_t tail : tail_sizes) {
    all.insert(all.end(), {{tail, 2, 10}, {10, tail, 2}, {2, 10, tail}});
  }
  for (const ElementType type : cases.all_types()) {
    cases.section(text("sizes of {}", name_of(type)), /*sharp=*/1);
    CaseSpec long_sum = layouts(cases, type, {3, 4099, 5}).front();
    long_sum.fills = {Fill::positive, Fill::scaled, Fill::ints};
    cases.add(long_sum);
    // Only results like these fill a GPU with its larger tiles.
    for (const Size& size : {Size{120, 25, 8501}, Size{250, 25, 8501}, Size{250, 30, 8501},
                             Size{50, 25, 17001}, Size{50, 600, 70}}) {
      if (type == ElementType::f32 || type == ElementType::f16)
        cases.add_exact_and_random(layouts(cases, type, size).front());
    }
    for (const Size& size : all) {
      std::vector<CaseSpec> specs = layouts(cases, type, size);
      // Wide integers have no packed paths to reach.
      if (!is_real(type)) specs.resize(1);
      for (const CaseSpec& spec : specs) cases.add_exact_and_random(spec);
    }
  }
}

void mat_mul(Cases& cases) {
  for (const char* operands : {"A=f32:1x3x4/B=f32:2x4x5", "A=f32:2x1x3x4/B=f32:3x4x5:const"}) {
    cases.add_sharp(CaseSpec::parse(text("MatMul-13/{}/fill=ints+random", operands)));
  }
  Random random = cases.section("ranks");
  const std::array ranks{1, 2, 3, 4, 5};
  // Which operand has ones among its batch axes: none, A, B, or each in turn.
  for (const auto& [a_rank, b_rank, ones, type, constant, dynamic] :
       all_pairs(random, cases.rounds(8), ranks, ranks, std::array{0, 1, 2, 3}, cases.all_types(),
                 std::array{-1, 0, 1}, std::array{false, false, true})) {
    CaseSpec spec = product(type, small_size(random));
    spec.opset = cases.opset_for(random, type, {7, 9, 13});
    Shape& a = spec.operands[0].shapes[0];
    Shape& b = spec.operands[1].shapes[0];
    if (a_rank == 1) a.erase(a.begin());
    if (b_rank == 1) b.pop_back();
    for (int axis = 2; axis < std::max(a_rank, b_rank); ++axis) {
      const std::int64_t extent = random.between(2, 3);
      const int repeated = ones == 3 ? 1 + axis % 2 : ones;
      if (axis < a_rank) a.insert(a.begin(), repeated == 1 ? 1 : extent);
      if (axis < b_rank) b.insert(b.begin(), repeated == 2 ? 1 : extent);
    }
    if (constant >= 0) spec.operands[constant].constant = true;
    if (dynamic && constant != 0 && a_rank > 1) {
      spec.operands[0].shapes.assign(3, Shape(a));
      spec.operands[0].shapes[1][a_rank - 2] += 30;
    }
    cases.add_exact_and_random(spec);
  }
  sizes(cases);
}

void gemm(Cases& cases) {
  // A wrong alignment of C still fits.
  cases.add_sharp(CaseSpec::parse("Gemm-13/A=f32:3x4/B=f32:4x3/C=f32:3x1/fill=ints+random"));
  Random random = cases.section("attributes");
  constexpr int omitted = -1;
  const std::array flags{omitted, 0, 1};
  const std::array scales{0.0F, 1.0F, 2.0F, -0.5F, 0.35F};  // Here 0 stands for omitted.
  for (const auto& [trans_a, trans_b, alpha, beta, addend, type, constant] : all_pairs(
           random, cases.rounds(8), flags, flags, scales, scales,
           std::array{omitted, 0, 1, 2, 3, 4, 5, 6}, cases.all_types(), std::array{false, true})) {
    Size size = small_size(random);
    if (random.one_in(4)) size.columns = size.rows;  // So that a wrong alignment of C still fits.
    CaseSpec spec = product(type, size);
    spec.opset = addend == omitted ? cases.opset_for(random, type, {11, 13})
                                   : cases.opset_for(random, type, {7, 9, 11, 13});
    const auto transpose = [&](const char* name, int flag, Shape& shape) {
      if (flag != omitted) spec.attributes[name] = flag;
      if (flag == 1) std::swap(shape[0], shape[1]);
    };
    transpose("transA", trans_a, spec.operands[0].shapes[0]);
    transpose("transB", trans_b, spec.operands[1].shapes[0]);
    spec.operands[1].constant = constant;
    if (addend < 5 && random.one_in(8)) {
      spec.operands[0].shapes.assign(3, Shape(spec.operands[0].shape()));
      spec.operands[0].shapes[1][trans_a == 1 ? 1 : 0] += 30;
    }
    const auto scale = [&](const char* name, float value) {
      // The standard does not say how integers take a fraction.
      if (value != 0) spec.attributes[name] = is_real(type) ? value : std::ceil(std::abs(value));
    };
    scale("alpha", alpha);
    scale("beta", beta);
    if (addend != omitted) {
      const std::array<Shape, 7> shapes{{{},
                                         {1},
                                         {size.columns},
                                         {1, 1},
                                         {1, size.columns},
                                         {size.rows, 1},
                                         {size.rows, size.columns}}};
      spec.operands.push_back({"C", type, {shapes[addend]}, constant});
      if (random.one_in(10)) spec.attributes["beta"] = 0.0F;
    }
    cases.add_exact_and_random(spec);
  }
  sizes(cases);
}

Tensor fill(const CaseSpec& spec, std::string_view operand, Draw draw) {
  const Shape& a = spec.operands.front().shape();
  const auto flag = spec.attributes.find("transA");
  const bool transposed =
      flag != spec.attributes.end() && std::get<std::int64_t>(flag->second) != 0;
  const std::int64_t terms = a.empty() ? 1 : transposed ? a.front() : a.back();
  return fill_factor(draw, terms, operand.front() - 'A');
}

}  // namespace

std::span<const Generator> matrix_generators() {
  static constexpr std::array table{
      Generator{"MatMul", "Matrix", "", mat_mul, fill},
      Generator{"Gemm", "Matrix", "", gemm, fill},
  };
  return table;
}

}  // namespace plumb
