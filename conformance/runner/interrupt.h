#pragma once

namespace plumb {

// From now on the first SIGINT or SIGTERM only asks the run to stop.
void catch_interrupts();

// The signal's number, or 0.
int interruption();

}  // namespace plumb
