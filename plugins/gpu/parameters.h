#pragma once

namespace plumb::gpu {

#include "kernels/parameters.h"

}  // namespace plumb::gpu
