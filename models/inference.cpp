#include "models/inference.h"

#include <onnx/shape_inference/implementation.h>

#include "models/error.h"
#include "models/guarded_schemas.h"
#include "models/onnx_proto.h"

namespace plumb {

std::vector<ValueInfo> infer_outputs(const Model& model) {
  onnx::ModelProto proto = to_proto(model);
  try {
    onnx::shape_inference::InferShapes(proto, &guarded_schemas(),
                                       onnx::ShapeInferenceOptions(true, 1));
  } catch (const std::exception& error) {
    // The cause follows the last of several bracketed prefixes.
    const std::string message = one_line(error.what());
    const std::size_t prefix = message.rfind("Error] ");
    fail("{}", prefix == std::string::npos ? message : message.substr(prefix + 7));
  }
  return ProtoReader().model(proto).graph.outputs;
}

}  // namespace plumb
