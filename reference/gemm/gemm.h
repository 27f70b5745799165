#pragma once

// The part of the reference that is built once for each instruction set.

#include <cstdint>

namespace plumb::reference {

// The width of this build's vectors.
[[gnu::visibility("default")]] extern const int vector_bytes;

// A row-major matrix whose rows lie `pitch` elements apart.
template <class T>
struct MatrixView {
  T* data;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t pitch = columns;
};

// The right factor of a product is cut into panels of so many columns. Each is a dense row-major
// matrix, the last one too, and they lie one after another.
inline constexpr std::int64_t panel_width = 48;

// c += a b. Each sum is taken from first term to last, in the factors' type, and then added to c.
[[gnu::visibility("default")]] void multiply_add(MatrixView<const double> a, const double* panels,
                                                 MatrixView<double> c);
[[gnu::visibility("default")]] void multiply_add(MatrixView<const float> a, const float* panels,
                                                 MatrixView<double> c);

// c += a b modulo 2^64.
[[gnu::visibility("default")]] void multiply_add(MatrixView<const std::int64_t> a,
                                                 MatrixView<const std::int64_t> b,
                                                 MatrixView<std::int64_t> c);

}  // namespace plumb::reference
