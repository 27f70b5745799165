#pragma once

// The kernels that sum products over a window or an inner axis.

#include "plugins/faulty/kernels.h"

namespace plumb::faulty {

void convolution(Step& s, const Arithmetic& arithmetic);
void average_pool(Step& s, const Arithmetic& arithmetic);
void matrix_product(Step& s, const Arithmetic& arithmetic);

}  // namespace plumb::faulty
