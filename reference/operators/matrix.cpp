#include <array>

#include "reference/accumulation.h"
#include "reference/copying.h"
#include "reference/indexing.h"
#include "reference/stacked_product.h"
#include "reference/widening.h"

namespace plumb::reference {
namespace {

// Exact modulo 2^64. The standard does not say whether a result past the type wraps or saturates.
Value integer_product(const Call& call, const Value& a, const Value& b, const Value* c,
                      double alpha, double beta) {
  for (const Value* operand : call.all_inputs()) {
    if (operand != nullptr) call.needs_exact(*operand);
  }
  const auto whole = [](double x) { return x == std::trunc(x) && std::abs(x) < 0x1p62; };
  if (!whole(alpha) || !whole(beta)) {
    fail<Unsupported>("the standard does not say how an integer Gemm rounds a fractional scale");
  }
  const StackedProduct product(a.shape, b.shape);
  Value y = Value::zeros(a.type, product.shape());
  product(a.integers, b.integers, y.integers);
  Reals estimate(y.size());
  product({Value{ElementType::f64, a.shape, numbers_of(a)}},
          {Value{ElementType::f64, b.shape, numbers_of(b)}}, estimate);
  const Integers addends = c == nullptr ? Integers() : broadcast_positions(c->shape, y.shape);

  for (std::size_t i = 0; i < y.size(); ++i) {
    const std::int64_t addend = c == nullptr ? 0 : c->integers[addends[i]];
    const WideInteger sum =
        static_cast<WideInteger>(alpha) * y.integers[i] + static_cast<WideInteger>(beta) * addend;
    y.integers[i] = wrap_to(y.type, static_cast<std::int64_t>(sum));
    // Wrapping moves a result by the type's whole range, far more than the estimate can err.
    const double expected =
        alpha * estimate[i] + beta * static_cast<double>(number_of(y.type, addend));
    if (std::abs(expected - static_cast<double>(number_of(y.type, y.integers[i]))) >
        power_of_two(info(y.type).bits - 1)) {
      y.leave_undefined(i);
    }
  }
  return y;
}

Outputs mat_mul(const Call& call) {
  const Value& a = call.streamed(0);
  const Value& b = call.streamed(1);
  if (!is_real(a.type)) return only(integer_product(call, a, b, nullptr, 1, 1));
  const StackedProduct product(a.shape, b.shape);
  return only(accumulate(call, {a, b, product.shape(), product.inner(), std::cref(product)}));
}

Outputs gemm(const Call& call) {
  const Value& a = call.streamed(0);
  const Value& b = call.streamed(1);
  const Value* c = call.optional_input(2);
  for (const Value* x : {&a, &b}) {
    if (x->shape.size() != 2) fail("the shape {} is not a matrix's", to_string(x->shape));
  }
  const bool turn_a = call.node.integer("transA") != 0;
  const bool turn_b = call.node.integer("transB") != 0;
  const double alpha = call.node.real("alpha");
  const double beta = call.node.real("beta");
  if (!is_real(a.type)) {
    return only(integer_product(call, turn_a ? transposed(a, a.shape, {1, 0}) : a,
                                turn_b ? transposed(b, b.shape, {1, 0}) : b, c, alpha, beta));
  }
  const StackedProduct product(a.shape, b.shape, turn_a, turn_b);
  return only(accumulate(call, {a, b, product.shape(), product.inner(), std::cref(product), c,
                                alpha, c == nullptr ? 1 : beta}));
}

}  // namespace

std::span<const Operator> matrix_operators() {
  static constexpr std::array table{
      Operator{"MatMul", 1, mat_mul},
      Operator{"Gemm", 1, gemm},
  };
  return table;
}

}  // namespace plumb::reference
