#pragma once

#include "models/graph.h"
#include "reference/product.h"

namespace plumb::reference {

// Stacks of matrices, multiplied as numpy.matmul does.
class StackedProduct {
 public:
  // The matrices of a transposed operand have their two axes swapped first.
  StackedProduct(const Shape& a, const Shape& b, bool transposed_a = false,
                 bool transposed_b = false);

  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] std::int64_t inner() const { return inner_; }

  // These add to y. Integers are exact modulo 2^64, and cannot be transposed.
  void operator()(const Factor& a, const Factor& b, Reals& y) const;
  void operator()(const Integers& a, const Integers& b, Integers& y) const;

 private:
  template <class Multiply>
  void for_each_pair(Multiply multiply) const;

  bool transposed_a_;
  bool transposed_b_;
  std::int64_t rows_ = 1;
  std::int64_t inner_;
  std::int64_t columns_ = 1;
  Shape shape_;
  Integers a_matrices_;  // Both are empty for a single pair.
  Integers b_matrices_;
};

}  // namespace plumb::reference
