#pragma once

#include "reference/operator.h"

namespace plumb::reference {

// Correctly rounded, or truncated towards an integer type. The node may say how to saturate.
// Unless it becomes strings, x may be streamed.
Value cast(const Node& node, const Value& x, ElementType to);

// The nearest number of the format. An 8-bit format may saturate, and a 4-bit one always does.
double narrowed(const FloatFormat& format, double x, bool saturate);

// Whether the standard leaves open what that number is.
bool narrowing_is_open(const Node& node, const FloatFormat& format, double x);

}  // namespace plumb::reference
