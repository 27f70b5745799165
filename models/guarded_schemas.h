#pragma once

// Only sources in this folder may include this.

#include <onnx/defs/schema.h>

namespace plumb {

// ONNX's schemas, whose inference first refuses the nodes that would take all memory or crash it.
const onnx::ISchemaRegistry& guarded_schemas();

}  // namespace plumb
