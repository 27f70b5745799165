#pragma once

#include "conformance/runner/protocol.h"

namespace plumb {

// The worker's side of a job that holds a model: query, compile, and each run.
JobReply execute(const Device& device, Job job, std::byte* memory);

}  // namespace plumb
