// Our own mathematical functions, against the C library's in long double.

#include <numbers>

#include "reference/powers.h"
#include "reference/testing.h"
#include "reference/trigonometry.h"

namespace plumb::reference {
namespace {

using Long = long double;

Long ulps_off(double own, Long exact) {
  return std::abs(own - exact) / std::ldexp(1.0L, std::max(std::ilogb(exact), -1022) - 52);
}

class Elementary : public Seeded {
 protected:
  double worst_ulps(double (*own)(double), Long (*exact)(Long), double low, double high) {
    double worst = 0;
    for (int trial = 0; trial < 40000; ++trial) {
      const double x = uniform(low, high) * (trial % 2 == 0 ? 1 : std::exp2(uniform(-60, 0)));
      const Long error = ulps_off(own(x), exact(x));
      if (!(error < infinity)) return infinity;
      worst = std::max(worst, static_cast<double>(error));
    }
    return worst;
  }
};

TEST_F(Elementary, Functions) {
  EXPECT_LT(worst_ulps(elementary::exp, expl, -708, 709.7), 0.7);
  EXPECT_LT(worst_ulps(elementary::exp, expl, -745, 0), 1);
  EXPECT_LT(worst_ulps(elementary::expm1, expm1l, -50, 709.7), 1);
  EXPECT_LT(worst_ulps(elementary::expm1, expm1l, -2, 2), 1);
  EXPECT_LT(worst_ulps(elementary::tanh, tanhl, -25, 25), 2.5);
  for (const double high : {3.0, 710.4}) {
    EXPECT_LT(worst_ulps(elementary::cosh, coshl, -high, high), 2.5);
    EXPECT_LT(worst_ulps(elementary::sinh, sinhl, -high, high), 2.5);
  }
  for (const double high : {3.0, 1e20, 1e308}) {
    EXPECT_LT(worst_ulps(elementary::asinh, asinhl, -high / 2, high / 2), 2.5);
    EXPECT_LT(worst_ulps([](double x) { return elementary::acosh(1 + x); },
                         [](Long x) { return acoshl(1 + static_cast<double>(x)); }, 0.01, high),
              2.5);
  }
  EXPECT_LT(worst_ulps(elementary::atanh, atanhl, -1, 1), 2.5);
  EXPECT_LT(worst_ulps(elementary::erf, erfl, -7, 7), 1.5);
  EXPECT_LT(worst_ulps(elementary::erfc, erfcl, -7, 26), 6);
  EXPECT_LT(worst_ulps(elementary::log1p, log1pl, 0, 1), 1);
  for (const double high : {1e-305, 2.0, 1e308}) {
    EXPECT_LT(worst_ulps(elementary::log, logl, high / 4, high), 1);
  }
}

TEST_F(Elementary, FunctionsAtTheirEdges) {
  using Pair = std::pair<double (*)(double), double (*)(double)>;
  for (const auto& [own, library] :
       {Pair{elementary::exp, exp}, Pair{elementary::expm1, expm1}, Pair{elementary::tanh, tanh},
        Pair{elementary::log, log}, Pair{elementary::cosh, cosh}, Pair{elementary::sinh, sinh},
        Pair{elementary::asinh, asinh}, Pair{elementary::acosh, acosh},
        Pair{elementary::atanh, atanh}, Pair{elementary::sin, sin}, Pair{elementary::cos, cos},
        Pair{elementary::tan, tan}, Pair{elementary::asin, asin}, Pair{elementary::acos, acos},
        Pair{elementary::atan, atan}, Pair{elementary::erf, erf}}) {
    for (const double x :
         {0.0, -0.0, 1.0, -1.0, 5e-324, -5e-324, 800.0, -800.0, infinity, -infinity}) {
      EXPECT_THAT(own(x), testing::NanSensitiveDoubleEq(library(x))) << x;
      EXPECT_TRUE(std::isnan(own(x)) || std::signbit(own(x)) == std::signbit(library(x))) << x;
    }
    EXPECT_TRUE(std::isnan(own(not_a_number)));
  }
  EXPECT_EQ(elementary::exp(0), 1);
  EXPECT_EQ(elementary::log(1), 0);
  EXPECT_TRUE(std::isnan(elementary::log1p(not_a_number)));
}

TEST_F(Elementary, CircularFunctions) {
  for (const double high : {7.0, 1e9}) {
    EXPECT_LT(worst_ulps(elementary::sin, sinl, -high, high), 1);
    EXPECT_LT(worst_ulps(elementary::cos, cosl, -high, high), 1);
    EXPECT_LT(worst_ulps(elementary::tan, tanl, -high, high), 2.5);
    EXPECT_LT(worst_ulps(elementary::atan, atanl, -high, high), 1.5);
  }
  EXPECT_LT(worst_ulps(elementary::asin, asinl, -1, 1), 1.5);
  EXPECT_LT(worst_ulps(elementary::acos, acosl, -1, 1), 1.5);
  // Beside a right angle's multiples nearly all bits cancel.
  for (int trial = 0; trial < 20000; ++trial) {
    const auto x = static_cast<double>(between(1, 1 << 29) * std::numbers::pi_v<Long> / 2);
    ASSERT_LT(ulps_off(elementary::sin(x), sinl(x)), 1) << x;
    ASSERT_LT(ulps_off(elementary::cos(x), cosl(x)), 1) << x;
  }
}

TEST_F(Elementary, TheLibraryTakesOverFarOut) {
  const std::vector<double> x{0.5, 0x1p30, -1e22, 1e300};
  using Pair = std::pair<const char*, Long (*)(Long)>;
  for (const auto& [op, exact] : {Pair{"Sin", sinl}, Pair{"Cos", cosl}, Pair{"Tan", tanl}}) {
    const Value y = value_of(op, {reals({4}, x, ElementType::f64)});
    for (std::size_t i = 0; i < x.size(); ++i) EXPECT_LT(ulps_off(y.reals[i], exact(x[i])), 2.5);
  }
}

double raised(double x, double p) {
  double y = 0;
  raise(1, &x, &p, &y);
  return y;
}

TEST_F(Elementary, Powers) {
  for (int trial = 0; trial < 40000; ++trial) {
    // The nearer the base is to 1, the more the exponent can magnify the logarithm's error.
    const double x = std::exp(uniform(-1, 1) * std::exp2(uniform(-12, 9)));
    const double p = uniform(-709, 709) / std::log(x) * std::exp2(-between(0, 12));
    ASSERT_LT(ulps_off(raised(x, p), powl(x, p)), 1) << x << ' ' << p;
  }
  for (int x = -20; x <= 20; ++x) {
    double exact = 1;
    for (int p = 0; p <= 12; ++p, exact *= x) ASSERT_EQ(raised(x, p), exact) << x << ' ' << p;
  }
  const std::array edges{0.0, 5e-324, 0.5, 1.0, 2.0, 3.0, 0x1p60, 1e308, infinity, not_a_number};
  for (const double size : edges) {
    for (const double exponent : edges) {
      for (const auto& [x, p] :
           {std::pair{size, exponent}, {-size, exponent}, {size, -exponent}, {-size, -exponent}}) {
        const double y = raised(x, p);
        EXPECT_THAT(y, testing::NanSensitiveDoubleEq(std::pow(x, p))) << x << ' ' << p;
        EXPECT_TRUE(std::isnan(y) || std::signbit(y) == std::signbit(std::pow(x, p)));
      }
    }
  }
}

}  // namespace
}  // namespace plumb::reference
