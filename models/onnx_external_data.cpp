#include <algorithm>

#include "models/error.h"
#include "models/onnx_file.h"

namespace plumb {
namespace fs = std::filesystem;
namespace {

bool lies_in(const fs::path& file, const fs::path& folder) {
  return std::ranges::mismatch(folder, file).in1 == folder.end();
}

// Hugging Face's cache makes a model and its data links into one folder of blobs. So a link may
// also end beside the file that the model itself is a link to.
fs::path resolve(const fs::path& model, const fs::path& location) {
  const fs::path normal = location.lexically_normal();
  if (normal.empty()) fail("it has no location");
  if (normal.is_absolute() || *normal.begin() == "..") {
    fail("its location {} is outside the model's folder", location.string());
  }
  fs::path file = model.parent_path() / normal;
  std::error_code missing;
  const fs::path target = fs::canonical(file, missing);
  if (!missing && !lies_in(target, fs::canonical(fs::absolute(model).parent_path())) &&
      target.parent_path() != fs::canonical(model).parent_path()) {
    fail("its location {} is a link to {}, outside the model's folder", location.string(),
         target.string());
  }
  return file;
}

class Loader {
 public:
  explicit Loader(const InputFile& file) : file_(file) {}

  std::vector<Tensor> weights;

  // `apart` tells whether the reader of this tensor will be given the weights.
  void load(onnx::TensorProto& proto, bool apart) {
    if (proto.data_location() != onnx::TensorProto::EXTERNAL) return;
    const Tensor tensor = read(proto);
    if (apart && !stays_inline(tensor)) {
      proto.clear_raw_data();
      refer_to(text("#{}", weights.size()), proto);
      weights.push_back(tensor);
    } else {
      proto = to_proto(tensor, proto.name());
    }
  }

  void load(onnx::SparseTensorProto& proto) {
    if (proto.has_values()) load(*proto.mutable_values(), false);
    if (proto.has_indices()) load(*proto.mutable_indices(), false);
  }

  void load(onnx::AttributeProto& proto, bool apart, bool of_constant) {
    if (proto.has_t()) load(*proto.mutable_t(), apart && of_constant);
    if (proto.has_sparse_tensor()) load(*proto.mutable_sparse_tensor());
    if (proto.has_g()) load(*proto.mutable_g(), apart);
  }

  void load(onnx::NodeProto& proto, bool apart) {
    const bool constant = proto.op_type() == "Constant" && canonical_domain(proto.domain()).empty();
    for (auto& attribute : *proto.mutable_attribute()) load(attribute, apart, constant);
  }

  void load(onnx::GraphProto& proto, bool apart) {
    for (auto& tensor : *proto.mutable_initializer()) load(tensor, apart);
    for (auto& tensor : *proto.mutable_sparse_initializer()) load(tensor);
    for (auto& node : *proto.mutable_node()) load(node, apart);
  }

  void load(onnx::SequenceProto& proto) {
    for (auto& tensor : *proto.mutable_tensor_values()) load(tensor, true);
  }

 private:
  Tensor read(const onnx::TensorProto& proto) {
    const ElementType type = type_of(proto);
    const Shape shape = shape_of(proto);
    if (!is_numeric(type)) fail("the strings of '{}' cannot be raw or external data", proto.name());
    if (has_inline_data(proto)) fail("'{}' has both external data and its own", proto.name());
    if (const std::size_t length = external_number(proto, "length")) expect_bytes(proto, length);
    const std::size_t offset = external_number(proto, "offset");
    const std::string location = external_field(proto, "location");

    // Tied weights name the same bytes.
    const auto [known, fresh] = tensors_.try_emplace({location, offset, type, shape});
    if (!fresh) return known->second;
    try {
      const InputFile& file = open(location);
      if (!file.holds(offset, byte_size(type, shape))) {
        fail("its {} bytes at offset {} run past the end of {}, which has {}",
             byte_size(type, shape), offset, location, file.size());
      }
      known->second = Tensor(type, shape);
      file.read(offset, known->second.bytes());
      return known->second;
    } catch (const Error& error) {
      fail("the external data of '{}': {}", proto.name(), error.what());
    }
  }

  // One at a time, since a model may have a file for each tensor.
  const InputFile& open(const std::string& location) {
    if (location == file_.path().filename().string()) return file_;
    if (!other_ || location != other_location_) {
      other_ = std::make_unique<InputFile>(resolve(file_.path(), location));
      other_location_ = location;
    }
    return *other_;
  }

  const InputFile& file_;
  std::unique_ptr<InputFile> other_;
  std::string other_location_;
  std::map<std::tuple<std::string, std::size_t, ElementType, Shape>, Tensor> tensors_;
};

struct Storer {
  std::span<const Tensor> weights;
  const std::string& location;
  OutputFile& file;
  std::size_t size = 0;

  void store(onnx::GraphProto& graph) {
    // So that a runtime can map each tensor.
    constexpr std::size_t alignment = 4096;
    for (auto& proto : *graph.mutable_initializer()) {
      if (proto.data_location() != onnx::TensorProto::EXTERNAL) continue;
      const std::span bytes = ProtoReader{weights}.tensor(proto).bytes();
      const std::size_t offset = (size + alignment - 1) / alignment * alignment;
      file << std::string(offset - size, '\0')
           << std::string_view(reinterpret_cast<const char*>(bytes.data()), bytes.size());
      refer_to(location, proto, {{offset, bytes.size()}});
      size = offset + bytes.size();
    }
    for (auto& node : *graph.mutable_node()) {
      for (auto& attribute : *node.mutable_attribute()) {
        if (attribute.has_g()) store(*attribute.mutable_g());
      }
    }
  }
};

}  // namespace

std::vector<Tensor> load_external_data(const InputFile& file, onnx::ModelProto& proto) {
  Loader loader(file);
  if (proto.has_graph()) loader.load(*proto.mutable_graph(), true);
  // A function outlives the reading of its file.
  for (auto& function : *proto.mutable_functions()) {
    for (auto& attribute : *function.mutable_attribute_proto())
      loader.load(attribute, false, false);
    for (auto& node : *function.mutable_node()) loader.load(node, false);
  }
  return std::move(loader.weights);
}

std::vector<Tensor> load_external_data(const InputFile& file, onnx::TensorProto& proto) {
  Loader loader(file);
  loader.load(proto, true);
  return std::move(loader.weights);
}

std::vector<Tensor> load_external_data(const InputFile& file, onnx::SequenceProto& proto) {
  Loader loader(file);
  loader.load(proto);
  return std::move(loader.weights);
}

std::vector<Tensor> load_external_data(const InputFile& file, onnx::OptionalProto& proto) {
  Loader loader(file);
  if (proto.has_tensor_value()) loader.load(*proto.mutable_tensor_value(), true);
  if (proto.has_sequence_value()) loader.load(*proto.mutable_sequence_value());
  return std::move(loader.weights);
}

void store_external_data(std::span<const Tensor> weights, const std::string& location,
                         OutputFile& file, onnx::GraphProto& proto) {
  Storer{weights, location, file}.store(proto);
}

}  // namespace plumb
