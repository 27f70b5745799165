#pragma once

#include "reference/convolve.h"

namespace plumb::reference {

// The input of a DeformConv, interpolated at each shifted tap and masked. The result has the
// shape [batch, channels, taps, windows], and bounds for the rounding of that step.
Value sample_deformed(const Call& call, const Convolution& convolution);

}  // namespace plumb::reference
