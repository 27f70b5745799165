#pragma once

namespace plumb {

// Forks, and returns only in the child, which becomes the worker. The parent runs none of the
// device's code, so it can be relied on. It passes on what the worker prints, up to a limit. When
// the worker ends, the harness dies or SIGTERM arrives, it kills every process that the worker has
// left, and then ends as the worker did.
void fork_from_keeper();

}  // namespace plumb
