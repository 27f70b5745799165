#include "conformance/judge/compare.h"

#include "conformance/cases/build.h"
#include "conformance/judge/locate.h"
#include "models/testing.h"

namespace plumb {
namespace {

using enum ElementType;
using reference::Value;
using testing::ElementsAre;

bool accepts(const Value& expected, double actual) {
  const std::vector tensors{reals({1}, {actual}, expected.type)};
  return Comparison{{&expected, 1}, tensors}.verdict().passed();
}

Value real(double value, double bound = 0, ElementType type = f16) {
  return {.type = type, .shape = {1}, .reals = {value}, .bound = {bound}};
}

TEST(Compare, WithoutABoundOnlyTheCorrectRoundingPasses) {
  EXPECT_TRUE(accepts(real(2049), 2048));
  EXPECT_FALSE(accepts(real(2049), 2050)) << "a tie goes to even";
  EXPECT_FALSE(accepts(real(2048), 2047)) << "the gap is narrower below a power of two";
  EXPECT_TRUE(accepts(real(2049, 0.01), 2050));
  EXPECT_FALSE(accepts(real(2048.5, 0.25), 2050));
}

TEST(Compare, SpecialValues) {
  EXPECT_FALSE(accepts(real(1, 100), not_a_number));
  EXPECT_FALSE(accepts(real(not_a_number), 1));
  EXPECT_TRUE(accepts(real(not_a_number), not_a_number));
  EXPECT_FALSE(accepts(real(infinity), -infinity));
  EXPECT_FALSE(accepts(real(infinity), 65504));
  EXPECT_TRUE(accepts(real(70000), infinity));
  EXPECT_FALSE(accepts(real(65000, 10), infinity));
  EXPECT_TRUE(accepts(real(1, infinity), not_a_number));
}

TEST(Compare, OnlyCopiesMustKeepZerosSignsAndF32Subnormals) {
  EXPECT_TRUE(accepts(real(-0.0), 0.0));
  EXPECT_TRUE(accepts(real(0x1p-130, 0, f32), 0));
  EXPECT_FALSE(accepts(real(0x1p-20), 0));
  EXPECT_FALSE(accepts(Value::of(reals({1}, {-0.0})), 0.0));
  EXPECT_FALSE(accepts(Value::of(reals({1}, {0x1p-130})), 0));
}

TEST(Compare, TypeShapeAndEveryBitOfAnInteger) {
  const std::int64_t big = std::int64_t{1} << 60;
  const std::vector expected{Value::of(integers({1}, {big}))};
  const auto reason = [&](const Tensor& actual) {
    return Comparison{expected, {&actual, 1}}.verdict().reason;
  };
  EXPECT_EQ(reason(integers({1}, {big})), "");
  EXPECT_EQ(reason(integers({1}, {big + 1})), "1 of 1 elements of output 0 is wrong");
  EXPECT_EQ(reason(integers({1, 1}, {big})), "output 0 has the shape [1,1], not [1]");
  EXPECT_EQ(reason(integers({1}, {big}, u64)), "output 0 has the type u64, not i64");
  EXPECT_EQ(reason({}), "output 0 was not produced");
}

TEST(Compare, AWideBoundMeansNothing) {
  const std::vector actual{reals({1}, {1})};
  EXPECT_FALSE((Comparison{std::vector{real(1, 0.5, f32)}, actual}.verdict().meaningful));
  EXPECT_TRUE((Comparison{std::vector{real(1, 0.01, f32)}, actual}.verdict().meaningful));
}

TEST(Compare, OneHugeValueDoesNotExcuseWideBounds) {
  const std::vector actual{reals({3}, {1e30, 1, 1})};
  const std::vector expected{
      Value{.type = f32, .shape = {3}, .reals = actual[0].reals(), .bound = {5, 5, 5}}};
  EXPECT_FALSE((Comparison{expected, actual}.verdict().meaningful));
}

TEST(Compare, NoOutputsMeanNothing) { EXPECT_FALSE(Comparison{}.verdict().meaningful); }

bool accepts(std::string_view id, const std::vector<Tensor>& inputs,
             const std::vector<Tensor>& outputs) {
  const Case test = build_case(CaseSpec::parse(id), 0);
  return Comparison{reference::evaluate(test.model.graph, inputs).outputs, outputs}
      .verdict()
      .passed();
}

TEST(Compare, AnyIndexOfATiedMaximumInItsWindow) {
  const auto with_index = [](std::int64_t index) {
    return accepts("MaxPool-22/X=f32:1x1x4/kernel_shape=3/strides=3/outputs=2/fill=ints",
                   {reals({1, 1, 4}, {5, 1, 5, 5})},
                   {reals({1, 1, 1}, {5}), integers({1, 1, 1}, {index})});
  };
  EXPECT_THAT((std::vector{with_index(0), with_index(1), with_index(2), with_index(3)}),
              ElementsAre(true, false, true, false));
}

TEST(Compare, AnyOrderOfAnUnsortedTopKButOneForBothOutputs) {
  const auto with = [](const char* sorted, const std::vector<double>& values,
                       const Integers& indices) {
    return accepts(text("TopK-11/X=f32:4/K=i64:1:const@2/sorted={}/fill=ints", sorted),
                   {reals({4}, {3, 9, 3, 1})}, {reals({2}, values), integers({2}, indices)});
  };
  EXPECT_TRUE(with("0", {3, 9}, {0, 1}));
  EXPECT_FALSE(with("1", {3, 9}, {0, 1}));
  EXPECT_FALSE(with("0", {9, 3}, {0, 1}));
  EXPECT_FALSE(with("0", {9, 3}, {1, 2})) << "the lower index wins a tie";
}

std::vector<std::string> where(bool (*is_wrong)(int n, int c, int y, int x)) {
  Integers wrong;
  for (int i = 0; i < 2 * 5 * 6 * 7; ++i) {
    if (is_wrong(i / 210, i / 42 % 5, i / 7 % 6, i % 7)) wrong.push_back(i);
  }
  return locate({2, 5, 6, 7}, wrong, true);
}

TEST(Locate, NamesWhatTheWrongElementsShare) {
  EXPECT_THAT(where([](int, int c, int, int) { return c == 4; }),
              ElementsAre("only in the last channel (4 of 0-4)"));
  EXPECT_THAT(where([](int n, int, int, int) { return n == 0; }),
              ElementsAre("only in batch item 0 of 0-1"));
  EXPECT_THAT(where([](int, int, int y, int x) { return y == 0 || x == 6; }),
              ElementsAre("only on the border, 1 deep: top, right"));
  EXPECT_THAT(where([](int, int c, int y, int x) { return (c + y + x) % 2 == 0; }),
              ElementsAre("scattered over every axis"));
  EXPECT_THAT(where([](int, int, int, int) { return true; }), ElementsAre("everywhere"));
}

}  // namespace
}  // namespace plumb
