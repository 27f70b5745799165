#pragma once

#include <cstdint>
#include <string>

namespace plumb {

// Throws Unsupported if the domain is one of ONNX's and has no such opset yet. Its operators could
// mean anything there.
void expect_known_opset(const std::string& domain, std::int64_t opset);

}  // namespace plumb
