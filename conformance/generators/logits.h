#pragma once

#include "conformance/cases/fill.h"

namespace plumb {

// The data of Softmax and its relatives, in rows of this length.
Tensor draw_logits(const Draw& draw, std::int64_t row);

}  // namespace plumb
