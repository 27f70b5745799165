#include "plugins/sdk/expression.h"

#include <algorithm>
#include <bit>

#include "models/error.h"
#include "plugins/sdk/layouts.h"
#include "plugins/sdk/narrow_types.h"

namespace plumb::sdk {
namespace {

using enum ElementType;
using Kind = Expression::Kind;

Kind kind_of(ElementType type) { return type == boolean ? Kind::condition : Kind::number; }

int precedence(ElementType domain) {
  return domain == i64 ? 0 : domain == u64 ? 1 : domain == f32 ? 2 : 3;
}

ElementType common_domain(std::span<const Expression> operands, bool needs_real) {
  const auto rank = [](const Expression& x) { return std::pair(x.kind(), precedence(x.domain())); };
  const Expression& strongest = *std::ranges::max_element(operands, {}, rank);
  for (const Expression& x : operands) {
    needs_real |= x.kind() == Kind::literal && is_real(x.domain());
  }
  if (needs_real && (strongest.kind() == Kind::literal || !is_real(strongest.domain()))) return f32;
  return strongest.domain();
}

// A literal is an f64 or an i64 until it meets a domain.
std::uint64_t literal_bits(const Term& literal, ElementType domain) {
  const auto whole = static_cast<std::int64_t>(literal.bits);
  const double real =
      is_real(literal.domain) ? std::bit_cast<double>(literal.bits) : static_cast<double>(whole);
  if (domain == f32) return std::bit_cast<std::uint32_t>(static_cast<float>(real));
  if (domain == f64) return std::bit_cast<std::uint64_t>(real);
  return is_real(literal.domain) ? static_cast<std::int64_t>(real) : whole;
}

Expression loaded(const View& view) {
  const Value& value = view.value;
  if (is_packed(value.type)) return fetch(value, position(view));
  if (!is_narrow(value.type)) {
    // A constant is better put in order, once.
    return Expression(
        {op_load, domain_of(value.type), view.shape, {}, value.constant ? view : in_memory(view)},
        kind_of(value.type));
  }
  View codes = view;
  codes.value.type = u8;
  return decode(value.type, codes);
}

Expression formula_of(const Value& value) {
  const auto* deferred = dynamic_cast<const DeferredBuffer*>(value.buffer.get());
  return deferred == nullptr ? loaded(value) : deferred->expression;
}

}  // namespace

ElementType domain_of(ElementType type) {
  if (type == f64 || type == u64) return type;
  return is_real(type) || type == boolean ? f32 : i64;
}

Expression::Expression(Term term, Kind kind)
    : term_(std::make_shared<Term>(std::move(term))), kind_(kind) {}

Expression::Expression(const Value& value) : Expression(formula_of(value)) {}

Expression::Expression(const View& view) : Expression(loaded(view)) {}

Expression::Expression(double literal)
    : Expression({op_constant, f64, {}, {}, {}, std::bit_cast<std::uint64_t>(literal)},
                 Kind::literal) {}

Expression Expression::whole(std::int64_t literal) {
  return Expression({op_constant, i64, {}, {}, {}, static_cast<std::uint64_t>(literal)},
                    Kind::literal);
}

Expression Expression::as(ElementType type) const {
  Expression result = *this;
  const ElementType target = domain_of(type);
  result.kind_ = kind_of(type);
  if (kind_ == Kind::literal) {
    result.term_ =
        std::make_shared<Term>(Term{op_constant, target, {}, {}, {}, literal_bits(*term_, target)});
  } else if (target != domain()) {
    result.term_ = std::make_shared<Term>(Term{op_convert, target, term_->shape, {term_}});
  }
  return result;
}

Expression Expression::expanded(const Shape& shape) const {
  Expression result = *this;
  if (Shape both = broadcast(this->shape(), shape); both != this->shape())
    result.wider_ = std::make_shared<const Shape>(std::move(both));
  return result;
}

Expression operate(Operation operation, std::initializer_list<Expression> arguments) {
  const auto operands = std::span(arguments).subspan(operation == op_choose ? 1 : 0);
  Term term{operation, common_domain(operands, operation >= op_floor)};
  term.arguments.reserve(arguments.size());
  for (const Expression& argument : arguments) {
    const bool suits = argument.kind() != Kind::literal && argument.domain() == term.domain;
    term.arguments.push_back(suits ? argument.term() : argument.as(term.domain).term());
    const Shape& shape = argument.term()->shape;
    if (!shape.empty() && shape != term.shape) term.shape = broadcast(term.shape, shape);
  }
  const bool compares = operation >= op_less && operation <= op_not_equal;
  const bool logical = std::ranges::all_of(
      operands, [](const Expression& x) { return x.kind() == Kind::condition; });
  Expression result(std::move(term), compares || logical ? Kind::condition : Kind::number);
  for (const Expression& argument : arguments) {
    if (argument.shape() != argument.term()->shape) result = result.expanded(argument.shape());
  }
  return result;
}

Expression position(const View& view) {
  View places = view;
  places.value = {};
  return Expression({op_position, i64, view.shape, {}, places});
}

Expression coordinate(const Shape& shape, std::size_t axis) {
  return position(Value{i64, {shape.at(axis)}}.along(axis, shape.size()));
}

Expression fetch(const Value& value, const Expression& positions) {
  if (is_narrow(value.type)) return fetch_narrow(value, positions);
  const auto at = positions.as(i64).term();
  return Expression({op_fetch, domain_of(value.type), at->shape, {at}, value}, kind_of(value.type))
      .expanded(positions.shape());
}

Expression operator+(const Expression& a, const Expression& b) { return operate(op_add, {a, b}); }
Expression operator-(const Expression& a, const Expression& b) {
  return operate(op_subtract, {a, b});
}
Expression operator*(const Expression& a, const Expression& b) {
  return operate(op_multiply, {a, b});
}
Expression operator/(const Expression& a, const Expression& b) {
  return operate(op_divide, {a, b});
}
Expression operator%(const Expression& a, const Expression& b) {
  return operate(is_real(common_domain(std::array{a, b}, false)) ? op_fmod : op_remainder, {a, b});
}
Expression operator-(const Expression& a) { return operate(op_negate, {a}); }
Expression operator<(const Expression& a, const Expression& b) { return operate(op_less, {a, b}); }
Expression operator<=(const Expression& a, const Expression& b) {
  return operate(op_less_equal, {a, b});
}
Expression operator>(const Expression& a, const Expression& b) { return b < a; }
Expression operator>=(const Expression& a, const Expression& b) { return b <= a; }
Expression operator==(const Expression& a, const Expression& b) {
  return operate(op_equal, {a, b});
}
Expression operator!=(const Expression& a, const Expression& b) {
  return operate(op_not_equal, {a, b});
}
Expression operator&&(const Expression& a, const Expression& b) { return min(a, b); }
Expression operator||(const Expression& a, const Expression& b) { return max(a, b); }
Expression operator!(const Expression& a) { return a == 0; }

Expression where(const Expression& condition, const Expression& yes, const Expression& no) {
  return operate(op_choose, {condition, yes, no});
}

Expression min(const Expression& a, const Expression& b) { return operate(op_minimum, {a, b}); }
Expression max(const Expression& a, const Expression& b) { return operate(op_maximum, {a, b}); }

Expression clamp(const Expression& x, const Expression& lowest, const Expression& highest) {
  return min(max(x, lowest), highest);
}

Expression abs(const Expression& x) { return operate(op_magnitude, {x}); }
Expression square(const Expression& x) { return operate(op_multiply, {x, x}); }
Expression is_nan(const Expression& x) { return operate(op_not_equal, {x, x}); }

Expression sigmoid(const Expression& x) {
  const Expression small = exp(-abs(x));
  return where(x < 0, small, 1) / (1 + small);
}

Expression within(const Expression& index, const Expression& length) {
  return index >= 0 && index < length;
}

Expression modulo(const Expression& a, const Expression& b) {
  const Expression rest = a % b;
  return where(rest != 0 && (rest < 0) != (b < 0), rest + b, rest);
}

#define DEFINE_UNARY(name) \
  Expression name(const Expression& x) { return operate(op_##name, {x}); }
#define DEFINE_BINARY(name) \
  Expression name(const Expression& a, const Expression& b) { return operate(op_##name, {a, b}); }
SIMPLE_FUNCTIONS(DEFINE_UNARY)
LIBRARY_FUNCTIONS(DEFINE_UNARY)
SIMPLE_BINARY_FUNCTIONS(DEFINE_BINARY)
LIBRARY_BINARY_FUNCTIONS(DEFINE_BINARY)

}  // namespace plumb::sdk
