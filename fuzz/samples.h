#pragma once

#include "models/graph.h"

namespace plumb::fuzz {

// With weights, a dynamic extent, a body and a value that the body captures.
Model sample_model();

}  // namespace plumb::fuzz
