// The elementwise operators of several tensors.

#include <array>
#include <functional>

#include "reference/accumulation.h"
#include "reference/arithmetic.h"
#include "reference/binary.h"
#include "reference/powers.h"

namespace plumb::reference {
namespace {

// Correctly rounded.
template <Value (*Apply)(const Value&, const Value&)>
Value plain(const Call& /*call*/, const Value& a, const Value& b) {
  return Apply(a, b);
}

Value div(const Call& call, const Value& a, const Value& b) { return divide(call.profile(), a, b); }

// Exact, for reals too. The most negative integer over -1 overflows on the way.
Value mod(const Call& call, const Value& a, const Value& b) {
  const bool truncated = call.node.integer("fmod") != 0;
  if (!is_real(a.type)) {
    const WideInteger lowest = range_of(a.type).min;
    const auto plainly = [highest = static_cast<double>(range_of(a.type).max),
                          floors = truncated ? 0.0 : 1.0](double x, double y) {
      const double quotient = std::trunc(x / y);
      const double rest = x - quotient * y;
      const double result = rest * y < 0 ? rest + floors * y : rest;
      return quotient > highest ? not_a_number : result;
    };
    if (std::optional<Value> y = combine_plain(a, b, a.type, plainly)) return std::move(*y);
    return combine_integers(a, b, [&](WideInteger x, WideInteger y) {
      if (y == 0 || (x == lowest && y == -1)) return no_integer;
      const WideInteger rest = x % y;
      return !truncated && rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
    });
  }
  if (!truncated) fail("fmod must be 1 for {}", name_of(a.type));
  return combine_reals(a, b, [](Estimate x, Estimate y) -> Estimate {
    const double rest = std::fmod(x.value, y.value);
    if (x.bound == 0 && y.bound == 0) return {rest};
    const Estimate quotient = x / y;
    if (std::trunc(quotient.low()) != std::trunc(quotient.high())) return {rest, infinity};
    return {rest, x.bound + std::abs(std::trunc(quotient.value)) * y.bound};
  });
}

// The standard does not say how a negative power of an integer is rounded.
WideInteger integer_power(WideInteger base, WideInteger exponent) {
  if (base == 1 || base == -1) return exponent % 2 == 0 ? 1 : base;
  if (exponent < 0) return no_integer;
  if (base == 0) return exponent == 0 ? 1 : 0;
  WideInteger power = 1;
  for (; exponent > 0; --exponent) {
    power = checked_product(power, base);
    if (power >= no_integer || power <= -no_integer) return no_integer;
  }
  return power;
}

Value integer_pow(const Value& a, const Value& b) {
  if (!is_real(b.type)) return combine_integers(a, b, integer_power);
  Value exponents = Value::zeros(ElementType::i64, b.shape);
  const Reals numbers = numbers_of(b);
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    const double x = numbers[i];
    const bool whole = x == std::trunc(x) && std::abs(x) < 0x1p62;
    exponents.integers[i] = whole ? static_cast<std::int64_t>(x) : 0;
    exponents.widen_bound(i, whole ? b.bound_at(i) : infinity);
  }
  return combine_integers(a, exponents, integer_power);
}

// How far the powers y move at the corners of the operands' bounds.
void measure_corners(std::size_t count, Strip x, Strip p, const double* y, double* moves) {
  std::fill_n(moves, count, 0);
  const bool exact_exponents = all_zero({p.bounds, count});
  if (exact_exponents && all_zero({x.bounds, count})) return;
  for (int corner = 0; corner < (exact_exponents ? 2 : 4); ++corner) {
    StripBuffer bases;
    StripBuffer exponents;
    StripBuffer ends;
    in_lanes(count, [=, u = bases.data(), v = exponents.data(), x_side = corner % 2 * 2 - 1,
                     p_side = corner / 2 * 2 - 1](std::size_t i) {
      u[i] = x.values[i] + x_side * x.bounds[i];
      v[i] = p.values[i] + p_side * p.bounds[i];
    });
    raise(count, bases.data(), exponents.data(), ends.data());
    in_lanes(count, [=, end = ends.data()](std::size_t i) {
      const double move = x.bounds[i] + p.bounds[i] > 0 ? distance(y[i], end[i]) : 0;
      moves[i] = std::max<double>(move, moves[i]);
    });
  }
}

// 8 units in the last place, the rounding of p ln x that exp magnifies, and the p roundings that
// repeated squaring gathers. Shortcuts such as a square root differ from C's pow at the poles.
Value pow(const Call& call, const Value& a, const Value& b) {
  if (!is_real(a.type)) return integer_pow(a, b);
  const double roundoff = call.profile().roundoff(a.type);
  const double fast = call.profile().function_error;
  const double limit = flush_limit(a.type);
  const auto bound_of = [=](Estimate x, Estimate p, double y, double inherited) {
    // The exponent of y stands in for its logarithm.
    const double log = y == 0 ? 0 : std::abs(binary_exponent(y)) + 1;
    const double relative =
        roundoff * (16 + 3 * log + std::min(std::abs(p.value), 0x1p16)) + fast * (1 + log);
    const double own = relative * (std::abs(y) + inherited);
    double bound = std::abs(y) < infinity ? inherited + own + 2 * limit : inherited;
    const double from_pole = p.low() < 0 ? std::abs(x.value) : not_a_number;
    bound = from_pole <= x.bound ? infinity : bound;
    // As a real, a huge integer exponent loses its parity.
    bound = (x.value < 0 ? std::abs(p.value) : 0) > 0x1p24 ? infinity : bound;
    bound = std::abs(x.high()) < infinity ? bound : infinity;
    return std::abs(p.high()) < infinity ? bound : infinity;
  };
  StripWriter result(a.type, broadcast(a.shape, b.shape));
  StripReader left(a, result.shape());
  StripReader right(b, result.shape());
  const bool plain = is_plain(a) && is_plain(b) && (a.type == b.type || b.type != ElementType::f64);
  for_each_strip(result.size(), [&](std::size_t, std::size_t count) {
    const auto next = [&](StripReader& reader, StripScratch& room) {
      const Strip strip = reader.next(count);
      return plain ? strip
                   : room.fill(count, [=](std::size_t i) { return flushed(strip[i], limit); });
    };
    std::array<StripScratch, 3> rooms;
    const Strip x = next(left, rooms[0]);
    const Strip p = next(right, rooms[1]);
    double* y = rooms[2].values.data();
    double* moves = rooms[2].bounds.data();
    raise(count, x.values, p.values, y);
    measure_corners(count, x, p, y, moves);
    result.append(
        count, [=](std::size_t i) { return Estimate{y[i], bound_of(x[i], p[i], y[i], moves[i])}; });
  });
  return result.finish();
}

// Correctly rounded. Before version 7 a list of slopes has one for each channel.
Outputs prelu(const Call& call) {
  const Value& x = call.streamed(0);
  Value slope = call.input(1);
  if (call.node.version() < 7 && slope.shape.size() == 1 && x.shape.size() > 1) {
    slope = aligned(std::move(slope), 1, x.shape.size());
  }
  check_broadcasts_to(slope.shape, x.shape);
  const auto on_reals = [](Estimate value, Estimate factor) -> Estimate {
    // A kernel may multiply the slope by min(x, 0), and NaN meets neither of the text's cases.
    const Estimate product = value * factor;
    const double y = value.value < 0 ? product.value : value.value;
    const double of_side = value.value < 0 ? product.bound : value.bound;
    const double bound = value.sign_is_open() ? std::max(value.bound, product.bound) : of_side;
    const double size = std::isnan(y) ? infinity : std::abs(factor.value);
    return {y, size < infinity ? bound : infinity};
  };
  if (is_real(x.type)) return only(combine_reals(x, slope, on_reals));
  return only(combine_integers(
      x, slope, [](WideInteger a, WideInteger b) { return a < 0 ? checked_product(a, b) : a; },
      [&](Estimate a, Estimate b) { return on_reals(a, b).bound; }));
}

template <Value (*Apply)(const Value&, const Value&)>
Value fold(const Call& call) {
  if (call.inputs.size() == 1) return call.input(0);
  Value y = Apply(readable(call, 0), readable(call, 1));
  for (std::size_t i = 2; i < call.inputs.size(); ++i) y = Apply(y, readable(call, i));
  return y;
}

// Exact.
template <Value (*Select)(const Value&, const Value&)>
Outputs extreme(const Call& call) {
  Value y = fold<Select>(call);
  y.verbatim = false;
  return only(std::move(y));
}

// Runtimes make a chain of Add nodes of it, in any order, so partial sums are stored in the type.
Value stored_sums(const Call& call, std::int64_t roundings) {
  Value y = fold<add>(call);
  y.verbatim = false;
  if (roundings <= 0) return y;
  Reals magnitudes(y.size());
  for (const Value* term : call.all_inputs()) {
    Broadcast(y.shape, term->shape).for_each([&](std::size_t i, std::size_t, std::size_t k) {
      if (std::isfinite(term->reals[k])) magnitudes[i] += std::abs(term->reals[k]);
    });
  }
  const FloatFormat& format = info(y.type).format;
  // In f64 the reference errs as much as the device does.
  const double relative = worst_case_error(
      std::max(format.unit_roundoff(), call.profile().roundoff(y.type)), roundings);
  // A term that Mean divides first may underflow, by a loss that its division does not shrink.
  const double floor =
      (flush_limit(y.type) + format.half_ulp(0)) * static_cast<double>(roundings * roundings);
  y.bound.resize(y.size());
  for (std::size_t i = 0; i < y.bound.size(); ++i) {
    const double error = relative * magnitudes[i] + floor;
    y.bound[i] += magnitudes[i] + error > format.max ? infinity : error;
  }
  return y;
}

Outputs sum(const Call& call) { return only(stored_sums(call, std::ssize(call.inputs) - 2)); }

// Dividing each term first costs as much as dividing the stored sum.
Outputs mean(const Call& call) {
  const std::int64_t count = std::ssize(call.inputs);
  const Value total = stored_sums(call, count == 1 ? 0 : count);
  return only(divide(call.profile(), total, {total.type, {}, {static_cast<double>(count)}}));
}

template <class Operation>
Value bitwise(const Call& /*call*/, const Value& a, const Value& b) {
  const auto plainly = [](double x, double y) {
    return static_cast<double>(
        Operation()(static_cast<std::int64_t>(x), static_cast<std::int64_t>(y)));
  };
  if (std::optional<Value> y = combine_plain(a, b, a.type, plainly)) return std::move(*y);
  return combine_integers(a, b, Operation());
}

// Bits that leave the type are dropped. Processors disagree on a shift by its width or more.
Value bit_shift(const Call& call, const Value& a, const Value& b) {
  const std::string& direction = call.node.word("direction");
  if (direction != "LEFT" && direction != "RIGHT") fail("direction cannot be '{}'", direction);
  const bool left = direction == "LEFT";
  const int bits = info(a.type).bits;
  const WideInteger mask = range_of(a.type).max;
  return combine_integers(a, b, [&](WideInteger x, WideInteger count) {
    if (count >= bits) return no_integer;
    return left ? (x << count) & mask : x >> count;
  });
}

}  // namespace

std::span<const Operator> broadcasting_operators() {
  static constexpr std::array table{
      Operator{"Add", 1, binary<plain<add>>},
      Operator{"Sub", 1, binary<plain<subtract>>},
      Operator{"Mul", 1, binary<plain<multiply>>},
      Operator{"Div", 1, binary<div>},
      Operator{"Mod", 10, binary<mod>},
      Operator{"Pow", 1, binary<pow>},
      Operator{"PRelu", 1, prelu},
      Operator{"Max", 1, extreme<maximum>},
      Operator{"Min", 1, extreme<minimum>},
      Operator{"Sum", 1, sum},
      Operator{"Mean", 1, mean},
      Operator{"And", 1, binary<bitwise<std::bit_and<>>>},
      Operator{"Or", 1, binary<bitwise<std::bit_or<>>>},
      Operator{"Xor", 1, binary<bitwise<std::bit_xor<>>>},
      Operator{"BitwiseAnd", 18, binary<bitwise<std::bit_and<>>>},
      Operator{"BitwiseOr", 18, binary<bitwise<std::bit_or<>>>},
      Operator{"BitwiseXor", 18, binary<bitwise<std::bit_xor<>>>},
      Operator{"BitShift", 11, binary<bit_shift>},
  };
  return table;
}

}  // namespace plumb::reference
