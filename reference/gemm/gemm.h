#pragma once

#include <cstdint>

namespace plumb::reference {

// A row-major matrix whose rows lie `pitch` elements apart.
template <class T>
struct MatrixView {
  T* data;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t pitch = columns;
};

// c += a b
[[gnu::visibility("default")]] void multiply_add(MatrixView<const double> a,
                                                 MatrixView<const double> b, MatrixView<double> c);

// The same modulo 2^64.
[[gnu::visibility("default")]] void multiply_add(MatrixView<const std::int64_t> a,
                                                 MatrixView<const std::int64_t> b,
                                                 MatrixView<std::int64_t> c);

}  // namespace plumb::reference
