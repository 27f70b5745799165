#include "reference/cast.h"

#include "reference/numerals.h"
#include "reference/strips.h"

namespace plumb::reference {
namespace {

using Specials = FloatFormat::Specials;

// 64-bit integers as reals. Those past 2^53 lose 11 bits by rounding to odd, so that a second
// rounding to a narrower type is as good as a single one.
Value long_integers_as_reals(const Value& x, ElementType target) {
  Value y{.type = x.type, .shape = x.shape, .reals = zeros(x.size()), .bound = x.bound};
  in_lanes(x.size(),
           [from = x.integers.data(), to = y.reals.data(),
            signs = std::uint64_t{is_signed(x.type) ? ~0UL : 0},
            spare = std::uint64_t{target == ElementType::f64 ? 0UL : 2047}](std::size_t i) {
             const std::uint64_t sign = static_cast<std::uint64_t>(from[i] >> 63) & signs;
             const std::uint64_t size = (static_cast<std::uint64_t>(from[i]) ^ sign) - sign;
             const std::uint64_t lost = size >> 53 != 0 ? spare : 0;
             const auto kept = static_cast<double>((size | ((size & lost) + lost)) & ~lost);
             to[i] = sign != 0 ? -kept : kept;
           });
  // Beside such a number, a bound of a few units would vanish.
  for (std::size_t i = 0; i < y.bound.size(); ++i) {
    const double size = std::abs(y.reals[i]) + y.bound[i];
    if (y.bound[i] > 0 && size >= 0x1p53) y.bound[i] += 4096;
  }
  return y;
}

// How one node rounds to one real type.
class Narrowing {
 public:
  Narrowing(const Node& node, const FloatFormat& format)
      : format_(format), saturate_(node.integer_or("saturate", 1) != 0) {
    if (format.specials != Specials::exponent_only) return;
    const std::string& mode = node.word("round_mode");
    if (mode != "up" && mode != "down" && mode != "nearest") {
      fail("round_mode cannot be '{}'", mode);
    }
    rises_from_ = mode == "up" ? std::nextafter(1.0, 2.0) : mode == "nearest" ? 1.5 : 2;
  }

  double operator()(double x) const {
    if (format_.specials != Specials::exponent_only) return narrowed(format_, x, saturate_);
    // f8e8m0 holds only powers of two, and has its own rounding modes.
    if (std::isnan(x)) return x;
    if (x > format_.max || x < format_.min_normal()) {
      return saturate_ ? std::clamp(x, format_.min_normal(), format_.max) : not_a_number;
    }
    const double below = power_of_two(std::ilogb(x));
    return x >= rises_from_ * below ? 2 * below : below;
  }

 private:
  FloatFormat format_;
  bool saturate_;
  double rises_from_ = 2;
};

// What a cast to a real type makes of a number's bound.
struct RealCast {
  double limit;        // Below it, the operand may be read as zero.
  double shows_flush;  // The judge lets a smaller result be zero, which covers that.
  bool through_f32;  // Mainstream libraries narrow through f32, which can turn a number into a tie.
  FloatFormat single = info(ElementType::f32).format;

  RealCast(ElementType from, ElementType to)
      : limit(flush_limit(from)),
        shows_flush(to == ElementType::f8e8m0 ? 0 : flush_limit(to)),
        through_f32(info(to).bits < 32 && info(from).bits >= 32 && from != ElementType::f32) {}

  [[nodiscard]] Estimate flush(Estimate x, double nearest) const {
    return flushed(x, std::abs(nearest) >= shows_flush ? limit : 0);
  }

  template <class Narrow>
  [[nodiscard]] double tie_error(double x, double nearest, const Narrow& narrow) const {
    const double error = distance(nearest, narrow(single.round(x))) > 0 ? single.half_ulp(x) : 0;
    return std::abs(x) < single.max ? error : 0;
  }
};

// To 16 bits or more. A number with a bound is left for the judge to round.
Value cast_to_wide_real(const Value& x, ElementType to) {
  const RealCast rule(x.type, to);
  const auto narrow = [format = info(to).format](double number) { return format.round(number); };
  const auto with = [&](auto tie_error) {
    return map_reals(x, to, [=](Estimate number) {
      const double nearest = narrow(number.value);
      const double bound = rule.flush(number, nearest).bound + tie_error(number.value, nearest);
      return Estimate{bound == 0 ? nearest : number.value, bound};
    });
  };
  if (!rule.through_f32) return with([](double, double) { return 0.0; });
  return with(
      [=](double number, double nearest) { return rule.tie_error(number, nearest, narrow); });
}

Value cast_to_narrow_real(const Node& node, const Value& x, ElementType to) {
  const RealCast rule(x.type, to);
  const FloatFormat& format = info(to).format;
  const Narrowing narrow(node, format);
  Value y{to, x.shape, numbers_of(x)};
  for (std::size_t i = 0; i < y.reals.size(); ++i) {
    const double number = y.reals[i];
    const double nearest = y.reals[i] = narrow(number);
    Estimate source = rule.flush({number, x.bound_at(i)}, nearest);
    if (rule.through_f32) source.bound += rule.tie_error(number, nearest, narrow);
    if (source.bound != 0) {
      const double moved = farthest(nearest, narrow(source.low()), narrow(source.high()));
      y.widen_bound(i, source.bound == infinity ? infinity : moved);
    }
    // The table saturates an infinity, but runtimes drop a cast to the same type.
    const bool dropped = x.type == to && std::isinf(number) && !std::isinf(nearest);
    if (dropped || narrowing_is_open(node, format, number)) y.leave_undefined(i);
  }
  return y;
}

Value cast_to_real(const Node& node, const Value& x, ElementType to) {
  if (!x.integers.empty() && info(x.type).bits == 64) {
    return cast_to_real(node, long_integers_as_reals(x, to), to);
  }
  return info(to).bits >= 16 ? cast_to_wide_real(x, to) : cast_to_narrow_real(node, x, to);
}

Value cast_to_bool(const Value& x) {
  return map_reals(x, ElementType::boolean, [limit = flush_limit(x.type)](Estimate number) {
    return Estimate{number.value != 0 ? 1.0 : 0.0,
                    flushed(number, limit).sign_is_open() ? infinity : 0};
  });
}

Value cast_to_integer(const Value& x, ElementType to) {
  Value y = Value::zeros(to, x.shape);
  const IntegerRange range = range_of(y.type);
  const auto lowest = static_cast<double>(range.min);
  const auto past_highest = static_cast<double>(range.max + 1);
  const auto fits = [&](double whole) { return whole >= lowest && whole < past_highest; };
  for (std::size_t i = 0; i < x.integers.size(); ++i) {
    y.integers[i] = wrap_to(y.type, x.integers[i]);
    if (x.bound_at(i) == 0) continue;
    const Estimate source = number_at(x, i);
    y.widen_bound(i, fits(source.low()) && fits(source.high()) ? source.bound : infinity);
  }
  // The packed types round to nearest, as quantised weights do.
  const bool packed = info(y.type).bits < 8;
  const auto whole = [packed](double real) { return packed ? std::rint(real) : std::trunc(real); };
  const Reals reals = is_real(x.type) ? numbers_of(x) : Reals();
  for (std::size_t i = 0; i < reals.size(); ++i) {
    const Estimate source{reals[i], x.bound_at(i)};
    const double own = whole(source.value);
    if (fits(own)) {
      y.integers[i] = own < 0x1p63 ? static_cast<std::int64_t>(own)
                                   : static_cast<std::int64_t>(static_cast<std::uint64_t>(own));
      if (source.bound == 0) continue;
    } else if (std::abs(own) < 0x1p63) {
      y.integers[i] = wrap_to(y.type, static_cast<std::int64_t>(own));
    }
    const double low = whole(source.low());
    const double high = whole(source.high());
    y.widen_bound(i, fits(low) && fits(high) ? farthest(own, low, high) : infinity);
  }
  return y;
}

// Nothing unless the data is plain, and one rounding or none does it.
std::optional<Value> cast_plain(const Value& x, ElementType to) {
  if (is_real(to)) {
    if (info(to).bits < 16 || RealCast(x.type, to).through_f32) return std::nullopt;
    return map_plain(x, to, [format = info(to).format](double n) { return format.round(n); });
  }
  if (!is_integer(to) || info(to).bits < 8) return std::nullopt;
  return map_plain(x, to, [](double number) { return std::trunc(number); });
}

}  // namespace

double narrowed(const FloatFormat& format, double x, bool saturate) {
  if (format.bits >= 16) return format.round(x);
  if (saturate && !std::isnan(x)) x = std::clamp(x, -format.max, format.max);
  // Only at zero and beyond the range do the formats have rules of their own.
  const double nearest = format.round(x);
  if (finite_size(nearest) > 0 && format.specials != Specials::exponent_only) return nearest;
  return format.decode(format.encode(x));
}

bool narrowing_is_open(const Node& node, const FloatFormat& format, double x) {
  return (format.specials == Specials::exponent_only && std::signbit(x)) ||
         (format.specials == Specials::none && std::isnan(x)) ||
         // The tables for infinity changed in opset 24.
         (format.specials == Specials::nan_is_negative_zero && std::isinf(x) &&
          node.version() < 24);
}

Value cast(const Node& node, const Value& x, ElementType to) {
  if (x.type == ElementType::string) {
    if (to == x.type) return x;
    return is_real(to) ? cast(node, read_reals(x), to) : read_integers(x, to);
  }
  if (to == ElementType::string) return write_numerals(x);
  if (std::optional<Value> y = cast_plain(x, to)) return std::move(*y);
  if (x.stored != nullptr && !is_real(x.type)) return cast(node, widened_copy(x), to);
  if (is_real(to)) return cast_to_real(node, x, to);
  return to == ElementType::boolean ? cast_to_bool(x) : cast_to_integer(x, to);
}

}  // namespace plumb::reference
