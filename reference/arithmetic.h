#pragma once

// Arithmetic on whole tensors of one type, with broadcasting. The operands' bounds are passed on;
// the last rounding, to the type, is left out.

#include "reference/broadcast.h"
#include "reference/precision.h"
#include "reference/strips.h"

namespace plumb::reference {

// Of either sign. Multiplying or dividing by one is exact, whichever way a device does it.
inline bool is_power_of_two(double x) {
  const auto binade = std::bit_cast<double>(std::bit_cast<std::uint64_t>(x) & (0x7ffULL << 52));
  return std::abs(x) - binade == 0 && binade != 0;
}

Value add(const Value& a, const Value& b);
Value subtract(const Value& a, const Value& b);
Value multiply(const Value& a, const Value& b);
Value divide(const Profile& profile, const Value& a, const Value& b);
Value maximum(const Value& a, const Value& b);
Value minimum(const Value& a, const Value& b);

// `combine` takes and gives Estimates. Readable operands need not be widened, anywhere here.
template <class Combine>
Value combine_reals(const Value& a, const Value& b, ElementType type, const Combine& combine) {
  StripWriter y(type, broadcast(a.shape, b.shape));
  StripReader left(a, y.shape());
  StripReader right(b, y.shape());
  const double limit = flush_limit(a.type);
  for_each_strip(y.size(), [&](std::size_t, std::size_t count) {
    y.append(count, [=, u = left.next(count), v = right.next(count)](std::size_t i) {
      return combine(flushed(u[i], limit), flushed(v[i], limit));
    });
  });
  return y.finish();
}

template <class Combine>
Value combine_reals(const Value& a, const Value& b, const Combine& combine) {
  return combine_reals(a, b, a.type, combine);
}

// As map_plain(), for two operands.
template <class Combine>
std::optional<Value> combine_plain(const Value& a, const Value& b, ElementType type,
                                   const Combine& combine) {
  if (!is_plain(a) || !is_plain(b)) return std::nullopt;
  StripWriter y(type, broadcast(a.shape, b.shape));
  StripReader left(a, y.shape());
  StripReader right(b, y.shape());
  for_each_strip(y.size(), [&](std::size_t, std::size_t count) {
    if (!y.fits()) return;
    y.append_exact(count,
                   [combine, u = left.next(count).values, v = right.next(count).values](
                       std::size_t i) -> double { return combine(u[i], v[i]); });
  });
  return y.fits() ? std::optional(y.finish()) : std::nullopt;
}

// What an operator returns where the standard gives no answer. It lies outside every type.
inline constexpr WideInteger no_integer = WideInteger{1} << 100;

// `combine` takes and gives WideIntegers. The standard does not say whether a result past the type
// wraps or saturates. `inherit` gives the bound for two Estimates of which one has a bound.
template <class Combine, class Inherit>
Value combine_integers(const Value& a, const Value& b, Combine combine, Inherit inherit) {
  if (a.stored != nullptr) return combine_integers(widened_copy(a), b, combine, inherit);
  if (b.stored != nullptr) return combine_integers(a, widened_copy(b), combine, inherit);
  const Broadcast pairs(a.shape, b.shape);
  Value y = Value::zeros(a.type, pairs.shape());
  const IntegerRange range = range_of(y.type);
  pairs.for_each([&](std::size_t i, std::size_t j, std::size_t k) {
    const WideInteger result =
        combine(number_of(a.type, a.integers[j]), number_of(b.type, b.integers[k]));
    y.integers[i] = static_cast<std::int64_t>(result);
    if (result < range.min || result > range.max) {
      y.integers[i] = wrap_to(y.type, y.integers[i]);
      y.leave_undefined(i);
    } else if (a.bound_at(j) + b.bound_at(k) > 0) {
      // A large bound was rounded as a double, perhaps down by whole units.
      const double bound = inherit(number_at(a, j), number_at(b, k));
      y.widen_bound(i, within_type(bound + std::floor(bound * 0x1p-50), result, range));
    }
  });
  return y;
}

// For an operator whose answer can jump with any change of an operand.
template <class Combine>
Value combine_integers(const Value& a, const Value& b, Combine combine) {
  return combine_integers(a, b, combine, [](Estimate, Estimate) { return infinity; });
}

// No product of two 64-bit integers that fits a type is lost.
inline WideInteger checked_product(WideInteger a, WideInteger b) {
  WideInteger product = 0;
  return __builtin_mul_overflow(a, b, &product) ? no_integer : product;
}

}  // namespace plumb::reference
