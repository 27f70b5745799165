#include "models/onnx_io.h"

#include <onnx/checker.h>
#include <onnx/inliner/inliner.h>

#include "models/custom_proto.h"
#include "models/error.h"
#include "models/files.h"
#include "models/model_files.h"
#include "models/onnx_file.h"
#include "models/opset_range.h"
#include "models/output_file.h"

namespace plumb {
namespace fs = std::filesystem;
namespace {

// A little below the 2 GiB at which Protocol Buffers end.
constexpr std::size_t largest_whole_model = 2'000'000'000;

// Runs read(the file, its message in outline), and names the file in whatever goes wrong.
template <class Message, class Read>
auto read_message(const fs::path& path, Read read) {
  return read_naming(path, [&](const InputFile& file) {
    Message message;
    parse_outline(file, message);
    return read(file, message);
  });
}

std::string serialize(const google::protobuf::MessageLite& message) {
  std::string bytes;
  if (!message.SerializeToString(&bytes)) fail("an ONNX message cannot exceed 2 GiB");
  return bytes;
}

std::string serialize(const Tensor& tensor, const std::string& name) {
  if (tensor.type() == ElementType::sequence) return serialize(sequence_to_proto(tensor, name));
  if (tensor.type() == ElementType::optional) return serialize(optional_to_proto(tensor, name));
  return serialize(to_proto(tensor, name));
}

template <class Message>
Tensor parse(const Tensor& message) {
  Message proto;
  if (!proto.ParseFromArray(message.data(), static_cast<int>(message.size()))) {
    fail("the bytes are not a {}", name_of(message.type()));
  }
  return ProtoReader().tensor(proto);
}

// Returns the weights.
std::vector<Tensor> load_and_check(const InputFile& file, onnx::ModelProto& proto) {
  if (!proto.has_graph()) fail("it holds no graph");
  for (const auto& opset : proto.opset_import()) {
    expect_known_opset(canonical_domain(opset.domain()), opset.version());
  }
  check_expansion(proto);
  std::vector<Tensor> weights = load_external_data(file, proto);
  onnx::checker::check_model(proto);
  return weights;
}

// True of a single layer, which then needs no inference.
bool declares_every_value(const onnx::GraphProto& graph) {
  if (graph.node_size() != 1) return false;
  const onnx::NodeProto& node = graph.node(0);
  const auto typed = [](const auto& value) { return value.type().has_tensor_type(); };
  const auto declared = [&](const std::string& name) {
    return std::ranges::any_of(
        graph.output(), [&](const auto& value) { return value.name() == name && typed(value); });
  };
  return std::ranges::all_of(node.output(), declared) &&
         std::ranges::none_of(node.attribute(), &onnx::AttributeProto::has_g);
}

// Inference passes over an output that is also an input or another output.
void type_repeated_outputs(onnx::GraphProto& graph) {
  for (auto& output : *graph.mutable_output()) {
    for (const auto* values : {&graph.input(), &graph.output()}) {
      for (const auto& value : *values) {
        if (output.type().value_case() != onnx::TypeProto::VALUE_NOT_SET) break;
        if (value.name() == output.name()) output = value;
      }
    }
  }
}

Model bound(Model model, const CustomOperators& operators) {
  operators.bind_nodes(model.graph);
  return model;
}

onnx::ModelProto with_functions(const Model& model, std::vector<Tensor>* weights = nullptr) {
  onnx::ModelProto proto = to_proto(model, weights);
  add_functions(model, proto);
  return proto;
}

onnx::ModelProto parse_model(std::string_view bytes) {
  onnx::ModelProto proto;
  if (!proto.ParseFromString(bytes)) fail("the model's bytes are not ONNX");
  return proto;
}

}  // namespace

Model read_model(const fs::path& path) {
  return read_message<onnx::ModelProto>(path, [](const InputFile& file, onnx::ModelProto& proto) {
    const std::vector<Tensor> weights = load_and_check(file, proto);
    if (proto.functions_size() > 0) onnx::inliner::InlineLocalFunctions(proto, true);
    // Not strictly: libonnx's shapes for old pooling versions contradict valid models.
    infer(proto, false);
    return ProtoReader{weights}.model(proto);
  });
}

Model read_model(const fs::path& path, const CustomOperators& operators) {
  return read_message<onnx::ModelProto>(path, [&](const InputFile& file, onnx::ModelProto& proto) {
    const std::vector<Tensor> weights = load_and_check(file, proto);
    const CustomOperators all = take_functions(proto, operators);
    infer(proto, false, all);
    return bound(ProtoReader{weights}.model(proto), all);
  });
}

CustomOperators read_functions(const fs::path& path, const CustomOperators& known) {
  return read_message<onnx::ModelProto>(path, [&](const InputFile& file, onnx::ModelProto& proto) {
    proto.clear_graph();
    check_expansion(proto);
    load_external_data(file, proto);
    const CustomOperators all = take_functions(proto, known);
    CustomOperators own;
    for (const SharedOperator& op : all.all()) {
      if (!known.find(op->domain, op->type)) own.add(op);
    }
    return own;
  });
}

Initializer read_tensor(const fs::path& path, ElementType expected) {
  const auto read = [](const InputFile& file, auto& proto) {
    const std::vector<Tensor> weights = load_external_data(file, proto);
    return Initializer{proto.name(), ProtoReader{weights}.tensor(proto)};
  };
  switch (expected) {
    case ElementType::sequence: return read_message<onnx::SequenceProto>(path, read);
    case ElementType::optional: return read_message<onnx::OptionalProto>(path, read);
    default: return read_message<onnx::TensorProto>(path, read);
  }
}

std::vector<std::string> read_operators(const fs::path& path) {
  return read_message<onnx::ModelProto>(path, [](const InputFile&, const onnx::ModelProto& proto) {
    if (!proto.has_graph()) fail("it holds no graph");
    std::vector<std::string> operators;
    for (const auto& node : proto.graph().node()) {
      std::string op = Node{node.op_type(), canonical_domain(node.domain())}.full_op();
      if (!std::ranges::contains(operators, op)) operators.push_back(std::move(op));
    }
    return operators;
  });
}

std::vector<fs::path> external_files(const fs::path& model) {
  return read_message<onnx::ModelProto>(model, list_external_data);
}

void write_model(const Model& model, const fs::path& path) {
  std::vector<Tensor> weights;
  onnx::ModelProto proto = with_functions(model, &weights);
  std::size_t size = proto.ByteSizeLong();
  for (const Tensor& weight : weights) size += weight.bytes().size();
  if (size < largest_whole_model) {
    return write_file(path, serialize(weights.empty() ? proto : with_functions(model)));
  }
  const fs::path data_path = path.string() + ".data";
  OutputFile file(path);
  OutputFile data(data_path);
  store_external_data(weights, data_path.filename(), data, proto);
  file << serialize(proto);
  data.commit();
  file.commit();
}

void write_tensor(const Tensor& tensor, const std::string& name, const fs::path& path) {
  write_file(path, serialize(tensor, name));
}

Tensor to_message(const Tensor& tensor) {
  using enum ElementType;
  if (tensor.type() != string && !is_container(tensor.type())) return tensor;
  std::string bytes = serialize(tensor, "");
  const ElementType type = tensor.type() == string     ? tensor_message
                           : tensor.type() == sequence ? sequence_message
                                                       : optional_message;
  return Tensor::view(type, {std::ssize(bytes)}, bytes.data()).clone();
}

Tensor from_message(const Tensor& tensor) {
  switch (tensor.type()) {
    case ElementType::tensor_message: return parse<onnx::TensorProto>(tensor);
    case ElementType::sequence_message: return parse<onnx::SequenceProto>(tensor);
    case ElementType::optional_message: return parse<onnx::OptionalProto>(tensor);
    default: return tensor;
  }
}

Model inferred(const Model& model) {
  const EncodedModel encoded = encode_model(model);
  return decode_model(encoded.bytes, encoded.weights, CustomOperators::of(model));
}

Model checked(const Model& model) {
  std::vector<Tensor> weights;
  onnx::ModelProto proto = to_proto(model, &weights);
  const CustomOperators operators = CustomOperators::of(model);
  try {
    infer(proto, true, operators);
    type_repeated_outputs(*proto.mutable_graph());
    onnx::checker::check_model(proto);
  } catch (const std::exception& error) {
    fail("the model is not valid ONNX: {}", one_line(error.what()));
  }
  return bound(ProtoReader{.weights = weights}.model(proto), operators);
}

void check_structure(const Model& model) try {
  std::vector<Tensor> weights;
  onnx::checker::check_model(to_proto(model, &weights));
} catch (const onnx::checker::ValidationError& error) {
  fail("{}", one_line(error.what()));
}

EncodedModel encode_model(const Model& model) {
  EncodedModel encoded;
  encoded.bytes = serialize(with_functions(model, &encoded.weights));
  return encoded;
}

Model decode_model(std::string_view bytes, std::span<const Tensor> weights) {
  onnx::ModelProto proto = parse_model(bytes);
  if (!declares_every_value(proto.graph())) infer(proto, false);
  return ProtoReader{.weights = weights}.model(proto);
}

Model decode_model(std::string_view bytes, std::span<const Tensor> weights,
                   const CustomOperators& operators) {
  onnx::ModelProto proto = parse_model(bytes);
  const CustomOperators all = take_functions(proto, operators);
  if (!declares_every_value(proto.graph())) infer(proto, false, all);
  return bound(ProtoReader{.weights = weights}.model(proto), all);
}

}  // namespace plumb
