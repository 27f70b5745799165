#include "conformance/generators/reading.h"

#include <algorithm>
#include <numeric>

#include "models/schema.h"

namespace plumb {

const Schema& schema_of(const CaseSpec& spec) { return schema_of(spec.op, spec.opset); }

Node node_of(const CaseSpec& spec) {
  return {.op = spec.op, .attributes = spec.attributes, .schema = &schema_of(spec)};
}

std::int64_t integer_of(const CaseSpec& spec, std::string_view name, std::int64_t absent) {
  const auto found = spec.attributes.find(name);
  return found == spec.attributes.end() ? absent : std::get<std::int64_t>(found->second);
}

bool same_attribute(const Attribute& a, const Attribute& b) {
  return std::visit(
      [&]<class T>(const T& value) {
        if constexpr (std::equality_comparable<T>) {
          return std::holds_alternative<T>(b) && value == std::get<T>(b);
        }
        return true;
      },
      a);
}

const Operand* find_operand(const CaseSpec& spec, std::string_view name) {
  const auto found = std::ranges::find(spec.operands, name, &Operand::name);
  return found == spec.operands.end() ? nullptr : &*found;
}

Integers every_axis(std::int64_t rank) {
  Integers axes(rank);
  std::ranges::iota(axes, 0);
  return axes;
}

std::int64_t elements_along(const Shape& shape, const Integers& axes) {
  std::int64_t count = 1;
  for (std::int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (std::ranges::contains(axes, axis) ||
        std::ranges::contains(axes, axis - std::ssize(shape))) {
      count *= shape[axis];
    }
  }
  return count;
}

}  // namespace plumb
