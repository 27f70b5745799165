#pragma once

// Running sums and products, for the reductions and for their cumulative forms.

#include "reference/summation.h"

namespace plumb::reference {

// The standard does not say whether integers wrap or saturate. So a result is undefined when some
// order of the operations would leave the type.
class IntegerTotal {
 public:
  static IntegerTotal sum() { return IntegerTotal(0); }
  static IntegerTotal product() { return IntegerTotal(1); }

  void add(WideInteger term) {
    value_ += term;
    // Without a branch, which random signs would defeat.
    const WideInteger negative = term & term >> 127;
    lowest_ += negative;
    highest_ += term - negative;
  }
  void add_square(WideInteger x) { add(capped_product(x, x)); }
  void multiply(WideInteger factor) {
    value_ = capped_product(value_, factor);
    highest_ = value_ < 0 ? -value_ : value_;
  }

  [[nodiscard]] WideInteger value() const { return value_; }

  void store(Value& y, std::size_t i, const IntegerRange& range) const {
    y.integers[i] = static_cast<std::int64_t>(value_);
    if (lowest_ < range.min || highest_ > range.max) y.leave_undefined(i);
  }

 private:
  explicit IntegerTotal(int start) : value_(start) {}

  // Any number beyond every type serves as well as the true product.
  static WideInteger capped_product(WideInteger a, WideInteger b) {
    constexpr WideInteger cap = WideInteger{1} << 65;
    WideInteger product = 0;
    return __builtin_mul_overflow(a, b, &product) ? cap : std::clamp(product, -cap, cap);
  }

  WideInteger value_;
  WideInteger lowest_ = 0;
  WideInteger highest_ = 0;
};

// The factors of a product that may be taken in any order.
class Factors {
 public:
  void multiply(Estimate factor) {
    const double size = finite_size(factor.value);
    error_ = error_ * (size + factor.bound) + finite_size(value_) * factor.bound;
    value_ *= factor.value;
    if (size != 0) (size > 1 ? highest_ : lowest_) *= size;
  }

  // Each factor costs one rounding, as each term of a sum does.
  [[nodiscard]] Estimate product(const Summation& roundings) const {
    const Precision& precision = roundings.precision;
    const bool underflows = lowest_ < precision.floor;
    if (highest_ > precision.largest || (underflows && !std::isfinite(value_))) {
      return {value_, infinity};
    }
    return precision.within({value_, error_ + (underflows ? precision.floor * highest_ : 0)},
                            roundings.relative);
  }

 private:
  double value_ = 1;
  double error_ = 0;
  double highest_ = 1;  // The extremes that a partial product can reach.
  double lowest_ = 1;
};

// Whether every partial sum of so many elements, or of their squares, fits the accumulator. Then
// all orders give the same bits.
bool has_exact_sums(const Call& call, const Value& x, std::int64_t terms, bool squares = false);

}  // namespace plumb::reference
