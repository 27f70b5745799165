#pragma once

#include "plugins/cpu/memory.h"
#include "plugins/sdk/convolution.h"

namespace plumb::cpu {

// Any convolution of reals, as matrix products on unfolded windows.
void unfolded_convolution(const sdk::Convolution& conv, const Value& y);

// ConvInteger and QLinearConv, likewise.
void integer_convolution(Call& call, const sdk::Convolution& conv);

}  // namespace plumb::cpu
