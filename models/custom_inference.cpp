// Shape inference and expansion of custom operators, through libonnx.

#include <onnx/inliner/inliner.h>
#include <onnx/shape_inference/implementation.h>

#include <map>

#include "models/custom_proto.h"
#include "models/error.h"
#include "models/graph_walk.h"
#include "models/guarded_schemas.h"
#include "models/schema.h"

namespace plumb {
namespace {

// An author's arithmetic on an open extent means nothing, so then only types and ranks are kept.
std::vector<ValueInfo> infer_custom(const CustomOperator& op, const Attributes& attributes,
                                    std::span<const ValueInfo> inputs) {
  std::vector<ValueInfo> outputs(op.outputs.size());
  std::vector<TensorType> operands;
  bool ranked = true;
  for (const ValueInfo& input : inputs) {
    const bool omitted = op.inputs.at(operands.size()).empty();
    if (input.type == ElementType::undefined && !omitted) return outputs;
    ranked = ranked && (omitted || input.dimensions);
    operands.push_back(tensor_type(input, omitted ? 0 : 4));
  }
  const bool exact = !op.infer || std::ranges::none_of(operands, [](const TensorType& operand) {
    return std::ranges::contains(operand.shape, Dimension::dynamic);
  });
  std::vector<TensorType> results = op.output_types(attributes, operands);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (!exact) std::ranges::fill(results[i].shape, Dimension::dynamic);
    outputs[i] = ValueInfo::of("", results[i].type, results[i].shape);
    if (!ranked) outputs[i].dimensions.reset();
  }
  return outputs;
}

void infer_in_context(const SharedOperator& op, onnx::InferenceContext& context) {
  Node node;
  const auto copy_attribute = [&](const std::string& name) {
    const onnx::AttributeProto* given = context.getAttribute(name);
    if (given != nullptr) node.attributes[name] = ProtoReader().attribute(*given);
  };
  for (const AttributeDefinition& attribute : op->attributes) copy_attribute(attribute.name);
  if (op->function) std::ranges::for_each(op->function->proto.attribute(), copy_attribute);

  onnx::GraphProto operands;
  std::vector<Initializer> known;
  for (std::size_t i = 0; i < context.getNumInputs(); ++i) {
    onnx::ValueInfoProto& input = *operands.add_input();
    if (context.hasInput(i)) {
      input.set_name(text("in{}", i));
      *input.mutable_type() = *context.getInputType(i);
    } else if (!op->function) {
      return;
    }
    node.inputs.push_back(input.name());
    const onnx::TensorProto* data = context.getInputData(i);
    if (data != nullptr && data->data_location() != onnx::TensorProto::EXTERNAL) {
      known.emplace_back(input.name(), ProtoReader().tensor(*data));
    }
  }
  node.outputs.assign(context.getNumOutputs(), "output");
  bind_node(node, op);
  const onnx::ModelProto results = to_proto(
      Model{{.outputs = infer_outputs(node, ProtoReader().graph(operands).inputs, known)}});
  for (std::size_t i = 0; i < context.getNumOutputs(); ++i) {
    *context.getOutputType(i) = results.graph().output(static_cast<int>(i)).type();
  }
}

class Registry : public onnx::ISchemaRegistry {
 public:
  explicit Registry(const CustomOperators& operators) : operators_(operators) {}

  const onnx::OpSchema* GetSchema(const std::string& type, int opset,
                                  const std::string& domain) const override {
    const SharedOperator op = operators_.find(domain, type);
    if (!op) return guarded_schemas().GetSchema(type, opset, domain);
    const auto [entry, fresh] = schemas_.try_emplace(op);
    onnx::OpSchema& schema = entry->second;
    if (!fresh) return &schema;
    schema.SetName(type).SetDomain(domain).AllowUncheckedAttributes();
    schema.TypeConstraint("T", any_type(), "");
    schema.Input(0, "inputs", "", "T", onnx::OpSchema::Variadic, false, 0);
    schema.Output(0, "outputs", "", "T", onnx::OpSchema::Variadic, false, 0);
    schema.TypeAndShapeInferenceFunction([op](onnx::InferenceContext& context) {
      try {
        infer_in_context(op, context);
      } catch (const std::exception& error) {
        throw onnx::InferenceError(error.what());
      }
    });
    schema.Finalize();
    return &schema;
  }

 private:
  static std::vector<std::string> any_type() {
    std::vector<std::string> types = onnx::OpSchema::all_tensor_types_ir13();
    for (const std::string& tensor : onnx::OpSchema::all_tensor_types()) {
      for (const char* wrapped : {"seq({})", "optional({})", "optional(seq({}))"}) {
        types.push_back(vtext(wrapped, std::make_format_args(tensor)));
      }
    }
    return types;
  }

  const CustomOperators& operators_;
  mutable std::map<SharedOperator, onnx::OpSchema> schemas_;
};

// One node with ports of its own, "in0" and "out0", so that no name of a caller's can clash.
Model alone(Node node, int opset, std::span<const ValueInfo> inputs,
            std::span<const Initializer> known) {
  Model model{{.name = "node"}, {{"", opset}}};
  model.opsets.emplace(node.domain, 1);
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    if (node.inputs[i].empty()) continue;
    const auto value = std::ranges::find(known, node.inputs[i], &Initializer::name);
    node.inputs[i] = text("in{}", i);
    if (value != known.end()) {
      model.graph.initializers.emplace_back(node.inputs[i], value->tensor);
    } else {
      model.graph.inputs.emplace_back(i < inputs.size() ? inputs[i] : ValueInfo()).name =
          node.inputs[i];
    }
  }
  for (std::size_t i = 0; i < node.outputs.size(); ++i) {
    if (!node.has_output(i)) continue;
    model.graph.outputs.push_back({node.outputs[i] = text("out{}", i)});
  }
  model.graph.nodes.push_back(std::move(node));
  return model;
}

void rename(Graph& graph, const std::function<void(std::string&)>& change) {
  for (auto* list : {&graph.inputs, &graph.outputs, &graph.intermediates}) {
    for (ValueInfo& value : *list) change(value.name);
  }
  for (Initializer& constant : graph.initializers) change(constant.name);
  for (Node& node : graph.nodes) {
    std::ranges::for_each(node.inputs, change);
    std::ranges::for_each(node.outputs, change);
    change_subgraphs(node, [&](Graph& inner) { rename(inner, change); });
  }
}

bool means_the_same(const google::protobuf::RepeatedPtrField<onnx::NodeProto>& nodes, int opset,
                    int other) {
  return std::ranges::all_of(nodes, [&](const onnx::NodeProto& node) {
    const auto same_inside = [&](const onnx::AttributeProto& attribute) {
      return means_the_same(attribute.g().node(), opset, other);
    };
    // Later versions of these two only take more types, and nearly every function uses them.
    const bool only_grew = (node.op_type() == "Constant" && other >= 13) ||
                           (node.op_type() == "CastLike" && other >= 15);
    return only_grew || (find_schema(node.op_type(), opset, node.domain()) ==
                             find_schema(node.op_type(), other, node.domain()) &&
                         std::ranges::all_of(node.attribute(), same_inside));
  });
}

}  // namespace

void infer(onnx::ModelProto& proto, bool strict, const CustomOperators& operators) {
  const Registry registry(operators);
  onnx::shape_inference::InferShapes(proto, &registry,
                                     onnx::ShapeInferenceOptions(true, strict ? 1 : 0));
}

std::vector<ValueInfo> infer_outputs(const Node& node, std::span<const ValueInfo> inputs,
                                     std::span<const Initializer> known) {
  std::vector<ValueInfo> outputs(node.outputs.size());
  if (node.custom && !node.custom->function) {
    outputs = infer_custom(*node.custom, node.attributes, inputs);
  } else {
    const int opset = node.custom ? opset_of_function(*node.custom) : node.version();
    const Model model = alone(node, opset, inputs, known);
    onnx::ModelProto proto = to_proto(model);
    try {
      if (node.custom) *proto.add_functions() = complete_function(*node.custom, opset);
      infer(proto, true, node.custom ? node.custom->function->called : CustomOperators());
    } catch (const std::exception& error) {
      fail("{}", one_line(error.what()));
    }
    ValueInfos values;
    add_values(ProtoReader().graph(proto.graph()), values);
    outputs = look_up(model.graph.nodes[0].outputs, values);
  }
  for (std::size_t i = 0; i < outputs.size(); ++i) outputs[i].name = node.outputs.at(i);
  return outputs;
}

Model expand_function(const Node& node, int opset, std::span<const ValueInfo> inputs) {
  const FunctionBody& body = *node.custom->function;
  const int own = opset_of_function(*node.custom);
  const bool as_it_is =
      !node.custom->same_as.empty() || means_the_same(body.proto.node(), own, opset);
  Model call = alone(node, opset, inputs, {});
  for (const auto& import : body.proto.opset_import()) {
    call.opsets.emplace(import.domain(), import.version());
  }
  onnx::ModelProto proto = to_proto(call);
  try {
    if (!as_it_is) infer(proto, false, CustomOperators::of(call));
    *proto.add_functions() = complete_function(*node.custom, as_it_is ? opset : own);
    onnx::inliner::InlineLocalFunctions(proto, true);
  } catch (const std::exception& error) {
    fail<Unsupported>("the function {} is written in opset {}, and does not convert to {}: {}",
                      node.op, own, opset, one_line(error.what()));
  }
  if (!inputs.empty()) infer(proto, false, body.called);
  Model expanded = ProtoReader().model(proto);
  body.called.bind_nodes(expanded.graph);

  const Node& formal = call.graph.nodes[0];
  std::map<std::string, std::string> actual;
  for (std::size_t i = 0; i < node.inputs.size(); ++i) actual[formal.inputs[i]] = node.inputs[i];
  for (std::size_t i = 0; i < node.outputs.size(); ++i) actual[formal.outputs[i]] = node.outputs[i];
  const std::string prefix = join(node.outputs, "+") + "/";
  expanded.graph.inputs.clear();
  rename(expanded.graph, [&](std::string& name) {
    if (!name.empty()) name = actual.contains(name) ? actual[name] : prefix + name;
  });
  return expanded;
}

}  // namespace plumb
