#include "reference/cast.h"

namespace plumb::reference {
namespace {

using Specials = FloatFormat::Specials;

// Rounds to odd, so that a second rounding to a narrower type is as good as a single one.
double integer_to_real(WideInteger integer, ElementType target) {
  const auto nearest = static_cast<double>(integer);
  const auto back = static_cast<WideInteger>(nearest);
  if (target == ElementType::f64 || back == integer ||
      (std::bit_cast<std::uint64_t>(nearest) & 1) != 0) {
    return nearest;
  }
  return std::nextafter(nearest, back < integer ? infinity : -infinity);
}

// f8e8m0 holds only powers of two, and has its own rounding modes.
double to_power_of_two(const Node& node, const FloatFormat& format, double x) {
  if (std::isnan(x)) return x;
  if (x > format.max || x < format.min_normal()) {
    if (node.integer("saturate") == 0) return not_a_number;
    return std::clamp(x, format.min_normal(), format.max);
  }
  const double below = power_of_two(std::ilogb(x));
  const std::string& mode = node.word("round_mode");
  const bool up = mode == "up" ? x > below : mode == "nearest" && x >= 1.5 * below;
  return up ? 2 * below : below;
}

double to_real(const Node& node, const FloatFormat& format, double x) {
  if (format.specials == Specials::exponent_only) return to_power_of_two(node, format, x);
  const bool saturate = format.bits == 8 && node.integer_or("saturate", 1) != 0;
  if (saturate && !std::isnan(x)) x = std::clamp(x, -format.max, format.max);
  return format.decode(format.encode(x));
}

void cast_to_real(const Call& call, const Value& x, Value& y) {
  const FloatFormat& format = info(y.type).format;
  const FloatFormat& single = info(ElementType::f32).format;
  for (std::size_t i = 0; i < y.size(); ++i) {
    const double source =
        is_real(x.type) ? x.reals[i] : integer_to_real(number_of(x.type, x.integers[i]), y.type);
    y.reals[i] = to_real(call.node, format, source);
    if (format.bits == 16 && std::isfinite(y.reals[i]) &&
        format.round(single.round(source)) != y.reals[i]) {
      // Mainstream libraries narrow through f32, and here that turns the number into a tie.
      y.reals[i] = source;
      y.widen_bound(i, single.half_ulp(source));
    } else if (x.bound_at(i) > 0) {
      y.reals[i] = source;
    }
    y.widen_bound(i, x.bound_at(i));
    if (std::abs(source) < flush_limit(x.type) && y.type == ElementType::f64) {
      y.widen_bound(i, std::abs(source));
    }
    const bool unspecified = (format.specials == Specials::exponent_only && std::signbit(source)) ||
                             (format.specials == Specials::none && std::isnan(source)) ||
                             // The tables for infinity changed in opset 24.
                             (format.specials == Specials::nan_is_negative_zero &&
                              std::isinf(source) && call.node.version() < 24);
    if (unspecified) y.leave_undefined(i);
  }
}

void cast_to_integer(const Value& x, Value& y) {
  const bool to_bool = y.type == ElementType::boolean;
  const IntegerRange range = range_of(y.type);
  for (std::size_t i = 0; i < x.integers.size(); ++i) {
    y.integers[i] = to_bool ? std::int64_t{x.integers[i] != 0} : wrap_to(y.type, x.integers[i]);
  }
  for (std::size_t i = 0; i < x.reals.size(); ++i) {
    const double source = x.reals[i];
    if (to_bool) {
      y.integers[i] = source != 0 ? 1 : 0;
      if (source != 0 && std::abs(source) < flush_limit(x.type)) y.leave_undefined(i);
      continue;
    }
    // The packed types round to nearest, as quantised weights do.
    const double whole = info(y.type).bits < 8 ? std::rint(source) : std::trunc(source);
    const auto integer = std::abs(whole) < 0x1p65 ? static_cast<WideInteger>(whole) : range.max + 1;
    y.integers[i] = wrap_to(y.type, static_cast<std::int64_t>(integer));
    if (integer < range.min || integer > range.max) y.leave_undefined(i);
  }
}

}  // namespace

Outputs cast(const Call& call) {
  const Value& x = call.input(0);
  Value y = Value::zeros(type_from_onnx(call.node.integer("to")), x.shape);
  if (!is_real(y.type) || info(y.type).bits < 16) call.needs_exact(x);
  if (is_real(y.type)) {
    cast_to_real(call, x, y);
  } else {
    cast_to_integer(x, y);
  }
  return only(std::move(y));
}

}  // namespace plumb::reference
