#pragma once

#include "conformance/cases/case.h"
#include "plugins/host/core.h"

namespace plumb {

// It has the case's first data set, and has run once.
inline InferRequest ready_request(Core& core, const Case& test, std::string_view device) {
  InferRequest request = core.compile_model(inferred(test.model), device).create_infer_request();
  for (std::size_t i = 0; i < test.data_sets[0].inputs.size(); ++i)
    request.set_input(i, test.data_sets[0].inputs[i]);
  request.infer();
  return request;
}

}  // namespace plumb
