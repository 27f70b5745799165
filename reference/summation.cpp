#include "reference/summation.h"

#include "reference/accumulation.h"

namespace plumb::reference {

Value bounded_zeros(ElementType type, Shape shape) {
  Value y = Value::zeros(type, std::move(shape));
  y.bound.resize(y.size());
  return y;
}

Summation::Summation(const Call& call, ElementType type, std::int64_t terms)
    : precision(call.profile(), type),
      count(static_cast<double>(terms)),
      relative(accumulation_error(call, type, terms)) {}

std::int64_t norm_order(const Node& node) {
  const std::int64_t p = node.integer("p");
  if (p < 1) fail("p must be positive, not {}", p);
  return p;
}

}  // namespace plumb::reference
