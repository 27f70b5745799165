#include "reference/quantizer.h"

#include "reference/cast.h"

namespace plumb::reference {
namespace {

constexpr Reading may_shift_first{"QLinearConv may add the zero point before it rounds a tie",
                                  true};
constexpr Reading shifts_first{"the zero point is added before a tie is rounded", false};
constexpr Reading ties_away{"ties are rounded away from zero", false};

// Zero for the many quotients that are far from a tie.
double doubt(Estimate quotient, Estimate zero_point) {
  const double reach = std::abs(std::rint(quotient.value) - quotient.value) + quotient.bound;
  return zero_point.bound + (reach < 0.5 - 0x1p-20 ? 0 : 1);
}

}  // namespace

double requantization_error(double magnitude, double scale, double zero_point, bool exact_scales) {
  const double roundoff = 0x1p-24;
  const double total = magnitude + std::abs(zero_point);
  if (exact_scales && total * roundoff <= std::min(std::abs(scale), 1.0)) return 0;
  // Two conversions and an addition, the scales' product, a division of 2.5 units in the last
  // place, the scaling, and the zero point.
  return roundoff * (10 * magnitude + total);
}

Quantizer::Quantizer(const Call& call, Value& y, Order order)
    : call_(call),
      y_(y),
      order_(order),
      format_(is_real(y.type) ? &info(y.type).format : nullptr),
      saturate_(call.node.integer_or("saturate", 1) != 0) {
  if (format_ != nullptr) return;
  lowest_ = static_cast<double>(range_of(y.type).min);
  highest_ = static_cast<double>(range_of(y.type).max);
}

double Quantizer::nearest(double quotient, double zero_point) const {
  if (format_ != nullptr) return narrowed(*format_, quotient + zero_point, saturate_);
  double whole = std::rint(quotient);
  if (std::abs(whole - quotient) == 0.5) {
    const bool odd = std::fmod(zero_point, 2) != 0;
    if (odd && call_.follows(order_ == Order::either ? may_shift_first : shifts_first)) {
      whole = std::rint(quotient + zero_point) - zero_point;
    } else if (call_.follows(ties_away)) {
      whole = std::round(quotient);
    }
  }
  return std::isnan(whole) ? lowest_ : std::clamp(whole + zero_point, lowest_, highest_);
}

void Quantizer::operator()(std::size_t i, Estimate quotient, double zero_point) const {
  const double y = nearest(quotient.value, zero_point);
  if (format_ != nullptr) {
    y_.reals[i] = y;
  } else {
    y_.integers[i] = static_cast<std::int64_t>(y);
  }
  const bool open = format_ == nullptr ? std::isnan(quotient.value)
                                       : narrowing_is_open(call_.node, *format_, quotient.value);
  if (open || !(quotient.bound < infinity)) {
    y_.leave_undefined(i);
  } else if (quotient.bound > 0) {
    const double moved =
        farthest(y, nearest(quotient.low(), zero_point), nearest(quotient.high(), zero_point));
    if (moved > 0) y_.widen_bound(i, moved);
  }
}

bool Quantizer::settle(std::size_t first, std::size_t count, Strip quotients,
                       Strip zero_points) const {
  if (format_ != nullptr) return false;
  return !any_lane(
      count, [=, to = &y_.integers[first], lowest = lowest_, highest = highest_](std::size_t i) {
        const double shifted = std::rint(quotients.values[i]) + zero_points.values[i];
        const double raised = shifted > lowest ? shifted : lowest;
        to[i] = static_cast<std::int32_t>(raised < highest ? raised : highest);
        return doubt(quotients[i], zero_points[i]) != 0;
      });
}

void Quantizer::operator()(std::size_t first, std::size_t count, Strip quotients,
                           Strip zero_points) const {
  if (settle(first, count, quotients, zero_points)) return;
  for (std::size_t i = 0; i < count; ++i) {
    if (format_ == nullptr && doubt(quotients[i], zero_points[i]) == 0) continue;
    (*this)(first + i, quotients[i], zero_points.values[i]);
    y_.widen_bound(first + i, zero_points.bounds[i]);
  }
}

}  // namespace plumb::reference
