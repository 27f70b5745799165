#include "plugins/faulty/arithmetic.h"

#include <array>
#include <numbers>

#include "plugins/common/clones.h"

namespace plumb::faulty {
namespace {

// Terms first, first + step... for as long as they lie before `end`.
struct Run {
  std::int64_t first;
  std::int64_t end;
  std::int64_t step = 1;

  [[nodiscard]] bool holds(std::int64_t i) const { return step > 0 ? i < end : i > end; }
};

// The clones have FMA as an instruction, and give the same results.
CLONED float sum_run(const Arithmetic& arithmetic, std::span<const float> a,
                     std::span<const float> b, const Run& run) {
  float total = 0;
  for (std::int64_t i = run.first; run.holds(i); i += run.step) {
    const float factor = b.empty() ? 1 : b[i];
    total = arithmetic.fused ? std::fma(a[i], factor, total) : a[i] * factor + total;
    if (arithmetic.accumulator != nullptr) {
      total = static_cast<float>(arithmetic.accumulator->round(total));
    }
  }
  return total;
}

CLONED Batch sum_run(const Arithmetic& arithmetic, std::span<const float> a,
                     std::span<const Batch> b, const Run& run) {
  Batch totals{};
  for (std::int64_t i = run.first; run.holds(i); i += run.step) {
    if (arithmetic.fused) {
      for (std::size_t k = 0; k < totals.size(); ++k)
        totals[k] = std::fma(a[i], b[i][k], totals[k]);
    } else {
      for (std::size_t k = 0; k < totals.size(); ++k) totals[k] += a[i] * b[i][k];
    }
  }
  return totals;
}

float plus(float a, float b) { return a + b; }

Batch plus(Batch a, const Batch& b) {
  for (std::size_t k = 0; k < a.size(); ++k) a[k] += b[k];
  return a;
}

template <class Number>
struct Terms {
  const Arithmetic& arithmetic;
  std::span<const float> a;
  std::span<const Number> b;

  [[nodiscard]] Number of(const Run& run) const { return sum_run(arithmetic, a, b, run); }

  [[nodiscard]] Number tree(std::int64_t first, std::int64_t end) const {
    const std::int64_t middle = (first + end) / 2;
    return end - first <= 2 ? of({first, end}) : plus(tree(first, middle), tree(middle, end));
  }

  [[nodiscard]] Number sum() const {
    constexpr std::int64_t lanes = 16;
    constexpr std::int64_t block = 48;
    const std::int64_t count = std::ssize(a);
    Number total{};
    switch (arithmetic.order) {
      case Arithmetic::Order::forward: return of({0, count});
      case Arithmetic::Order::backward: return of({count - 1, -1, -1});
      case Arithmetic::Order::pairwise: return tree(0, count);
      case Arithmetic::Order::lanes:
        for (std::int64_t i = 0; i < std::min(lanes, count); ++i) {
          total = plus(total, of({i, count, lanes}));
        }
        break;
      case Arithmetic::Order::blocks:
        for (std::int64_t i = 0; i < count; i += block) {
          total = plus(total, of({i, std::min(i + block, count)}));
        }
        break;
    }
    return total;
  }
};

float polynomial(const Arithmetic& arithmetic, float x,
                 std::initializer_list<float> highest_first) {
  float y = 0;
  for (const float coefficient : highest_first) y = arithmetic.multiply_add(y, x, coefficient);
  return y;
}

}  // namespace

float Arithmetic::multiply_add(float a, float b, float c) const {
  return fused ? std::fma(a, b, c) : a * b + c;
}

// 2^n times a Taylor polynomial. The first part of ln 2 is so short that n times it is exact.
float Arithmetic::exp(float x) const {
  if (!approximates || !(std::abs(x) < 128)) return std::exp(x);
  constexpr float high = 2839.0F / 4096;
  constexpr auto low = static_cast<float>(std::numbers::ln2 - high);
  const float n = std::rint(x * std::numbers::log2e_v<float>);
  const float rest = multiply_add(-n, low, multiply_add(-n, high, x));
  const float power = polynomial(
      *this, rest, {1.0F / 5040, 1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1, 1});
  return std::ldexp(power, static_cast<int>(n));
}

// Abramowitz and Stegun's formula 7.1.26.
float Arithmetic::erf(float x) const {
  if (!approximates) return std::erf(x);
  const float t = 1 / multiply_add(0.3275911F, std::abs(x), 1);
  const float series = polynomial(
      *this, t, {1.061405429F, -1.453152027F, 1.421413741F, -0.284496736F, 0.254829592F, 0});
  return std::copysign(multiply_add(-series, exp(-x * x), 1), x);
}

float Arithmetic::tanh(float x) const {
  if (!approximates) return std::tanh(x);
  const float decay = exp(-2 * std::abs(x));
  return std::copysign(divide(1 - decay, 1 + decay), x);
}

float Arithmetic::dot(std::span<const float> a, std::span<const float> b) const {
  return Terms<float>{*this, a, b}.sum();
}

Batch Arithmetic::dots(std::span<const float> a, std::span<const Batch> b) const {
  return Terms<Batch>{*this, a, b}.sum();
}

Arithmetic::Moments Arithmetic::moments(std::span<const float> a) const {
  const auto count = static_cast<float>(a.size());
  if (variance == Variance::welford) {
    float centre = 0;
    float squares = 0;
    for (std::size_t i = 0; i < a.size(); ++i) {
      const float step = a[i] - centre;
      centre += divide(step, static_cast<float>(i + 1));
      squares = multiply_add(step, a[i] - centre, squares);
    }
    return {centre, divide(squares, count)};
  }
  const float centre = mean(a);
  if (variance == Variance::from_squares) return {centre, dot(a, a) / count - centre * centre};
  Floats deviations(a.begin(), a.end());
  for (float& x : deviations) x -= centre;
  return {centre, divide(dot(deviations, deviations), count)};
}

std::span<const Mode> modes() {
  using enum Arithmetic::Order;
  static constexpr std::array table{
      Mode{"plain", "Sums from the first term on, without FMA", {}},
      Mode{"backward-fma",
           "Sums from the last term on, with FMA",
           {.order = backward, .fused = true}},
      Mode{"pairwise",
           "Sums as a tree, and keeps f32 between nodes",
           {.order = pairwise, .keeps_wide = true}},
      Mode{"split",
           "Sums blocks of 48, folds scales, and takes one pass for softmax and variance",
           {.order = blocks, .folds = true, .variance = Arithmetic::Variance::welford}},
      Mode{"flushed",
           "Sums in 16 lanes with FMA, and flushes subnormals",
           {.order = lanes, .fused = true, .flushes = true}},
      Mode{"approximate",
           "Has its own exp, erf and tanh, and divides by reciprocals",
           {.order = lanes, .fused = true, .approximates = true}},
  };
  return table;
}

}  // namespace plumb::faulty
