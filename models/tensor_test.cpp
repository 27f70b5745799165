#include "models/tensor.h"

#include <gtest/gtest.h>

#include "models/error.h"

namespace plumb {
namespace {

using enum ElementType;
using Numbers = std::vector<std::int64_t>;

TEST(Tensor, PacksTheFirstElementLowest) {
  const Numbers values{1, -2, 7};
  const Tensor tensor = Tensor::from_integers(i4, {3}, values);
  ASSERT_EQ(tensor.bytes().size(), 2);
  EXPECT_EQ(tensor.bytes()[0], std::byte{0xe1});
  EXPECT_EQ(tensor.integers(), values);
}

TEST(Tensor, KeepsAllBitsOfWideIntegers) {
  const Numbers values{(std::int64_t{1} << 53) + 1, -1};
  EXPECT_EQ(Tensor::from_integers(i64, {2}, values).integers(), values);
  EXPECT_EQ(Tensor::from_integers(u32, {2}, values).integers(), (Numbers{1, 4294967295}));
}

TEST(Tensor, RefusesShapesThatCannotBe) {
  EXPECT_THROW(Tensor(f32, {-1}), Error);
  EXPECT_THROW(Tensor(f32, {1LL << 32, 1LL << 32}), Error);
  EXPECT_THROW(Tensor::from_integers(i8, {3}, Numbers{1}), Error);
  EXPECT_EQ(Tensor(f32, {3, 0}).size(), 0);
}

}  // namespace
}  // namespace plumb
