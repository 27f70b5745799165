#pragma once

#include "reference/operator.h"

namespace plumb::reference {

// Random numbers for one node: from its seed if it has one, and otherwise fresh.
class Draws {
 public:
  explicit Draws(const Node& node);

  // From 0 up to, but without, 1. The generator is SplitMix64.
  double unit() { return static_cast<double>(mixed(state_ += step) >> 11) * 0x1p-53; }

  // These fill at most a strip.
  void units(std::span<double> to);
  void normals(std::span<double> to);

 private:
  static constexpr std::uint64_t step = 0x9e3779b97f4a7c15;

  static std::uint64_t mixed(std::uint64_t x) {
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return x ^ x >> 31;
  }

  std::uint64_t state_;
};

}  // namespace plumb::reference
