#pragma once

#include "reference/indexing.h"
#include "reference/operator.h"
#include "reference/widening.h"

namespace plumb::reference {

// The second operand with its first axis laid against this axis of the first.
inline Value aligned(Value b, std::int64_t axis, std::size_t rank) {
  const std::size_t first = normalize_axis(axis, rank);
  if (first + b.shape.size() > rank) fail("{} does not fit at axis {}", to_string(b.shape), axis);
  b.shape.resize(rank - first, 1);
  return b;
}

// Before version 7 an attribute may say where the second operand lies.
template <Value (*Apply)(const Call&, const Value&, const Value&)>
Outputs binary(const Call& call) {
  const Value& a = readable(call, 0);
  const Value& b = readable(call, 1);
  if (!call.node.has("axis") || b.size() == 1) return only(Apply(call, a, b));
  return only(Apply(call, a, aligned(b, call.node.integer("axis"), a.shape.size())));
}

}  // namespace plumb::reference
