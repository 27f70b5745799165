#pragma once

#include "conformance/cases/case.h"

namespace plumb {

// What a run on a case's first data set has to do, whichever algorithm a device takes.
struct Workload {
  double operations = 0;  // Two for each multiply-add of a product, or else one for each element.
  double bytes = 0;       // Each input, constant and output once.
};

Workload workload_of(const Case& test, const reference::Evaluation& truth);

}  // namespace plumb
