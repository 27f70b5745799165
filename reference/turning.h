#pragma once

#include <cstring>

#include "reference/vectors.h"

namespace plumb::reference {

template <class T>
struct Quad {
  using Type [[gnu::vector_size(4 * sizeof(T))]] = T;
};

// Writes the transpose of `from` to `to`, whose rows lie `pitch` elements apart.
template <class From, class To>
void turn(MatrixView<const From> from, To* to, std::int64_t pitch) {
  vectorized([=] {
    using Four = Quad<To>::Type;
    const auto turn_square = [=](std::int64_t row, std::int64_t column) {
      const auto load = [=](int i, Four& into) {
        typename Quad<From>::Type four;
        std::memcpy(&four, from.data + (row + i) * from.pitch + column, sizeof four);
        into = __builtin_convertvector(four, Four);
      };
      const auto store = [=](int i, const Four& four) {
        std::memcpy(to + (column + i) * pitch + row, &four, sizeof four);
      };
      Four a;
      Four b;
      Four c;
      Four d;
      load(0, a);
      load(1, b);
      load(2, c);
      load(3, d);
      const Four even_ab = __builtin_shufflevector(a, b, 0, 4, 2, 6);
      const Four odd_ab = __builtin_shufflevector(a, b, 1, 5, 3, 7);
      const Four even_cd = __builtin_shufflevector(c, d, 0, 4, 2, 6);
      const Four odd_cd = __builtin_shufflevector(c, d, 1, 5, 3, 7);
      store(0, __builtin_shufflevector(even_ab, even_cd, 0, 1, 4, 5));
      store(1, __builtin_shufflevector(odd_ab, odd_cd, 0, 1, 4, 5));
      store(2, __builtin_shufflevector(even_ab, even_cd, 2, 3, 6, 7));
      store(3, __builtin_shufflevector(odd_ab, odd_cd, 2, 3, 6, 7));
    };
    const std::int64_t rows = from.rows / 4 * 4;
    const std::int64_t columns = from.columns / 4 * 4;
    // The source's cache lines of one band serve several rows of the result.
    constexpr std::int64_t band = 64;
    for (std::int64_t top = 0; top < rows; top += band) {
      const std::int64_t bottom = std::min(top + band, rows);
      for (std::int64_t column = 0; column < columns; column += 4) {
        for (std::int64_t row = top; row < bottom; row += 4) turn_square(row, column);
      }
    }
    for (std::int64_t row = columns < from.columns ? 0 : rows; row < from.rows; ++row) {
#pragma GCC novector
      for (std::int64_t column = row < rows ? columns : 0; column < from.columns; ++column) {
        to[column * pitch + row] = from.data[row * from.pitch + column];
      }
    }
  });
}

}  // namespace plumb::reference
