#pragma once

// The operators that are written once for every backend, by family.

#include "plugins/sdk/operands.h"

namespace plumb::sdk {

// A position that stays before the start of any tensor, whatever is added to it.
inline constexpr std::int64_t nowhere = -(std::int64_t{1} << 52);

using Operators = std::span<const Operator>;

Operators attention_operators();
Operators classical_operators();
Operators control_flow_operators();
Operators conversion_operators();
Operators creation_operators();
Operators indexing_operators();
Operators linear_algebra_operators();
Operators movement_operators();
Operators normalization_operators();
Operators pointwise_operators();
Operators random_operators();
Operators recurrent_operators();
Operators reduction_operators();
Operators resize_operators();
Operators sampling_operators();
Operators search_operators();
Operators signal_operators();
Operators training_operators();
Operators window_operators();

}  // namespace plumb::sdk
