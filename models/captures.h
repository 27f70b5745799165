#pragma once

#include "models/graph.h"

namespace plumb {

// The values that a node reads: its inputs, and those that its subgraphs take from outside.
std::vector<std::string> operands_of(const Node& node);

}  // namespace plumb
