#include "models/inference.h"

#include "models/custom_proto.h"
#include "models/error.h"

namespace plumb {

std::vector<ValueInfo> infer_outputs(const Model& model) {
  onnx::ModelProto proto = to_proto(model);
  try {
    infer(proto, /*strict=*/true);
  } catch (const std::exception& error) {
    // The cause follows the last of several bracketed prefixes.
    const std::string message = one_line(error.what());
    const std::size_t prefix = message.rfind("Error] ");
    fail("{}", prefix == std::string::npos ? message : message.substr(prefix + 7));
  }
  return ProtoReader().model(proto).graph.outputs;
}

}  // namespace plumb
