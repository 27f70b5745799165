#pragma once

// The last step of every operator with a quantised result.

#include "reference/operator.h"
#include "reference/strips.h"

namespace plumb::reference {

// The error of scaling sums of this magnitude in f32 on the way to a quantised type. It is zero
// where every scale is a power of two and the result has few enough bits.
double requantization_error(double magnitude, double scale, double zero_point, bool exact_scales);

// y = saturate(round(quotient) + zero point). Exact, except for a step where the quotient's bound
// reaches across a tie.
class Quantizer {
 public:
  // Where the operator's text does not rule it out, the zero point may be added before rounding.
  enum class Order : std::uint8_t { round_first, either };

  // Writes to y, whose type it quantises to.
  Quantizer(const Call& call, Value& y, Order order = Order::round_first);

  void operator()(std::size_t i, Estimate quotient, double zero_point) const;

  // For the elements from `first` on. They inherit the bounds of their zero points.
  void operator()(std::size_t first, std::size_t count, Strip quotients, Strip zero_points) const;

  // Does the same, if the type is an integer one and no bound comes near a tie. So the bounds may
  // be rough, if they are too wide. Otherwise the elements have to be quantised again.
  [[nodiscard]] bool settle(std::size_t first, std::size_t count, Strip quotients,
                            Strip zero_points) const;

 private:
  [[nodiscard]] double nearest(double quotient, double zero_point) const;

  const Call& call_;
  Value& y_;
  Order order_;
  const FloatFormat* format_;  // Null for an integer type.
  bool saturate_;
  double lowest_ = 0;
  double highest_ = 0;
};

}  // namespace plumb::reference
