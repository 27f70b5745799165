#pragma once

#include <chrono>

namespace plumb::reference {

// For how long one evaluation in this process may run subgraphs, as a Loop that never ends does.
// Past it the evaluation throws. A minute, unless it is set.
void limit_time(std::chrono::duration<double> limit);

}  // namespace plumb::reference
