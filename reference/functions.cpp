#include "reference/functions.h"

#include <numbers>
#include <unordered_map>

#include "models/error.h"
#include "reference/trigonometry.h"

namespace plumb::reference {
namespace {

using enum Function::Method;
using P = Parameters;
using Whole = std::optional<WideInteger>;

double sigmoid(double x) { return 1 / (1 + elementary::exp(-x)); }
double softplus(double x) {
  return std::max(x, 0.0) + elementary::log1p(elementary::exp(-std::abs(x)));
}
constexpr auto hard_sigmoid = [](double x, P p) {
  return std::clamp(p.alpha * x + p.beta, 0.0, 1.0);
};
constexpr auto elu = [](double x, P p) { return x < 0 ? p.alpha * elementary::expm1(x) : x; };

// alpha is 1 for the approximation by tanh. Neither form is written so that it cancels.
constexpr auto gelu = [](double x, P p) {
  const double exact = 0.5 * x * elementary::erfc(-x * (std::numbers::sqrt2 / 2));
  const double cubic = 2 * std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x);
  return p.alpha == 0 ? exact : x * sigmoid(cubic);
};

// alpha is lambd, and beta the bias.
constexpr auto shrink = [](double x, P p) {
  return x < -p.alpha ? x + p.beta : x > p.alpha ? x - p.beta : 0;
};

// A long double holds every 64-bit integer.
bool above(WideInteger x, double limit) { return static_cast<long double>(x) > limit; }

Whole shrink_integer(WideInteger x, P p) {
  const int side = above(-x, p.alpha) ? -1 : above(x, p.alpha) ? 1 : 0;
  if (side == 0) return 0;
  if (p.beta != std::trunc(p.beta) || std::abs(p.beta) > 0x1p64) return std::nullopt;
  return x - side * static_cast<WideInteger>(p.beta);
}

// Scales.

// exp magnifies the rounding of its argument, as the reduction by ln 2 makes it.
double exp_growth(double x) { return 1 + 0.375 * std::min(std::abs(x), 1000.0); }
constexpr auto like_exp = [](double x, double y, P /*p*/) { return std::abs(y) * exp_growth(x); };

// The usual formula adds a number near 1, or takes one away.
constexpr auto beside_one = [](double /*x*/, double y, P /*p*/) {
  return std::max(std::abs(y), 1.0);
};
constexpr auto beside_half = [](double /*x*/, double y, P /*p*/) {
  return std::max(std::abs(y), 0.5);
};

// oneDNN takes a multiple of ln 2 out of the logarithm, and for a negative x the two cancel.
constexpr auto softplus_scale = [](double x, double y, P /*p*/) {
  return std::max(y, 1.0) + std::clamp(-x, 0.0, 90.0) / 4;
};

// Well past either end, the result is exact.
constexpr auto hard_sigmoid_scale = [](double x, double /*y*/, P p) {
  const double terms = std::abs(p.alpha * x) + std::abs(p.beta);
  return std::isinf(x) || std::abs(p.alpha * x + p.beta - 0.5) > 0.5 + terms / 64 ? 0 : terms;
};

// x times a gate between 0 and 1 whose error is absolute.
constexpr auto gated = [](double x, double /*y*/, P /*p*/) { return std::abs(x); };

// Reducing the argument may move it by half a unit in its last place.
constexpr auto periodic = [](double x, double y, P /*p*/) { return std::abs(y) + std::abs(x) / 8; };

// Spreads.

template <double Steepest>
double sloped(Estimate x, P /*p*/) {
  return Steepest * x.bound;
}

double tan_spread(Estimate x, P /*p*/) {
  const double low = std::tan(x.low());
  const double high = std::tan(x.high());
  const bool pole = x.bound > 1 || low > high;
  return pole ? infinity : farthest(std::tan(x.value), low, high);
}

// A slope of at most 1, and a jump at alpha or its negative.
double jump_spread(Estimate x, P p) {
  const bool near = std::abs(std::abs(x.value) - std::abs(p.alpha)) <= x.bound;
  return x.bound + (near ? 2 * (std::abs(p.alpha) + std::abs(p.beta)) : 0);
}

// The limits of the library functions are OpenCL's, the widest among mainstream libraries, or
// a little more where vectorised libraries need it.
constexpr std::array library{
    Function{"Acos", [](double x, P) { return elementary::acos(x); }, absolute, 4, beside_half},
    Function{"Acosh", [](double x, P) { return elementary::acosh(x); }, absolute, 4, beside_half},
    Function{"Asin", [](double x, P) { return elementary::asin(x); }, absolute, 6},
    Function{"Asinh", [](double x, P) { return elementary::asinh(x); }, absolute, 4, beside_half},
    Function{"Atan", [](double x, P) { return elementary::atan(x); }, absolute, 5},
    Function{"Atanh", [](double x, P) { return elementary::atanh(x); }, absolute, 5, beside_half},
    Function{"Cos",
             {[](double x, P) { return elementary::cos(x); }, std::cos},
             absolute,
             4,
             periodic,
             sloped<1.0>,
             -1,
             1},
    Function{"Cosh", [](double x, P) { return elementary::cosh(x); }, relative, 4, like_exp},
    // Abramowitz and Stegun's polynomial, the common one, has an absolute error.
    Function{"Erf", [](double x, P) { return elementary::erf(x); }, absolute, 6, beside_one,
             nullptr, -1, 1},
    Function{"Exp", [](double x, P) { return elementary::exp(x); }, relative, 4, like_exp, nullptr,
             0},
    Function{"Log", [](double x, P) { return elementary::log(x); }, absolute, 4},
    Function{"Reciprocal",
             [](double x, P) { return 1 / x; },
             relative,
             2.5,
             {},
             [](Estimate x, P) { return (Estimate{1} / x).bound; }},
    Function{"Sin",
             {[](double x, P) { return elementary::sin(x); }, std::sin},
             absolute,
             4,
             periodic,
             sloped<1.0>,
             -1,
             1},
    Function{"Sinh", [](double x, P) { return elementary::sinh(x); }, absolute, 4,
             [](double x, double y, P) { return std::max(std::abs(y) * exp_growth(x), 0.5); }},
    Function{"Sqrt", [](double x, P) { return std::sqrt(x); }, relative, 3},
    Function{"Tan",
             {[](double x, P) { return elementary::tan(x); }, std::tan},
             absolute,
             5,
             [](double x, double y, P) { return std::abs(y) + (1 + y * y) * std::abs(x) / 10; },
             tan_spread},
    Function{"Tanh", [](double x, P) { return elementary::tanh(x); }, absolute, 5, beside_half,
             nullptr, -1, 1},
};

// Each has the error of the library functions in its formula, and a rounding for each other step.
constexpr std::array activations{
    Function{
        .op = "Celu",
        .value = [](double x, P p) { return x < 0 ? p.alpha * elementary::expm1(x / p.alpha) : x; },
        .method = relative,
        .ulps = 5,
        .scale = [](double x, double y,
                    P p) { return x > 0 ? y : std::abs(y) + std::abs(p.alpha); },
        .by_cases = true,
        .attributes = {"alpha"}},
    Function{.op = "Elu",
             .value = elu,
             .method = relative,
             .ulps = 5,
             .scale = [](double x, double, P p) { return x > 0 ? 0 : std::abs(p.alpha); },
             .by_cases = true,
             .attributes = {"alpha"}},
    Function{.op = "Gelu",
             .value = gelu,
             .method = relative,
             .ulps = 5,
             .scale = gated,
             .spread = sloped<1.13>,
             .f32_constants = true},
    Function{.op = "HardSigmoid",
             .value = hard_sigmoid,
             .method = arithmetic,
             .ulps = 1.5,
             .scale = hard_sigmoid_scale,
             .lowest = 0,
             .highest = 1,
             .by_cases = true,
             .attributes = {"alpha", "beta"}},
    Function{.op = "HardSwish",
             .value = [](double x, P) { return x * hard_sigmoid(x, {1.0 / 6, 0.5}); },
             .method = arithmetic,
             .ulps = 4,
             .scale = [](double x, double, P) { return x < -4 ? 0 : std::abs(x); },
             .spread = sloped<1.5>,
             .f32_constants = true},
    Function{.op = "LeakyRelu",
             .value = [](double x, P p) { return x < 0 ? p.alpha * x : x; },
             .method = arithmetic,
             .ulps = 0.5,
             .scale = [](double x, double y, P) { return x < 0 ? std::abs(y) : 0; },
             .by_cases = true,
             .attributes = {"alpha"}},
    Function{"Mish", [](double x, P) { return x * elementary::tanh(softplus(x)); }, relative, 7,
             gated, sloped<1.09>},
    Function{.op = "Selu",
             .value = [](double x, P p) { return p.beta * elu(x, p); },
             .method = relative,
             .ulps = 6,
             .scale = [](double x, double y,
                         P p) { return x > 0 ? std::abs(y) / 4 : std::abs(p.alpha * p.beta); },
             .by_cases = true,
             .attributes = {"alpha", "gamma"}},
    // Rational approximations add a half to an odd function, so their error is absolute.
    Function{"Sigmoid", [](double x, P) { return sigmoid(x); }, relative, 4, beside_half, nullptr,
             0, 1},
    Function{"Softplus", [](double x, P) { return softplus(x); }, relative, 5, softplus_scale,
             nullptr, 0},
    Function{"Softsign", [](double x, P) { return x / (1 + std::abs(x)); }, relative, 3},
    Function{.op = "Swish",
             .value = [](double x, P p) { return x * sigmoid(p.alpha * x); },
             .method = relative,
             .ulps = 5,
             .scale = gated,
             .spread = sloped<1.1>,
             .attributes = {"alpha"}},
};

constexpr std::array exact_functions{
    Function{.op = "Abs",
             .value = [](double x, P) { return std::abs(x); },
             .integer = [](WideInteger x, P) -> Whole { return x < 0 ? -x : x; }},
    Function{.op = "Neg",
             .value = [](double x, P) { return -x; },
             .integer = [](WideInteger x, P) -> Whole { return -x; }},
    Function{.op = "Relu",
             .value = [](double x, P) { return std::max(x, 0.0); },
             .by_cases = true,
             .integer = [](WideInteger x, P) -> Whole { return x < 0 ? 0 : x; }},
    Function{.op = "Sign",
             .value = [](double x, P) { return x > 0   ? 1
                                               : x < 0 ? -1
                                                       : x; },
             .by_cases = true,
             .integer = [](WideInteger x, P) -> Whole { return x > 0   ? 1
                                                               : x < 0 ? -1
                                                                       : 0; }},
    Function{"Ceil", [](double x, P) { return std::ceil(x); }},
    Function{"Floor", [](double x, P) { return std::floor(x); }},
    Function{"Round", [](double x, P) { return std::rint(x); }},
    Function{.op = "Shrink",
             .value = shrink,
             .method = arithmetic,
             .ulps = 0.5,
             .spread = jump_spread,
             .by_cases = true,
             .integer = shrink_integer,
             .attributes = {"lambd", "bias"}},
    Function{.op = "ThresholdedRelu",
             .value = [](double x, P p) { return x > p.alpha ? x : 0; },
             .spread = [](Estimate x, P p) { return x.high() < p.alpha ? 0 : jump_spread(x, p); },
             .by_cases = true,
             .attributes = {"alpha"}},
    Function{.op = "ai.onnx.ml.Binarizer",
             .value = [](double x, P p) { return x > p.alpha ? 1.0 : 0.0; },
             .by_cases = true,
             .integer = [](WideInteger x, P p) -> Whole { return above(x, p.alpha) ? 1 : 0; },
             .attributes = {"threshold"}},
};

constexpr std::array recurrent_only{
    Function{"Affine", [](double x, P p) { return p.alpha * x + p.beta; }, arithmetic, 1,
             [](double x, double, P p) { return std::abs(p.alpha * x) + std::abs(p.beta); }},
    Function{"ScaledTanh", [](double x, P p) { return p.alpha * elementary::tanh(p.beta * x); },
             relative, 6, [](double, double, P p) { return std::abs(p.alpha); }},
};

constexpr auto operators = [] {
  std::array<Function, library.size() + activations.size() + exact_functions.size()> all{};
  std::ranges::copy(
      exact_functions,
      std::ranges::copy(activations, std::ranges::copy(library, all.begin()).out).out);
  return all;
}();

}  // namespace

std::span<const Function> functions() { return operators; }

const Function& function_named(std::string_view op) {
  static const auto by_name = [] {
    std::unordered_map<std::string_view, const Function*> all;
    for (const auto table : {functions(), std::span<const Function>(recurrent_only)}) {
      for (const Function& function : table) all[function.op] = &function;
    }
    return all;
  }();
  const auto found = by_name.find(op);
  if (found == by_name.end()) fail("there is no activation {}", op);
  return *found->second;
}

}  // namespace plumb::reference
