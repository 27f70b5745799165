// The operators that compare tensors, or choose between them.

#include <array>
#include <functional>

#include "reference/arithmetic.h"
#include "reference/binary.h"

namespace plumb::reference {
namespace {

// Exact, and false for NaN. Open where the operands' bounds overlap.
template <class Relation>
Value compare(const Call& call, const Value& a, const Value& b) {
  const auto plainly = [](double x, double y) { return Relation()(x, y) ? 1.0 : 0.0; };
  if (auto y = combine_plain(a, b, ElementType::boolean, plainly)) return std::move(*y);
  const auto bound_of = [](Estimate gap) {
    const double reach = gap.bound > 0 ? gap.bound : -1;
    return gap.bound == infinity ? infinity : std::abs(gap.value) <= reach ? infinity : 0;
  };
  if (is_real(a.type)) {
    return combine_reals(a, b, ElementType::boolean, [=](Estimate x, Estimate y) {
      return Estimate{Relation()(x.value, y.value) ? 1.0 : 0.0, bound_of(x - y)};
    });
  }
  if (a.stored != nullptr) return compare<Relation>(call, widened_copy(a), b);
  if (b.stored != nullptr) return compare<Relation>(call, a, widened_copy(b));
  const Broadcast pairs(a.shape, b.shape);
  Value y = Value::zeros(ElementType::boolean, pairs.shape());
  pairs.for_each([&](std::size_t i, std::size_t j, std::size_t k) {
    const bool holds =
        Relation()(number_of(a.type, a.integers[j]), number_of(b.type, b.integers[k]));
    y.integers[i] = holds ? 1 : 0;
    if (a.bound_at(j) + b.bound_at(k) == 0) return;
    y.widen_bound(i, bound_of(number_at(a, j) - number_at(b, k)));
  });
  return y;
}

Value select_integers(const Value& condition, const Value& x, const Value& other, Shape shape) {
  const Integers others = broadcast_positions(other.shape, shape);
  Value y = Value::zeros(x.type, std::move(shape));
  Broadcast(condition.shape, x.shape, y.shape)
      .for_each([&](std::size_t i, std::size_t c, std::size_t k) {
        const Value& source = condition.integers[c] != 0 ? x : other;
        const std::size_t position = condition.integers[c] != 0 ? k : others[i];
        y.integers[i] = source.integers[position];
        if (condition.bound_at(c) != 0) y.leave_undefined(i);
        if (!source.bound.empty()) y.widen_bound(i, source.bound[position]);
      });
  return y;
}

// Exact. Where the condition is open, the bound covers both operands.
Outputs where(const Call& call) {
  const Value& condition = call.input(0);
  const Value& x = call.streamed(1);
  const Value& other = call.streamed(2);
  const Shape shape = broadcast(condition.shape, broadcast(x.shape, other.shape));
  if (!is_real(x.type)) return only(select_integers(condition, x, other, shape));
  StripWriter y(x.type, shape);
  StripReader conditions(condition, shape);
  StripReader if_true(x, shape);
  StripReader if_false(other, shape);
  for_each_strip(y.size(), [&](std::size_t, std::size_t count) {
    y.append(count, [c = conditions.next(count), u = if_true.next(count),
                     v = if_false.next(count)](std::size_t i) {
      const auto pick = [holds = c.values[i] != 0](Estimate a, Estimate b) {
        return Estimate{holds ? a.value : b.value, holds ? a.bound : b.bound};
      };
      const Estimate taken = pick(u[i], v[i]);
      const Estimate left = pick(v[i], u[i]);
      const double gap = farthest(taken.value, left.low(), left.high());
      return Estimate{taken.value, taken.bound + (c.bounds[i] == 0 ? 0 : gap)};
    });
  });
  return only(y.finish());
}

}  // namespace

std::span<const Operator> comparison_operators() {
  static constexpr std::array table{
      Operator{"Equal", 1, binary<compare<std::equal_to<>>>},
      Operator{"Greater", 1, binary<compare<std::greater<>>>},
      Operator{"GreaterOrEqual", 12, binary<compare<std::greater_equal<>>>},
      Operator{"Less", 1, binary<compare<std::less<>>>},
      Operator{"LessOrEqual", 12, binary<compare<std::less_equal<>>>},
      Operator{"Where", 9, where},
  };
  return table;
}

}  // namespace plumb::reference
