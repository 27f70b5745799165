// The reference's own values and bounds, against plain loops in long double.

#include <numbers>

#include "reference/indexing.h"
#include "reference/testing.h"

namespace plumb::reference {
namespace {

using enum ElementType;
using Long = long double;

constexpr std::array real_types{f64, f32, f16, bf16};

class Accuracy : public Seeded {
 protected:
  // In f64 half of a bound is the reference's own. In other types it needs next to nothing.
  static testing::AssertionResult is_near(const Value& y, std::size_t i, Long exact) {
    const Long allowed = y.bound_at(i) * (y.type == f64 ? 0.5 : 1e-6);
    if (std::abs(y.reals[i] - exact) <= allowed) return testing::AssertionSuccess();
    return testing::AssertionFailure() << name_of(y.type) << to_string(y.shape) << " at " << i
                                       << ": " << y.reals[i] << " is off by " << y.reals[i] - exact;
  }

  // Magnitudes that are summed in f32 must be rounded outward, and by little.
  static testing::AssertionResult bounds_a_sum(const Value& y, std::size_t i, Long magnitude,
                                               std::int64_t terms) {
    const Long roundoff = y.type == f64 ? 0x1p-52 : 0x1p-24;
    const Long due = std::expm1((terms + 1) * roundoff) * magnitude;
    if (y.bound_at(i) >= due * (1 - 1e-12) && y.bound_at(i) <= due * 1.0001 + 1e-30) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << "the bound " << y.bound_at(i) << " should be " << due;
  }
};

TEST_F(Accuracy, MatrixProducts) {
  for (int trial = 0; trial < 32; ++trial) {
    const ElementType type = real_types[trial % 4];
    const bool turn_a = (trial & 4) != 0;
    const bool turn_b = (trial & 8) != 0;
    const std::int64_t m = between(1, 19);
    const std::int64_t k = between(20, 600);
    const std::int64_t n = between(1, trial < 16 ? 60 : 300);
    const std::vector inputs{drawn(turn_a ? Shape{k, m} : Shape{m, k}, type),
                             drawn(turn_b ? Shape{n, k} : Shape{k, n}, type)};
    const Value y = value_of("Gemm", inputs,
                             {{"transA", std::int64_t{turn_a}}, {"transB", std::int64_t{turn_b}}});
    const Reals a = inputs[0].reals();
    const Reals b = inputs[1].reals();
    for (std::int64_t i = 0; i < m * n; ++i) {
      Long sum = 0;
      Long magnitude = 0;
      for (std::int64_t t = 0; t < k; ++t) {
        const Long term = Long{a[turn_a ? t * m + i / n : i / n * k + t]} *
                          b[turn_b ? i % n * k + t : t * n + i % n];
        sum += term;
        magnitude += std::abs(term);
      }
      ASSERT_TRUE(is_near(y, i, sum));
      ASSERT_TRUE(bounds_a_sum(y, i, magnitude, k));
    }
  }
}

TEST_F(Accuracy, Convolutions) {
  for (int trial = 0; trial < 24; ++trial) {
    const std::int64_t groups = between(1, 2);
    const std::int64_t channels = between(4, 36);
    const std::int64_t outputs = between(1, 5);
    const std::int64_t side = between(7, 19);
    const std::int64_t kernel = between(1, 3);
    const std::int64_t stride = between(1, 2);
    const std::int64_t dilation = between(1, 2);
    const std::int64_t pad = between(0, 2);
    const std::vector inputs{
        drawn({1, groups * channels, side, side}, real_types[trial % 3]),
        drawn({groups * outputs, channels, kernel, kernel}, real_types[trial % 3])};
    const Value y = value_of("Conv", inputs,
                             {{"group", groups},
                              {"strides", Integers(2, stride)},
                              {"dilations", Integers(2, dilation)},
                              {"pads", Integers(4, pad)}});
    const Reals x = inputs[0].reals();
    const Reals w = inputs[1].reals();
    const std::int64_t terms = channels * kernel * kernel;
    for (std::int64_t i = 0; i < std::ssize(y.reals); ++i) {
      const Integers at = unravel(i, y.shape);
      Long sum = 0;
      Long magnitude = 0;
      for (std::int64_t t = 0; t < terms; ++t) {
        const std::int64_t c = at[1] / outputs * channels + t / kernel / kernel;
        const std::int64_t row = at[2] * stride - pad + t / kernel % kernel * dilation;
        const std::int64_t column = at[3] * stride - pad + t % kernel * dilation;
        if (std::min(row, column) < 0 || std::max(row, column) >= side) continue;
        const Long term = Long{x[(c * side + row) * side + column]} * w[at[1] * terms + t];
        sum += term;
        magnitude += std::abs(term);
      }
      ASSERT_TRUE(is_near(y, i, sum));
      ASSERT_TRUE(bounds_a_sum(y, i, magnitude, terms));
    }
  }
}

TEST_F(Accuracy, OperatorsOnRows) {
  for (int trial = 0; trial < 40; ++trial) {
    const ElementType type = real_types[trial % 4];
    const std::int64_t length = between(2, trial < 20 ? 40 : 1200);
    const Tensor data = drawn({3, length}, type, 8);
    const Tensor scale = drawn({length}, type);
    const Value mean = value_of("ReduceMean", {data, integers({1}, {1})});
    const Value softmax = value_of("Softmax", {data});
    const Value log_softmax = value_of("LogSoftmax", {data});
    const Value normalized = value_of("LayerNormalization", {data, scale}, {{"epsilon", 0.5F}});
    const Reals all = data.reals();
    const Reals factors = scale.reals();
    for (std::int64_t row = 0; row < 3; ++row) {
      const auto x = std::span(all).subspan(row * length, length);
      Long centre = 0;
      Long exponentials = 0;
      Long variance = 0;
      for (const Long number : x) centre += number / length;
      for (const Long number : x) exponentials += std::exp(number);
      for (const Long number : x) variance += (number - centre) * (number - centre) / length;
      ASSERT_TRUE(is_near(mean, row, centre));
      for (std::int64_t i = 0; i < length; ++i) {
        const std::size_t at = row * length + i;
        ASSERT_TRUE(is_near(softmax, at, std::exp(Long{x[i]}) / exponentials));
        ASSERT_TRUE(is_near(log_softmax, at, x[i] - std::log(exponentials)));
        ASSERT_TRUE(
            is_near(normalized, at, (x[i] - centre) / std::sqrt(variance + 0.5) * factors[i]));
      }
    }
  }
}

TEST_F(Accuracy, FourierTransforms) {
  for (const std::int64_t length : {4, 24, 37, 64, 120, 256}) {
    const Tensor data = drawn({1, length, 1}, f64);
    const Value y = value_of("DFT", {data});
    const Reals x = data.reals();
    for (std::int64_t k = 0; k < length; ++k) {
      Long real = 0;
      Long imaginary = 0;
      for (std::int64_t t = 0; t < length; ++t) {
        const Long angle = -2 * std::numbers::pi_v<Long> * (k * t % length) / length;
        real += x[t] * std::cos(angle);
        imaginary += x[t] * std::sin(angle);
      }
      ASSERT_TRUE(is_near(y, 2 * k, real));
      ASSERT_TRUE(is_near(y, 2 * k + 1, imaginary));
    }
  }
}

// A device may store each value between nodes, or keep it wide.
TEST_F(Accuracy, BoundsHoldThroughAChain) {
  struct Step {
    const char* op;
    Long (*exact)(Long x, Long operand);
    bool binary = false;
  };
  const std::array steps{
      Step{"Add", [](Long x, Long b) { return x + b; }, true},
      Step{"Mul", [](Long x, Long b) { return x * b; }, true},
      Step{"Div", [](Long x, Long b) { return x / b; }, true},
      Step{"Max", [](Long x, Long b) { return std::max(x, b); }, true},
      Step{"Tanh", [](Long x, Long) { return std::tanh(x); }},
      Step{"Sigmoid", [](Long x, Long) { return 1 / (1 + std::exp(-x)); }},
      Step{"Softplus",
           [](Long x, Long) { return std::max(x, 0.0L) + std::log1p(std::exp(-std::abs(x))); }},
      Step{"Elu", [](Long x, Long) { return x < 0 ? std::expm1(x) : x; }},
      Step{"Erf", [](Long x, Long) { return std::erf(x); }},
      Step{"Sin", [](Long x, Long) { return std::sin(x); }}};
  for (int trial = 0; trial < 80; ++trial) {
    const ElementType type = real_types[trial % 4];
    const std::vector inputs{drawn({600}, type), drawn({600}, type)};
    GraphBuilder graph(22);
    std::string last = graph.input("x", type, {600});
    graph.input("b", type, {600});
    std::array<const Step*, 4> chain{};
    for (const Step*& step : chain) {
      step = &steps[between(0, std::ssize(steps) - 1)];
      last = step->binary ? graph.node(step->op, {last, "b"}) : graph.node(step->op, {last});
    }
    graph.output(last);
    const Value y = evaluate(graph.unchecked_model().graph, inputs).outputs[0];
    const Reals x = inputs[0].reals();
    const Reals b = inputs[1].reals();
    ASSERT_LT(std::ranges::count(y.bound, infinity), 60);
    for (std::size_t i = 0; i < x.size(); ++i) {
      Long result = x[i];
      for (const Step* step : chain) {
        if (between(0, 1) == 0) result = info(type).format.round(static_cast<double>(result));
        result = step->exact(result, b[i]);
      }
      if (y.bound_at(i) == infinity) continue;
      ASSERT_LE(std::abs(y.reals[i] - result),
                y.bound_at(i) * (1 + 1e-6) + 0x1p-52 * std::abs(result))
          << "trial " << trial << " element " << i;
    }
  }
}

}  // namespace
}  // namespace plumb::reference
