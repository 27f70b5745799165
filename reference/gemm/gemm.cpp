#include "reference/gemm/gemm.h"

#include <Eigen/Core>
#include <type_traits>

namespace plumb::reference {
namespace {

template <class Scalar, class T>
auto map(MatrixView<T> view) {
  using Matrix = Eigen::Matrix<Scalar, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  using Map = Eigen::Map<std::conditional_t<std::is_const_v<T>, const Matrix, Matrix>,
                         Eigen::Unaligned, Eigen::OuterStride<>>;
  return Map(reinterpret_cast<Map::PointerArgType>(view.data), view.rows, view.columns,
             Eigen::OuterStride<>(view.pitch));
}

}  // namespace

void multiply_add(MatrixView<const double> a, MatrixView<const double> b, MatrixView<double> c) {
  map<double>(c).noalias() += map<double>(a) * map<double>(b);
}

void multiply_add(MatrixView<const std::int64_t> a, MatrixView<const std::int64_t> b,
                  MatrixView<std::int64_t> c) {
  // Unsigned, where overflow is defined.
  const auto left = map<std::uint64_t>(a);
  const auto right = map<std::uint64_t>(b);
  auto result = map<std::uint64_t>(c);
  for (Eigen::Index row = 0; row < a.rows; ++row) {
    for (Eigen::Index k = 0; k < a.columns; ++k) result.row(row) += left(row, k) * right.row(k);
  }
}

}  // namespace plumb::reference
