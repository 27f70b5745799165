#pragma once

// What a generator reads back from a case, to draw the rest of it or its data.

#include "conformance/cases/spec.h"

namespace plumb {

const Schema& schema_of(const CaseSpec& spec);

// For the attributes, with the schema's defaults.
Node node_of(const CaseSpec& spec);

std::int64_t integer_of(const CaseSpec& spec, std::string_view name, std::int64_t absent);

// Tensors and subgraphs, which never depend on shapes, count as the same.
bool same_attribute(const Attribute& a, const Attribute& b);

// Null when the case has no such operand.
const Operand* find_operand(const CaseSpec& spec, std::string_view name);

// 0 to rank - 1
Integers every_axis(std::int64_t rank);

// How many elements the axes span. Those out of range are left for the reference to refuse.
std::int64_t elements_along(const Shape& shape, const Integers& axes);

}  // namespace plumb
