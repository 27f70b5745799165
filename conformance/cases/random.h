#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <utility>

namespace plumb {

// SplitMix64, with distributions of our own: the standard's differ from one library to the next.
// Draw in separate statements or inside braces, since arguments have no order of evaluation.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  std::uint64_t bits() {
    std::uint64_t z = state_ += 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
  }

  // Both ends are included.
  std::int64_t between(std::int64_t low, std::int64_t high) {
    const __uint128_t count = static_cast<__int128_t>(high) - low + 1;
    return static_cast<std::int64_t>(low + ((bits() * count) >> 64));
  }

  double uniform(double low, double high) {
    return low +
           (high - low) * (static_cast<double>(static_cast<std::int64_t>(bits() >> 11)) * 0x1p-53);
  }

  bool one_in(std::int64_t chances) { return between(1, chances) == 1; }
  int sign() { return static_cast<int>(bits() >> 63) * 2 - 1; }

  template <class Range>
  auto pick(const Range& choices) {
    return std::begin(choices)[between(0, std::ssize(choices) - 1)];
  }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return pick<std::initializer_list<T>>(choices);
  }

  template <class Range>
  void shuffle(Range& items) {
    for (std::int64_t i = std::ssize(items) - 1; i > 0; --i) {
      std::swap(items[i], items[between(0, i)]);
    }
  }

 private:
  std::uint64_t state_;
};

}  // namespace plumb
