#pragma once

#include "plugins/cpu/memory.h"
#include "plugins/sdk/convolution.h"

namespace plumb::cpu {

// Any convolution as oneDNN matrix products over unfolded windows, for those that have no
// primitive of their own.
void unfolded_convolution(const sdk::Convolution& conv, const Value& y);

}  // namespace plumb::cpu
