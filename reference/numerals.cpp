#include "reference/numerals.h"

#include <charconv>
#include <optional>

#include "models/text.h"

namespace plumb::reference {
namespace {

// from_chars takes "INF" and "NaN" in any letter case, but no plus sign.
template <class Number>
std::optional<Number> read(std::string_view numeral) {
  if (numeral.starts_with('+') && !numeral.starts_with("+-")) numeral.remove_prefix(1);
  Number number{};
  const auto [end, error] = std::from_chars(numeral.begin(), numeral.end(), number);
  if (error != std::errc() || end != numeral.end()) return std::nullopt;
  return number;
}

std::string numeral_of(const Value& x, std::size_t i) {
  if (x.type == ElementType::u64) return std::to_string(static_cast<std::uint64_t>(x.integers[i]));
  if (!is_real(x.type)) return std::to_string(x.integers[i]);
  const double real = x.reals[i];
  if (std::isnan(real)) return "NaN";
  if (std::isinf(real)) return real < 0 ? "-INF" : "INF";
  return x.type == ElementType::f64 ? text("{}", real) : text("{}", static_cast<float>(real));
}

bool spells(std::string_view numeral, double real, double bound, const FloatFormat& format) {
  const std::optional<double> number = read<double>(numeral);
  if (!number) return false;
  if (!std::isfinite(real)) return *number == real || (std::isnan(*number) && std::isnan(real));
  return format.round(*number) == real || std::abs(*number - real) <= bound + 5e-8 * std::abs(real);
}

}  // namespace

Value read_reals(const Value& strings) {
  Value y = Value::zeros(ElementType::f64, strings.shape);
  for (std::size_t i = 0; i < y.reals.size(); ++i) {
    const std::optional<double> number = read<double>(interned(strings.integers[i]));
    y.reals[i] = number.value_or(0);
    if (!number || strings.bound_at(i) > 0) y.leave_undefined(i);
  }
  return y;
}

Value read_integers(const Value& strings, ElementType type) {
  Value y = Value::zeros(type, strings.shape);
  const IntegerRange range = range_of(type);
  for (std::size_t i = 0; i < y.integers.size(); ++i) {
    const std::string_view numeral = interned(strings.integers[i]);
    WideInteger number = range.max + 1;
    if (const auto small = read<std::int64_t>(numeral)) {
      number = *small;
    } else if (const auto large = read<std::uint64_t>(numeral)) {
      number = *large;
    }
    if (number >= range.min && number <= range.max && strings.bound_at(i) == 0) {
      y.integers[i] = static_cast<std::int64_t>(number);
    } else {
      y.leave_undefined(i);
    }
  }
  return y;
}

Value write_numerals(const Value& numbers) {
  Value y = Value::zeros(ElementType::string, numbers.shape);
  for (std::size_t i = 0; i < y.integers.size(); ++i) {
    y.integers[i] = intern(numeral_of(numbers, i));
    // The standard gives no spelling for true and false.
    const bool open = is_real(numbers.type)
                          ? numbers.bound_at(i) == infinity
                          : numbers.bound_at(i) > 0 || numbers.type == ElementType::boolean;
    if (open) y.leave_undefined(i);
  }
  if (!is_real(numbers.type)) return y;
  offer_choice({&y, 1}, {0}, [numbers, own = y.integers](auto answers) {
    for (std::size_t i = 0; i < own.size(); ++i) {
      std::int64_t& answer = answers[0]->integers[i];
      if (spells(interned(answer), numbers.reals[i], numbers.bound_at(i),
                 info(numbers.type).format)) {
        answer = own[i];
      }
    }
  });
  return y;
}

}  // namespace plumb::reference
