#pragma once

#include "plugins/sdk/backend.h"

namespace plumb::cpu {

// Runs as the program does. Once its inputs have had the same shapes twice in a row, it replays
// that run's kernels for as long as they suit. See recording.h.
std::unique_ptr<sdk::Executable> with_replays(sdk::Backend& backend,
                                              std::unique_ptr<sdk::Executable> program);

}  // namespace plumb::cpu
