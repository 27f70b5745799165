#include <array>

#include "reference/cast.h"
#include "reference/widening.h"

namespace plumb::reference {
namespace {

Outputs cast_input(const Call& call, ElementType to) {
  return only(cast(call.node, to == ElementType::string ? call.input(0) : readable(call, 0), to));
}

Outputs cast_to(const Call& call) {
  return cast_input(call, type_from_onnx(call.node.integer("to")));
}

Outputs cast_like(const Call& call) { return cast_input(call, call.unwidened(1).type); }

// Exact. A Value does not keep the bits of a NaN, and a bool has only two valid bytes.
Outputs bit_cast(const Call& call) {
  const Value& x = call.input(0);
  const ElementType to = type_from_onnx(call.node.integer("to"));
  if (to == ElementType::string || info(to).bits != info(x.type).bits) {
    fail("{} and {} differ in width", name_of(x.type), name_of(to));
  }
  const Tensor bits = x.rounded();
  const bool to_bool = to == ElementType::boolean;
  Value y = Value::of(Tensor::view(to_bool ? ElementType::u8 : to, x.shape, bits.data()));
  y.type = to;
  for (std::size_t i = 0; i < y.size(); ++i) {
    const bool lost_bits = x.is_nan(i) && to != x.type;
    if (lost_bits || x.bound_at(i) > 0 || (to_bool && y.integers[i] > 1)) y.leave_undefined(i);
  }
  y.verbatim = x.verbatim;
  return only(std::move(y));
}

}  // namespace

std::span<const Operator> conversion_operators() {
  static constexpr std::array table{
      Operator{"Cast", 6, cast_to},
      Operator{"CastLike", 15, cast_like},
      Operator{"BitCast", 26, bit_cast},
  };
  return table;
}

}  // namespace plumb::reference
