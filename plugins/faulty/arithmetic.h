#pragma once

#include <array>
#include <span>
#include <string_view>
#include <vector>

#include "models/float_format.h"

namespace plumb::faulty {

using Floats = std::vector<float>;

// Numbers that each go through the same steps, which a vector unit takes together.
using Batch = std::array<float, 16>;

// One way to do f32 arithmetic.
struct Arithmetic {
  enum class Order : std::uint8_t { forward, backward, pairwise, lanes, blocks };
  enum class Variance : std::uint8_t { two_passes, welford, from_squares };

  Order order = Order::forward;
  bool fused = false;         // FMA.
  bool flushes = false;       // The processor treats subnormals as zero.
  bool approximates = false;  // Polynomials for exp and erf, and reciprocals for division.
  bool folds = false;         // Scales are applied early, and softmax takes one pass.
  bool keeps_wide = false;    // Results stay in f32 between nodes.
  Variance variance = Variance::two_passes;
  const FloatFormat* accumulator = nullptr;  // Narrower than f32. Not for dots().

  [[nodiscard]] float multiply_add(float a, float b, float c) const;
  [[nodiscard]] float divide(float a, float b) const { return approximates ? a * (1 / b) : a / b; }
  [[nodiscard]] float exp(float x) const;
  [[nodiscard]] float erf(float x) const;
  [[nodiscard]] float tanh(float x) const;

  // Without b, the sum of a.
  [[nodiscard]] float dot(std::span<const float> a, std::span<const float> b) const;
  [[nodiscard]] Batch dots(std::span<const float> a, std::span<const Batch> b) const;
  [[nodiscard]] float sum(std::span<const float> a) const { return dot(a, {}); }
  [[nodiscard]] float mean(std::span<const float> a) const {
    return divide(sum(a), static_cast<float>(a.size()));
  }

  struct Moments {
    float mean;
    float variance;
  };
  [[nodiscard]] Moments moments(std::span<const float> a) const;
};

// Right, but not as the reference does it.
struct Mode {
  std::string_view name;
  std::string_view description;
  Arithmetic arithmetic;
};

std::span<const Mode> modes();

}  // namespace plumb::faulty
