#pragma once

#include "models/graph.h"

namespace plumb {

// The node's own attribute, or else its schema's default, or else null.
const Attribute* given_or_default(const Node& node, std::string_view name);

}  // namespace plumb
