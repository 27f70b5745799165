#pragma once

// The two stages of a normalisation: (x - mean) / sqrt(variance + epsilon), then scale and shift.

#include "reference/rows.h"

namespace plumb::reference {

// The precision of the first stage.
Precision stage_precision(const Call& call, ElementType type);

// f64 data is summed as f32 when the stage is no wider than that.
inline ElementType summed_as(ElementType type, const Precision& stage) {
  return stage.largest < info(ElementType::f64).format.max ? narrower(type, ElementType::f32)
                                                           : type;
}

struct Moments {
  Estimate mean;
  Estimate variance;

  // The variance may be off by the mean's error times the spread, as it is in two passes or by
  // Welford's method. E[x^2] - E[x]^2 is off by that error times the mean, and is not allowed for.
  static Moments of(const Row& row, const Summation& summation, const Precision& precision);
};

// 1 / sqrt(variance + epsilon)
Estimate inverse_deviation(const Precision& precision, Estimate variance, double epsilon);

// The second stage. Both operands broadcast to the data.
struct Affine {
  const Value& scale;
  const Value* bias;

  // Whether the standard has the first stage and the product rounded to the tensors' types.
  bool stored = false;
};

// (x - mean) * factor, and then the second stage if there is one. The statistics broadcast to x,
// which may be streamed.
Value standardized(const Call& call, const Precision& precision, const Value& x, const Value* mean,
                   const Value& factor, const std::optional<Affine>& affine);

}  // namespace plumb::reference
