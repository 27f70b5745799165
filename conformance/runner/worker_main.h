#pragma once

namespace plumb {

// The worker process: opens one device, and runs jobs on it until the harness goes away.
int worker_main();

}  // namespace plumb
