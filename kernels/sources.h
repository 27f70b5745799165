#pragma once

#include <string_view>

namespace plumb::kernels {

// The text of a file in this folder, such as "pooling/pool.cl".
std::string_view source(std::string_view file);

}  // namespace plumb::kernels
