#pragma once

#include "reference/operator.h"

namespace plumb::reference {

// Correctly rounded, or truncated towards an integer type.
Outputs cast(const Call& call);

}  // namespace plumb::reference
