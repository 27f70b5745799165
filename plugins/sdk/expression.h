#pragma once

// Pointwise arithmetic on tensors, written as on numbers. Operands broadcast. Nothing is computed
// until an expression is assigned (primitives.h), and then all of it in one pass.

#include <concepts>
#include <optional>

#include "plugins/sdk/formula.h"

namespace plumb::sdk {

struct Term {
  Operation operation;
  ElementType domain;
  Shape shape;
  std::vector<std::shared_ptr<Term>> arguments;
  std::optional<View> view;  // Of a load, a fetch or a position.
  std::uint64_t bits = 0;
};

class Expression {
 public:
  // Where domains meet, the weaker kind takes that of the stronger.
  enum class Kind : std::uint8_t { literal, condition, number };

  // NOLINTBEGIN(google-explicit-constructor): formulas read as arithmetic.
  Expression(const Value& value);
  Expression(const View& view);
  Expression(double literal);
  template <std::integral Integer>
  Expression(Integer literal) : Expression(whole(static_cast<std::int64_t>(literal))) {}
  // NOLINTEND(google-explicit-constructor)

  explicit Expression(Term term, Kind kind = Kind::number);

  // Converted to the type's domain, but not rounded to the type.
  [[nodiscard]] Expression as(ElementType type) const;

  [[nodiscard]] Expression expanded(const Shape& shape) const;

  [[nodiscard]] const std::shared_ptr<Term>& term() const { return term_; }
  [[nodiscard]] ElementType domain() const { return term_->domain; }
  [[nodiscard]] const Shape& shape() const { return wider_ ? *wider_ : term_->shape; }
  [[nodiscard]] Kind kind() const { return kind_; }

 private:
  static Expression whole(std::int64_t literal);

  std::shared_ptr<Term> term_;
  std::shared_ptr<const Shape> wider_;  // Null unless the term is broadcast further.
  Kind kind_ = Kind::number;
};

// A value that has not been computed, because its readers can take its formula into their own.
struct DeferredBuffer : Buffer {
  explicit DeferredBuffer(Expression formula) : expression(std::move(formula)) {}

  Expression expression;
};

Expression operate(Operation operation, std::initializer_list<Expression> arguments);

// Where in its value each element of the view lies.
Expression position(const View& view);

// Each element's index along an axis of the shape, ready to broadcast.
Expression coordinate(const Shape& shape, std::size_t axis);

// The elements at these row-major positions, and 0 where one lies outside.
Expression fetch(const Value& value, const Expression& positions);

Expression operator+(const Expression& a, const Expression& b);
Expression operator-(const Expression& a, const Expression& b);
Expression operator*(const Expression& a, const Expression& b);
Expression operator/(const Expression& a, const Expression& b);
Expression operator%(const Expression& a, const Expression& b);
Expression operator-(const Expression& a);
Expression operator<(const Expression& a, const Expression& b);
Expression operator<=(const Expression& a, const Expression& b);
Expression operator>(const Expression& a, const Expression& b);
Expression operator>=(const Expression& a, const Expression& b);
Expression operator==(const Expression& a, const Expression& b);
Expression operator!=(const Expression& a, const Expression& b);
Expression operator&&(const Expression& a, const Expression& b);
Expression operator||(const Expression& a, const Expression& b);
Expression operator!(const Expression& a);

Expression where(const Expression& condition, const Expression& yes, const Expression& no);
Expression min(const Expression& a, const Expression& b);  // Both keep a NaN.
Expression max(const Expression& a, const Expression& b);
Expression clamp(const Expression& x, const Expression& lowest, const Expression& highest);
Expression abs(const Expression& x);
Expression square(const Expression& x);
Expression is_nan(const Expression& x);
Expression sigmoid(const Expression& x);

// 0 <= index < length
Expression within(const Expression& index, const Expression& length);

// The remainder that has the divisor's sign.
Expression modulo(const Expression& a, const Expression& b);

#define DECLARE_UNARY(name) Expression name(const Expression& x);
#define DECLARE_BINARY(name) Expression name(const Expression& a, const Expression& b);
SIMPLE_FUNCTIONS(DECLARE_UNARY)
LIBRARY_FUNCTIONS(DECLARE_UNARY)
SIMPLE_BINARY_FUNCTIONS(DECLARE_BINARY)
LIBRARY_BINARY_FUNCTIONS(DECLARE_BINARY)
#undef DECLARE_UNARY
#undef DECLARE_BINARY

}  // namespace plumb::sdk
