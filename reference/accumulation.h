#pragma once

// The accuracy class of convolutions and matrix products.

#include <functional>

#include "reference/operator.h"
#include "reference/product.h"
#include "reference/spread.h"

namespace plumb::reference {

// y = scale * sum(a b) + addend_scale * addend. The operands need not be widened.
struct SumOfProducts {
  const Value& a;
  const Value& b;
  Shape shape;
  std::int64_t terms;  // In the longest sum.

  // Adds the sums for two operands shaped like a and b to y. It is also run on magnitudes.
  std::function<void(const Factor& a, const Factor& b, Reals& y)> add_sums;

  const Value* addend = nullptr;  // It broadcasts to the result's shape.
  double scale = 1;
  double addend_scale = 1;
  bool convolution = false;

  // Where it is quicker than two passes: adds the sums to y, and those of the magnitudes, which may
  // be taken in f32, to the last.
  std::function<void(const Value& a, const Value& b, Reals& y, Reals& magnitudes)> add_both;
};

Value accumulate(const Call& call, const SumOfProducts& sum);

// The error of `roundings` roundings in any order, relative to the sum of the terms' magnitudes.
double worst_case_error(double roundoff, std::int64_t roundings);

// The same, or less where the call's data is random.
double accumulation_error(const Call& call, ElementType type, std::int64_t roundings);

}  // namespace plumb::reference
