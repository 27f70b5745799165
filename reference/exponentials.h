#pragma once

// What Softmax and its relatives share.

#include "reference/rows.h"

namespace plumb::reference {

// exp(x - peak) and its sum, for one row after another.
class Exponentials {
 public:
  explicit Exponentials(const Precision& precision) : precision_(precision) {}

  // log(sum(exp(x))), without overflow on the way.
  Estimate log_sum(const Row& row);

  // What log_softmax adds to each element.
  Estimate log_shift(const Row& row);

  // Appends exp(x) / sum(exp(x)).
  void normalize(const Row& row, StripWriter& y);

 private:
  void take(const Row& row);

  Precision precision_;
  double peak_ = 0;  // NaN if any element is. Unless it is finite, the rest is not set.
  Reals terms_;
  double sum_ = 0;
  double sum_error_ = 0;  // Relative, of rounding alone.

  // Of adding so many terms, which is the same for every row.
  std::size_t length_ = 0;
  double order_error_ = 0;

  // With every element at the low and at the high end of its bound.
  Reals least_;
  Reals greatest_;
  double least_sum_ = 0;
  double greatest_sum_ = 0;
};

// exp(x) / sum(exp(x)) and its logarithm, in the order of the tensor. x may be streamed.
Value softmax(const Call& call, const Value& x, const Rows& rows);
Value log_softmax(const Call& call, const Value& x, const Rows& rows);

}  // namespace plumb::reference
