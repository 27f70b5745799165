#include "models/guarded_schemas.h"

#include <map>
#include <mutex>
#include <set>
#include <shared_mutex>

#include "models/error.h"
#include "models/limits.h"
#include "models/onnx_proto.h"

namespace plumb {
namespace {

using onnx::InferenceContext;

// Only this node's inference is given up. Whether the node is valid is for the reference to say.
template <class... Args>
[[noreturn]] void give_up(std::format_string<const Args&...> format, const Args&... arguments) {
  throw onnx::InferenceError(text(format, arguments...));
}

void check_limits(const onnx::TypeProto& type) {
  Shape shape;
  for (const auto& axis : type.tensor_type().shape().dim()) {
    shape.push_back(std::max<std::int64_t>(axis.dim_value(), 1));
  }
  limits::check_shape(shape);
}

// Those with an entry or two for each axis. Their declared length can become a rank.
bool lists_axes(const onnx::OpSchema& schema, const std::string& input) {
  constexpr std::array names{"size", "sizes", "repeats", "pads", "axes", "starts", "ends", "steps"};
  return input.ends_with("shape") || std::ranges::contains(names, input) ||
         schema.Name() == "ConstantOfShape";
}

// After an operator that nobody knows, inputs have no type, and most inference does not expect
// that.
void check_inputs(const onnx::OpSchema& schema, const InferenceContext& context) {
  constexpr std::array need_no_type{"Cast", "Shape", "Size", "If", "Loop"};
  for (std::size_t i = 0; i < context.getNumInputs() && !schema.inputs().empty(); ++i) {
    const auto& formal = schema.inputs()[std::min(i, schema.inputs().size() - 1)];
    const onnx::TypeProto* type = context.getInputType(i);
    if (type == nullptr) {
      if (formal.GetOption() == onnx::OpSchema::Optional) continue;
      if (std::ranges::contains(need_no_type, schema.Name())) continue;
      give_up("the type of {} is not known", formal.GetName());
    }
    check_limits(*type);
    for (const auto& length : type->tensor_type().shape().dim()) {
      if (length.dim_value() <= 2 * limits::rank || !lists_axes(schema, formal.GetName())) continue;
      fail("{} has {} entries, but the limit of a rank is {}", formal.GetName(), length.dim_value(),
           limits::rank);
    }
  }
}

// Inference divides by these, indexes with them, or takes memory for so many.
void check_attributes(const InferenceContext& context) {
  struct Range {
    const char* name;
    std::int64_t least;
    std::int64_t most;
  };
  constexpr std::int64_t many = 1 << 20;
  for (const auto [name, least, most] :
       {Range{"axis", -limits::rank, limits::rank},
        {"batch_dims", 0, limits::rank},
        {"blocksize", 1, many},
        {"kv_num_heads", 1, many},
        {"q_num_heads", 1, many},
        {"num_outputs", 1, many},
        {"num_scan_inputs", 0, static_cast<std::int64_t>(context.getNumInputs())}}) {
    const onnx::AttributeProto* given = context.getAttribute(name);
    if (given != nullptr && (given->i() < least || given->i() > most)) {
      give_up("{} cannot be {}", name, given->i());
    }
  }
}

void check_equation(const InferenceContext& context) {
  const auto is_letter = [](unsigned char c) { return std::isalpha(c) != 0; };
  const onnx::AttributeProto* attribute = context.getAttribute("equation");
  if (attribute == nullptr) return;
  std::string equation = attribute->s();
  std::erase(equation, ' ');
  const std::string_view left = std::string_view(equation).substr(0, equation.find("->"));
  for (const char letter : equation.substr(left.size())) {
    if (is_letter(letter) && !left.contains(letter)) give_up("no input has the axis {}", letter);
  }
  std::set<std::int64_t> ellipses;
  for (std::size_t i = 0; const std::string_view term : split(left, ',')) {
    if (term.contains("...") && onnx::hasInputShape(context, i)) {
      ellipses.insert(onnx::getInputShape(context, i).dim_size() -
                      std::ranges::count_if(term, is_letter));
    }
    ++i;
  }
  if (ellipses.size() > 1) give_up("the ellipses stand for different numbers of axes");
}

void check_operands(const std::string& op, const InferenceContext& context) {
  if (op == "Einsum") check_equation(context);
  if ((op != "OneHot" && op != "SplitToSequence") || context.getNumInputs() < 2) return;
  const onnx::TensorProto* data = context.getInputData(1);
  if (data == nullptr || data->data_location() == onnx::TensorProto::EXTERNAL) return;
  const Tensor operand = ProtoReader().tensor(*data);
  if (op == "OneHot" && operand.size() == 0) give_up("depth is empty");
  if (op == "SplitToSequence" && operand.shape().empty() && is_integer(operand.type()) &&
      operand.integers().front() <= 0) {
    give_up("split must be positive");
  }
}

onnx::OpSchema guarded(const onnx::OpSchema& schema) {
  onnx::OpSchema copy = schema;
  if (!schema.has_type_and_shape_inference_function()) return copy;
  copy.TypeAndShapeInferenceFunction(
      [&schema, infer = schema.GetTypeAndShapeInferenceFunction()](InferenceContext& context) {
        check_inputs(schema, context);
        check_attributes(context);
        check_operands(schema.Name(), context);
        infer(context);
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
