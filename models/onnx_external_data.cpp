#include <onnx/checker.h>

#include <algorithm>
#include <functional>
#include <set>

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
  if (location.native().contains('\0')) fail("its location holds a zero byte");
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

// Visits each tensor of a message. `apart` tells whether its reader will be given the weights.
struct TensorWalk {
  std::function<void(onnx::TensorProto&, bool apart)> visit;

  void walk(onnx::TensorProto& proto) const { visit(proto, true); }

  void walk(onnx::SparseTensorProto& proto) const {
    if (proto.has_values()) visit(*proto.mutable_values(), false);
    if (proto.has_indices()) visit(*proto.mutable_indices(), false);
  }

  void walk(onnx::AttributeProto& proto, bool apart, bool of_constant) const {
    if (proto.has_t()) visit(*proto.mutable_t(), apart && of_constant);
    if (proto.has_sparse_tensor()) walk(*proto.mutable_sparse_tensor());
    if (proto.has_g()) walk(*proto.mutable_g(), apart);
  }

  void walk(onnx::NodeProto& proto, bool apart) const {
    const bool constant = proto.op_type() == "Constant" && canonical_domain(proto.domain()).empty();
    for (auto& attribute : *proto.mutable_attribute()) walk(attribute, apart, constant);
  }

  void walk(onnx::GraphProto& proto, bool apart) const {
    for (auto& tensor : *proto.mutable_initializer()) visit(tensor, apart);
    for (auto& tensor : *proto.mutable_sparse_initializer()) walk(tensor);
    for (auto& node : *proto.mutable_node()) walk(node, apart);
  }

  void walk(onnx::ModelProto& proto) const {
    if (proto.has_graph()) walk(*proto.mutable_graph(), true);
    // A function outlives the reading of its file.
    for (auto& function : *proto.mutable_functions()) {
      for (auto& attribute : *function.mutable_attribute_proto()) walk(attribute, false, false);
      for (auto& node : *function.mutable_node()) walk(node, false);
    }
  }

  void walk(onnx::SequenceProto& proto) const {
    for (auto& tensor : *proto.mutable_tensor_values()) walk(tensor);
  }

  void walk(onnx::OptionalProto& proto) const {
    if (proto.has_tensor_value()) walk(*proto.mutable_tensor_value());
    if (proto.has_sequence_value()) walk(*proto.mutable_sequence_value());
  }
};

// The reference and a device could take another byte differently.
void expect_truths(const Tensor& tensor, const std::string& name) {
  if (tensor.type() != ElementType::boolean) return;
  const std::span bytes = tensor.bytes();
  const auto odd = std::ranges::find_if(bytes, [](std::byte flag) { return flag > std::byte{1}; });
  if (odd == bytes.end()) return;
  fail("element {} of the tensor '{}' is {}, which is not a bool", odd - bytes.begin(), name,
       static_cast<int>(*odd));
}

class Loader {
 public:
  explicit Loader(const InputFile& file) : file_(file) {}

  std::vector<Tensor> load_all(auto& message) && {
    TensorWalk{std::bind_front(&Loader::load, this)}.walk(message);
    return std::move(weights_);
  }

 private:
  // Inference trusts a tensor's data to fill its shape, so one that is not external is read too.
  void load(onnx::TensorProto& proto, bool apart) {
    const bool external = proto.data_location() == onnx::TensorProto::EXTERNAL;
    const Tensor tensor = external ? read(proto) : ProtoReader().tensor(proto);
    if (!external) onnx::checker::check_tensor(proto, onnx::checker::CheckerContext());
    expect_truths(tensor, proto.name());
    if (apart && !stays_inline(tensor)) {
      proto = tensor_header(tensor, proto.name());
      refer_to(text("#{}", weights_.size()), proto);
      weights_.push_back(tensor);
    } else if (external) {
      proto = to_proto(tensor, proto.name());
    }
  }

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
  std::vector<Tensor> weights_;
  std::unique_ptr<InputFile> other_;
  std::string other_location_;
  std::map<std::tuple<std::string, std::size_t, ElementType, Shape>, Tensor> tensors_;
};

}  // namespace

std::vector<Tensor> load_external_data(const InputFile& file, onnx::ModelProto& proto) {
  return Loader(file).load_all(proto);
}

std::vector<Tensor> load_external_data(const InputFile& file, onnx::TensorProto& proto) {
  return Loader(file).load_all(proto);
}

std::vector<Tensor> load_external_data(const InputFile& file, onnx::SequenceProto& proto) {
  return Loader(file).load_all(proto);
}

std::vector<Tensor> load_external_data(const InputFile& file, onnx::OptionalProto& proto) {
  return Loader(file).load_all(proto);
}

std::vector<fs::path> list_external_data(const InputFile& file, onnx::ModelProto& proto) {
  std::set<fs::path> files;
  TensorWalk{[&](const onnx::TensorProto& tensor, bool) {
    if (tensor.data_location() != onnx::TensorProto::EXTERNAL) return;
    const std::string location = external_field(tensor, "location");
    if (location != file.path().filename()) files.insert(resolve(file.path(), location));
  }}.walk(proto);
  return {files.begin(), files.end()};
}

void store_external_data(std::span<const Tensor> weights, const std::string& location,
                         OutputFile& file, onnx::ModelProto& proto) {
  // So that a runtime can map each tensor.
  constexpr std::size_t alignment = 4096;
  std::size_t size = 0;
  TensorWalk{[&](onnx::TensorProto& tensor, bool) {
    if (tensor.data_location() != onnx::TensorProto::EXTERNAL) return;
    const std::span bytes = ProtoReader{weights}.tensor(tensor).bytes();
    const std::size_t offset = (size + alignment - 1) / alignment * alignment;
    file << std::string(offset - size, '\0')
         << std::string_view(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    refer_to(location, tensor, {{offset, bytes.size()}});
    size = offset + bytes.size();
  }}.walk(proto);
}

}  // namespace plumb
