#pragma once

#include "plugins/cpu/memory.h"
#include "plugins/sdk/shapes.h"

namespace plumb::cpu {

// y = a b, for f64 and wide integers, and for a single row of f32. No extent is 0.
void multiply_directly(const Call& call, const sdk::MatrixProduct& product, const Value& y);

}  // namespace plumb::cpu
