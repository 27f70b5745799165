#include "reference/stacked_product.h"

#include <utility>

#include "models/error.h"
#include "reference/indexing.h"

namespace plumb::reference {

StackedProduct::StackedProduct(const Shape& a, const Shape& b, bool transposed_a, bool transposed_b)
    : transposed_a_(transposed_a), transposed_b_(transposed_b) {
  if (a.empty() || b.empty()) fail("an operand is a scalar");
  // A vector is a row on the left and a column on the right, and leaves no axis in the result.
  inner_ = a.back();
  std::int64_t b_inner = b.back();
  if (a.size() > 1) rows_ = a[a.size() - 2];
  if (b.size() > 1) columns_ = std::exchange(b_inner, b[b.size() - 2]);
  if (transposed_a) std::swap(rows_, inner_);
  if (transposed_b) std::swap(b_inner, columns_);
  if (b_inner != inner_) {
    fail("cannot multiply {}{} by {}{}", transposed_a ? "the transpose of " : "", to_string(a),
         transposed_b ? "the transpose of " : "", to_string(b));
  }
  shape_.reserve(std::max(a.size(), b.size()));
  if (a.size() > 2 || b.size() > 2) {
    const auto stack_of = [](const Shape& shape) {
      return Shape(shape.begin(), shape.end() - std::min(shape.size(), 2UZ));
    };
    shape_ = broadcast(stack_of(a), stack_of(b));
    a_matrices_ = broadcast_positions(stack_of(a), shape_);
    b_matrices_ = broadcast_positions(stack_of(b), shape_);
  }
  if (a.size() > 1) shape_.push_back(rows_);
  if (b.size() > 1) shape_.push_back(columns_);
}

// Calls multiply(start in a, start in b, start in y, rows).
template <class Multiply>
void StackedProduct::for_each_pair(Multiply multiply) const {
  if (element_count(shape_) == 0) return;
  if (a_matrices_.empty()) return multiply(0, 0, 0, rows_);
  for (std::int64_t i = 0, count = 0; i < std::ssize(a_matrices_); i += count) {
    // Adjacent matrices that meet the same one on the right are one taller matrix.
    count = 1;
    while (!transposed_a_ && i + count < std::ssize(a_matrices_) &&
           a_matrices_[i + count] == a_matrices_[i] + count &&
           b_matrices_[i + count] == b_matrices_[i]) {
      ++count;
    }
    multiply(a_matrices_[i] * rows_ * inner_, b_matrices_[i] * inner_ * columns_,
             i * rows_ * columns_, count * rows_);
  }
}

void StackedProduct::operator()(const Factor& a, const Factor& b, Reals& y) const {
  for_each_pair([&](std::int64_t in_a, std::int64_t in_b, std::int64_t in_y, std::int64_t rows) {
    multiply_add({a, in_a, rows, inner_, transposed_a_}, {b, in_b, inner_, columns_, transposed_b_},
                 {y.data() + in_y, rows, columns_});
  });
}

void StackedProduct::operator()(const Integers& a, const Integers& b, Integers& y) const {
  for_each_pair([&](std::int64_t in_a, std::int64_t in_b, std::int64_t in_y, std::int64_t rows) {
    multiply_add(MatrixView<const std::int64_t>{a.data() + in_a, rows, inner_},
                 {b.data() + in_b, inner_, columns_}, {y.data() + in_y, rows, columns_});
  });
}

}  // namespace plumb::reference
