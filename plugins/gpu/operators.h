#pragma once

#include "plugins/sdk/backend.h"

namespace plumb::gpu {

using sdk::Call;
using sdk::Value;

void convolution(Call& call);
void pool(Call& call);
void matrix_product(Call& call);
void determinant(Call& call);
void softmax(Call& call);
void top_k(Call& call);
void suppress_non_maxima(Call& call);
void recurrent(Call& call);

}  // namespace plumb::gpu
