#include "models/guarded_schemas.h"

#include <map>
#include <mutex>
#include <shared_mutex>

#include "models/error.h"
#include "models/limits.h"

namespace plumb {
namespace {

using onnx::InferenceContext;

void expect_rank(std::int64_t rank) {
  if (rank > limits::rank) fail("the rank {} is beyond the limit of {}", rank, limits::rank);
}

// Inference gives a result an axis for each entry that such an input is declared to have.
void check_shape_inputs(const onnx::OpSchema& schema, const InferenceContext& context) {
  for (std::size_t i = 0; i < std::min(schema.inputs().size(), context.getNumInputs()); ++i) {
    const std::string& name = schema.inputs()[i].GetName();
    const bool lists_extents = name.ends_with("shape") || name == "size" || name == "sizes" ||
                               schema.Name() == "ConstantOfShape";
    if (!lists_extents || context.getInputType(i) == nullptr) continue;
    for (const auto& length : context.getInputType(i)->tensor_type().shape().dim()) {
      expect_rank(length.dim_value());
    }
  }
}

onnx::OpSchema guarded(const onnx::OpSchema& schema) {
  onnx::OpSchema copy = schema;
  if (!schema.has_type_and_shape_inference_function()) return copy;
  copy.TypeAndShapeInferenceFunction(
      [&schema, infer = schema.GetTypeAndShapeInferenceFunction()](InferenceContext& context) {
        check_shape_inputs(schema, context);
        infer(context);
        // Each Gather of a chain can double the rank.
        for (std::size_t i = 0; i < context.getNumOutputs(); ++i) {
          expect_rank(context.getOutputType(i)->tensor_type().shape().dim_size());
        }
      });
  return copy;
}

class GuardedSchemas : public onnx::ISchemaRegistry {
 public:
  const onnx::OpSchema* GetSchema(const std::string& type, int opset,
                                  const std::string& domain) const override {
    const onnx::OpSchema* schema = onnx::OpSchemaRegistry::Schema(type, opset, domain);
    if (schema == nullptr) return nullptr;
    {
      const std::shared_lock lock(mutex_);
      if (const auto found = copies_.find(schema); found != copies_.end()) return &found->second;
    }
    const std::scoped_lock lock(mutex_);
    return &copies_.try_emplace(schema, guarded(*schema)).first->second;
  }

 private:
  mutable std::shared_mutex mutex_;
  mutable std::map<const onnx::OpSchema*, onnx::OpSchema> copies_;
};

}  // namespace

const onnx::ISchemaRegistry& guarded_schemas() {
  static const GuardedSchemas schemas;
  return schemas;
}

}  // namespace plumb
