// Eigen's own product would copy the panels once more, and its order of summation follows the
// processor's cache sizes. So the loop over the registers is here, on Eigen's arrays.

#include "reference/gemm/gemm.h"

#include <Eigen/Core>
#include <array>

namespace plumb::reference {

const int vector_bytes = EIGEN_MAX_STATIC_ALIGN_BYTES;

namespace {

template <class T>
constexpr int lanes = vector_bytes / sizeof(T);

template <class T, int Size = lanes<T>>
using Vector = Eigen::Array<T, Size, 1>;

// A tile of so many rows and three vectors fills the registers.
constexpr int most_rows = vector_bytes == 64 ? 8 : 4;

template <class T, int Rows, int Vectors>
[[gnu::flatten, gnu::noinline]] void add_tile(MatrixView<const T> a, const T* b,
                                              MatrixView<double> c) {
  constexpr int width = Vectors * lanes<T>;
  std::array<Vector<T>, Rows * Vectors> sums;
#pragma GCC unroll 24
  for (int i = 0; i < Rows * Vectors; ++i) {
    sums[i].setZero();
    __builtin_prefetch(c.data + i / Vectors * c.pitch + i % Vectors * lanes<T>);
  }
  for (std::int64_t k = 0; k < a.columns; ++k, b += panel_width) {
#pragma GCC unroll 24
    for (int i = 0; i < Rows * Vectors; ++i) {
      sums[i] += a.data[i / Vectors * a.pitch + k] * Vector<T>::Map(b + i % Vectors * lanes<T>);
    }
  }
  std::array<T, Rows * width> tile;
#pragma GCC unroll 24
  for (int i = 0; i < Rows * Vectors; ++i) Vector<T>::Map(&tile[i * lanes<T>]) = sums[i];
  for (int row = 0; row < Rows; ++row) {
    double* to = c.data + row * c.pitch;
    if (c.columns >= width) {
      for (int i = 0; i < width; ++i) to[i] += tile[row * width + i];
    } else {
      for (int i = 0; i < c.columns; ++i) to[i] += tile[row * width + i];
    }
  }
}

template <class T, int Rows = most_rows>
void add_rows(MatrixView<const T> a, const T* panels, MatrixView<double> c) {
  for (; a.rows >= Rows; a.rows -= Rows, a.data += Rows * a.pitch, c.data += Rows * c.pitch) {
    for (std::int64_t column = 0; column < c.columns; column += 3 * lanes<T>) {
      const std::int64_t within = column % panel_width;
      const std::int64_t rest = c.columns - column;
      const auto add = rest > 2 * lanes<T> ? add_tile<T, Rows, 3>
                       : rest > lanes<T>   ? add_tile<T, Rows, 2>
                                           : add_tile<T, Rows, 1>;
      add(a, panels + (column - within) * a.columns + within,
          {c.data + column, Rows, rest, c.pitch});
    }
  }
  if constexpr (Rows > 1) add_rows<T, Rows / 2>(a, panels, c);
}

}  // namespace

void multiply_add(MatrixView<const double> a, const double* panels, MatrixView<double> c) {
  add_rows(a, panels, c);
}

void multiply_add(MatrixView<const float> a, const float* panels, MatrixView<double> c) {
  add_rows(a, panels, c);
}

void multiply_add(MatrixView<const std::int64_t> a, MatrixView<const std::int64_t> b,
                  MatrixView<std::int64_t> c) {
  // Unsigned, where overflow is defined.
  using Row = Vector<std::uint64_t, Eigen::Dynamic>;
  for (std::int64_t row = 0; row < a.rows; ++row) {
    auto sums = Row::Map(reinterpret_cast<std::uint64_t*>(c.data + row * c.pitch), c.columns);
    for (std::int64_t k = 0; k < a.columns; ++k) {
      sums += static_cast<std::uint64_t>(a.data[row * a.pitch + k]) *
              Row::Map(reinterpret_cast<const std::uint64_t*>(b.data + k * b.pitch), b.columns);
    }
  }
}

}  // namespace plumb::reference
