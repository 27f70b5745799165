#pragma once

// Chains of nodes that exporters write for one operator.

#include "plugins/sdk/plan.h"

namespace plumb::sdk {

// The host's copy of each initializer and Constant, by slot.
using Constants = std::map<std::size_t, Tensor>;

// Puts one LayerNormalization in the place of each chain that spells it out. `nodes` keeps the new
// nodes.
void join_layer_normalizations(const Backend& backend, Block& block, const Constants& constants,
                               std::list<Node>& nodes);

}  // namespace plumb::sdk
