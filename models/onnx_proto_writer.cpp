#include <array>

#include "models/onnx_proto.h"
#include "models/text.h"

namespace plumb {
namespace {

// The oldest IR version that the opset allows, so that old runtimes can read the model.
int ir_version(const Model& model) {
  constexpr std::array first_opset_from_ir_5{10, 11, 12, 15, 19, 21, 23, 24, 25};
  const auto opset = model.opsets.find("");
  if (opset == model.opsets.end()) return onnx::IR_VERSION;
  const auto reached = [&](int first) { return first <= opset->second; };
  return 4 + static_cast<int>(std::ranges::count_if(first_opset_from_ir_5, reached));
}

onnx::TensorProto write_initializer(const Initializer& initializer, std::vector<Tensor>* weights) {
  if (weights == nullptr || stays_inline(initializer.tensor)) {
    return to_proto(initializer.tensor, initializer.name);
  }
  onnx::TensorProto proto = tensor_header(initializer.tensor, initializer.name);
  refer_to(text("#{}", weights->size()), proto);
  weights->push_back(initializer.tensor);
  return proto;
}

void write_type(const ValueInfo& value, onnx::TypeProto& proto) {
  if (value.item) {
    write_type(*value.item, value.type == ElementType::sequence
                                ? *proto.mutable_sequence_type()->mutable_elem_type()
                                : *proto.mutable_optional_type()->mutable_elem_type());
    return;
  }
  auto& type = *proto.mutable_tensor_type();
  type.set_elem_type(static_cast<int>(value.type));
  if (!value.dimensions) return;
  auto& shape = *type.mutable_shape();
  for (const Dimension& dimension : *value.dimensions) {
    auto& written = *shape.add_dim();
    if (dimension.extent != Dimension::dynamic) {
      written.set_dim_value(dimension.extent);
    } else if (!dimension.symbol.empty()) {
      written.set_dim_param(dimension.symbol);
    }
  }
}

void write_value_info(const ValueInfo& value, onnx::ValueInfoProto& proto) {
  proto.set_name(value.name);
  if (value.type != ElementType::undefined) write_type(value, *proto.mutable_type());
}

void write_graph(const Graph& graph, onnx::GraphProto& proto, std::vector<Tensor>* weights);

struct AttributeWriter {
  onnx::AttributeProto& proto;
  std::vector<Tensor>* weights;

  auto operator()(std::int64_t value) const {
    proto.set_i(value);
    return onnx::AttributeProto::INT;
  }
  auto operator()(float value) const {
    proto.set_f(value);
    return onnx::AttributeProto::FLOAT;
  }
  auto operator()(const std::string& value) const {
    proto.set_s(value);
    return onnx::AttributeProto::STRING;
  }
  auto operator()(const Integers& values) const {
    proto.mutable_ints()->Assign(values.begin(), values.end());
    return onnx::AttributeProto::INTS;
  }
  auto operator()(const std::vector<float>& values) const {
    proto.mutable_floats()->Assign(values.begin(), values.end());
    return onnx::AttributeProto::FLOATS;
  }
  auto operator()(const std::vector<std::string>& values) const {
    proto.mutable_strings()->Assign(values.begin(), values.end());
    return onnx::AttributeProto::STRINGS;
  }
  auto operator()(const Tensor& value) const {
    *proto.mutable_t() = to_proto(value, "");
    return onnx::AttributeProto::TENSOR;
  }
  auto operator()(const std::shared_ptr<const Graph>& value) const {
    write_graph(*value, *proto.mutable_g(), weights);
    return onnx::AttributeProto::GRAPH;
  }
  auto operator()(const std::shared_ptr<const ValueInfo>& value) const {
    write_type(*value, *proto.mutable_tp());
    return onnx::AttributeProto::TYPE_PROTO;
  }
};

void write_graph(const Graph& graph, onnx::GraphProto& proto, std::vector<Tensor>* weights) {
  proto.set_name(graph.name);
  for (const ValueInfo& input : graph.inputs) write_value_info(input, *proto.add_input());
  for (const ValueInfo& output : graph.outputs) write_value_info(output, *proto.add_output());
  for (const ValueInfo& value : graph.intermediates) {
    write_value_info(value, *proto.add_value_info());
  }
  for (const Initializer& initializer : graph.initializers) {
    *proto.add_initializer() = write_initializer(initializer, weights);
  }
  for (const Node& node : graph.nodes) {
    auto& written = *proto.add_node();
    written.set_op_type(node.op);
    if (!node.domain.empty()) written.set_domain(node.domain);
    if (!node.name.empty()) written.set_name(node.name);
    written.mutable_input()->Assign(node.inputs.begin(), node.inputs.end());
    written.mutable_output()->Assign(node.outputs.begin(), node.outputs.end());
    for (const auto& [name, value] : node.attributes) {
      auto& attribute = *written.add_attribute();
      attribute.set_name(name);
      attribute.set_type(std::visit(AttributeWriter{attribute, weights}, value));
    }
  }
}

}  // namespace

onnx::TensorProto tensor_header(const Tensor& tensor, const std::string& name) {
  onnx::TensorProto proto;
  proto.set_name(name);
  proto.set_data_type(static_cast<int>(tensor.type()));
  proto.mutable_dims()->Assign(tensor.shape().begin(), tensor.shape().end());
  return proto;
}

bool stays_inline(const Tensor& tensor) {
  // Split lists a length for each of its outputs.
  const bool list = tensor.type() == ElementType::i64 && tensor.shape().size() == 1;
  return !is_numeric(tensor.type()) || tensor.bytes().size() <= (list ? 65536 : 1024);
}

void refer_to(const std::string& location, onnx::TensorProto& proto,
              std::optional<std::pair<std::size_t, std::size_t>> range) {
  proto.set_data_location(onnx::TensorProto::EXTERNAL);
  proto.clear_external_data();
  const auto add = [&](const char* key, const std::string& value) {
    auto& entry = *proto.add_external_data();
    entry.set_key(key);
    entry.set_value(value);
  };
  add("location", location);
  if (!range) return;
  add("offset", std::to_string(range->first));
  add("length", std::to_string(range->second));
}

onnx::TensorProto to_proto(const Tensor& tensor, const std::string& name) {
  onnx::TensorProto proto = tensor_header(tensor, name);
  if (tensor.type() == ElementType::string) {
    for (const std::int64_t number : tensor.integers()) proto.add_string_data(interned(number));
  } else {
    proto.set_raw_data(reinterpret_cast<const char*>(tensor.data()), tensor.bytes().size());
  }
  return proto;
}

onnx::SequenceProto sequence_to_proto(const Tensor& sequence, const std::string& name) {
  onnx::SequenceProto proto;
  proto.set_name(name);
  proto.set_elem_type(onnx::SequenceProto::TENSOR);
  for (const Tensor& item : sequence.items()) *proto.add_tensor_values() = to_proto(item, "");
  return proto;
}

onnx::OptionalProto optional_to_proto(const Tensor& optional, const std::string& name) {
  onnx::OptionalProto proto;
  proto.set_name(name);
  for (const Tensor& item : optional.items()) {
    if (item.type() == ElementType::sequence) {
      proto.set_elem_type(onnx::OptionalProto::SEQUENCE);
      *proto.mutable_sequence_value() = sequence_to_proto(item, "");
    } else {
      proto.set_elem_type(onnx::OptionalProto::TENSOR);
      *proto.mutable_tensor_value() = to_proto(item, "");
    }
  }
  return proto;
}

onnx::ModelProto to_proto(const Model& model, std::vector<Tensor>* weights) {
  onnx::ModelProto proto;
  proto.set_ir_version(ir_version(model));
  proto.set_producer_name("plumbline");
  for (const auto& [domain, version] : model.opsets) {
    auto& opset = *proto.add_opset_import();
    opset.set_domain(domain);
    opset.set_version(version);
  }
  write_graph(model.graph, *proto.mutable_graph(), weights);
  return proto;
}

}  // namespace plumb
