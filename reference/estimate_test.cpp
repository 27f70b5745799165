// A bound that is passed on must cover the result of any operands within their own bounds.

#include "reference/arithmetic.h"
#include "reference/functions.h"
#include "reference/indexing.h"
#include "reference/testing.h"

namespace plumb::reference {
namespace {

class Estimates : public Seeded {
 protected:
  Estimate any() { return {uniform(-4, 4), std::exp2(uniform(-12, 1))}; }
  double within(Estimate x) { return uniform(x.low(), x.high()); }

  static bool covers(Estimate y, double other) {
    return y.bound == infinity || (std::isnan(y.value) && std::isnan(other)) ||
           std::abs(other - y.value) <= y.bound * (1 + 1e-9);
  }
};

TEST_F(Estimates, PassThroughEveryFunction) {
  for (const Function& function : functions()) {
    for (const Parameters parameters : {Parameters{1, 0.5}, {-1.5, 2}}) {
      const Activation activation(profiles().front(), ElementType::f32, function, parameters);
      for (int trial = 0; trial < 5000; ++trial) {
        const Estimate x = any();
        Estimate y;
        activation(1, {&x.value, &x.bound}, &y.value, &y.bound);
        ASSERT_TRUE(covers(y, function.value(within(x), parameters)))
            << function.op << ' ' << parameters.alpha << ' ' << x.value << ' ' << x.bound;
      }
    }
  }
}

TEST_F(Estimates, PassThroughArithmetic) {
  for (int trial = 0; trial < 20000; ++trial) {
    const Estimate a = any();
    const Estimate b = any();
    const double x = within(a);
    const double y = within(b);
    ASSERT_TRUE(covers(a - b, x - y));
    ASSERT_TRUE(covers(a * b, x * y));
    ASSERT_TRUE(covers(a / b, x / y));
    ASSERT_TRUE(covers(maximum(a, b), std::max(x, y)));
    ASSERT_TRUE(covers(minimum(a, b), std::min(x, y)));
  }
}

TEST(Broadcast, AgreesWithThePositionsOfEachOperand) {
  const std::vector<Shape> shapes{{},        {1},       {4},       {3, 1},    {3, 4},   {1, 1, 1},
                                  {2, 1, 4}, {2, 3, 1}, {2, 3, 4}, {1, 3, 4}, {2, 1, 1}};
  for (const Shape& a : shapes) {
    for (const Shape& b : shapes) {
      const Broadcast pairs(a, b);
      Integers in_a;
      Integers in_b;
      pairs.for_each([&](std::size_t i, std::size_t j, std::size_t k) {
        EXPECT_EQ(i, in_a.size());
        in_a.push_back(j);
        in_b.push_back(k);
      });
      EXPECT_EQ(in_a, broadcast_positions(a, pairs.shape()));
      EXPECT_EQ(in_b, broadcast_positions(b, pairs.shape()));
    }
  }
}

}  // namespace
}  // namespace plumb::reference
