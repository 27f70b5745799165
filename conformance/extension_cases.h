#pragma once

#include "conformance/generators/generator.h"
#include "models/custom_operator.h"

namespace plumb {

// For an operator that has been loaded: the cases that its author outlines, or else those of an
// elementwise operator.
void generate_extension_cases(SharedOperator op, Cases& cases);

}  // namespace plumb
