#pragma once

#include <cstddef>
#include <functional>

namespace plumb {

// Those that this process may use.
int core_count();

// Calls work(0), work(1)... on up to this many threads. What one throws ends all, and is thrown on.
void in_parallel(std::size_t count, int threads, const std::function<void(std::size_t)>& work);

}  // namespace plumb
