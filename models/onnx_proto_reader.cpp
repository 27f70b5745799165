#include <cstring>
#include <set>

#include "models/error.h"
#include "models/limits.h"
#include "models/onnx_proto.h"
#include "models/parse_number.h"
#include "models/schema.h"

namespace plumb {
namespace {

std::size_t parse_size(std::string_view digits, const onnx::TensorProto& proto) {
  if (const auto size = parse_number<std::size_t>(digits)) return *size;
  fail("the external data of '{}' has '{}' in place of a size", proto.name(), digits);
}

// A negative extent is refused as well.
Shape checked_shape(const google::protobuf::RepeatedField<std::int64_t>& extents,
                    const std::string& name) try {
  Shape shape(extents.begin(), extents.end());
  limits::check_shape(shape);
  element_count(shape);
  return shape;
} catch (const Error& error) {
  fail("the tensor '{}': {}", name, error.what());
}

// Each entry of a typed field holds one element, or one byte of packed elements, in its low bytes.
template <class Entries>
Tensor read_entries(const Entries& entries, std::size_t entry_size,
                    const onnx::TensorProto& proto) {
  const std::size_t size = entries.size() * entry_size;
  expect_bytes(proto, size);
  Tensor tensor(type_of(proto), shape_of(proto));
  if (size > 0 && entry_size == sizeof(entries[0])) {
    std::memcpy(tensor.data(), entries.data(), size);
    return tensor;
  }
  // What is not a plain integer is a pattern of bits, which may have been given a sign.
  const bool plain = !is_real(tensor.type()) && info(tensor.type()).bits >= 8;
  const WideInteger patterns = WideInteger{1} << 8 * entry_size;
  const auto [least, most] =
      plain ? range_of(tensor.type()) : IntegerRange{-patterns / 2, patterns - 1};
  std::byte* next = tensor.data();
  for (const auto entry : entries) {
    if (entry < least || entry > most) {
      fail("the tensor '{}' is {}, but holds {}", proto.name(), name_of(tensor.type()), entry);
    }
    std::memcpy(next, &entry, entry_size);
    next += entry_size;
  }
  return tensor;
}

ValueInfo read_type(const std::string& name, const onnx::TypeProto& proto) {
  ValueInfo value{name};
  if (proto.value_case() == onnx::TypeProto::VALUE_NOT_SET) return value;
  if (proto.has_sequence_type() || proto.has_optional_type()) {
    value.type = proto.has_sequence_type() ? ElementType::sequence : ElementType::optional;
    value.item = std::make_shared<const ValueInfo>(
        read_type(name, proto.has_sequence_type() ? proto.sequence_type().elem_type()
                                                  : proto.optional_type().elem_type()));
    return value;
  }
  if (!proto.has_tensor_type()) {
    fail<Unsupported>("'{}' is not a tensor, a sequence or an optional", name);
  }
  const auto& type = proto.tensor_type();
  if (type.elem_type() != 0) value.type = type_from_onnx(type.elem_type());
  if (!type.has_shape()) return value;
  auto& dimensions = value.dimensions.emplace();
  for (const auto& dimension : type.shape().dim()) {
    const bool known = dimension.has_dim_value() && dimension.dim_value() >= 0;
    dimensions.emplace_back(known ? dimension.dim_value() : Dimension::dynamic,
                            dimension.dim_param());
  }
  return value;
}

ValueInfo read_value_info(const onnx::ValueInfoProto& proto) {
  return read_type(proto.name(), proto.type());
}

}  // namespace

bool has_inline_data(const onnx::TensorProto& proto) {
  return !proto.raw_data().empty() || !proto.float_data().empty() || !proto.double_data().empty() ||
         !proto.int32_data().empty() || !proto.int64_data().empty() ||
         !proto.uint64_data().empty() || !proto.string_data().empty();
}

std::string external_field(const onnx::TensorProto& proto, std::string_view key) {
  for (const auto& entry : proto.external_data()) {
    if (entry.key() == key) return entry.value();
  }
  return {};
}

std::size_t external_number(const onnx::TensorProto& proto, std::string_view key) {
  const std::string digits = external_field(proto, key);
  return digits.empty() ? 0 : parse_size(digits, proto);
}

ElementType type_of(const onnx::TensorProto& proto) {
  if (proto.data_type() == 0) fail("the tensor '{}' has no element type", proto.name());
  if (!onnx::TensorProto::DataType_IsValid(proto.data_type())) {
    fail("the tensor '{}' has the element type {}, which ONNX does not define", proto.name(),
         proto.data_type());
  }
  return type_from_onnx(proto.data_type());
}

Shape shape_of(const onnx::TensorProto& proto) { return checked_shape(proto.dims(), proto.name()); }

void expect_bytes(const onnx::TensorProto& proto, std::size_t size) {
  const ElementType type = type_of(proto);
  const Shape shape = shape_of(proto);
  if (size != byte_size(type, shape)) {
    fail("the tensor '{}' holds {} bytes, but {} {} needs {}", proto.name(), size, name_of(type),
         to_string(shape), byte_size(type, shape));
  }
}

Tensor ProtoReader::tensor(const onnx::TensorProto& proto) const {
  const ElementType type = type_of(proto);
  const Shape shape = shape_of(proto);
  if (type == ElementType::string) {
    if (proto.string_data_size() != element_count(shape)) {
      fail("the strings of '{}' do not fill the shape {}", proto.name(), to_string(shape));
    }
    return Tensor::from_strings(
        shape, std::vector<std::string>(proto.string_data().begin(), proto.string_data().end()));
  }
  if (proto.data_location() == onnx::TensorProto::EXTERNAL) {
    const std::string location = external_field(proto, "location");
    if (!location.starts_with('#')) {
      fail<Unsupported>("the data of '{}' is in a file", proto.name());
    }
    const std::size_t index = parse_size(std::string_view(location).substr(1), proto);
    if (index >= weights.size()) fail("the weights of '{}' are missing", proto.name());
    if (weights[index].type() != type || weights[index].shape() != shape) {
      fail("the weights of '{}' are not {} {}", proto.name(), name_of(type), to_string(shape));
    }
    return weights[index];
  }
  const std::size_t width = std::max(info(type).bits / 8, 1);
  if (proto.has_raw_data()) return read_entries(proto.raw_data(), 1, proto);
  const auto read = [&](const auto& entries) { return read_entries(entries, width, proto); };
  switch (type) {
    case ElementType::f32: return read(proto.float_data());
    case ElementType::f64: return read(proto.double_data());
    case ElementType::i64: return read(proto.int64_data());
    case ElementType::u32:
    case ElementType::u64: return read(proto.uint64_data());
    default: return read(proto.int32_data());
  }
}

Tensor ProtoReader::tensor(const onnx::SparseTensorProto& proto) const {
  const Tensor values = tensor(proto.values());
  const Integers indices = tensor(proto.indices()).integers();
  const Shape shape = checked_shape(proto.dims(), proto.values().name());
  const std::size_t width = info(values.type()).bits / 8;
  if (width == 0) fail<Unsupported>("sparse tensors of packed types are not supported");
  // One row-major position for each value, or one coordinate for each axis.
  const Shape extents = proto.indices().dims_size() == 1 ? Shape{element_count(shape)} : shape;
  if (indices.size() != values.size() * extents.size()) {
    fail("the indices of '{}' do not match its values", proto.values().name());
  }
  Tensor dense(values.type(), shape);
  std::ranges::fill(dense.bytes(), std::byte{0});
  auto index = indices.begin();
  for (std::int64_t i = 0; i < values.size(); ++i) {
    std::int64_t position = 0;
    for (const std::int64_t extent : extents) {
      if (*index < 0 || *index >= extent) fail("the sparse index {} is out of range", *index);
      position = position * extent + *index++;
    }
    std::memcpy(dense.data() + position * width, values.data() + i * width, width);
  }
  return dense;
}

Tensor ProtoReader::tensor(const onnx::SequenceProto& proto) const {
  std::vector<Tensor> items;
  items.reserve(proto.tensor_values_size());
  for (const auto& item : proto.tensor_values()) items.push_back(tensor(item));
  if (proto.elem_type() > onnx::SequenceProto::TENSOR || proto.sequence_values_size() > 0 ||
      proto.map_values_size() > 0 || proto.optional_values_size() > 0) {
    fail<Unsupported>("a sequence may hold only tensors");
  }
  return Tensor::container(ElementType::sequence, std::move(items));
}

Tensor ProtoReader::tensor(const onnx::OptionalProto& proto) const {
  std::vector<Tensor> items;
  if (proto.has_map_value() || proto.has_sparse_tensor_value() || proto.has_optional_value()) {
    fail<Unsupported>("an optional may hold only a tensor or a sequence");
  }
  if (proto.has_tensor_value()) items.push_back(tensor(proto.tensor_value()));
  if (proto.has_sequence_value()) items.push_back(tensor(proto.sequence_value()));
  return Tensor::container(ElementType::optional, std::move(items));
}

Attribute ProtoReader::attribute(const onnx::AttributeProto& proto) const {
  switch (proto.type()) {
    case onnx::AttributeProto::INT: return proto.i();
    case onnx::AttributeProto::FLOAT: return proto.f();
    case onnx::AttributeProto::STRING: return proto.s();
    case onnx::AttributeProto::INTS: return Integers(proto.ints().begin(), proto.ints().end());
    case onnx::AttributeProto::FLOATS:
      return std::vector<float>(proto.floats().begin(), proto.floats().end());
    case onnx::AttributeProto::STRINGS:
      return std::vector<std::string>(proto.strings().begin(), proto.strings().end());
    case onnx::AttributeProto::TENSOR: return tensor(proto.t());
    case onnx::AttributeProto::SPARSE_TENSOR: return tensor(proto.sparse_tensor());
    case onnx::AttributeProto::TYPE_PROTO:
      return std::make_shared<const ValueInfo>(read_type("", proto.tp()));
    case onnx::AttributeProto::GRAPH: return std::make_shared<const Graph>(graph(proto.g()));
    default: fail<Unsupported>("the type of the attribute {} is not supported", proto.name());
  }
}

Graph ProtoReader::graph(const onnx::GraphProto& proto) const {
  Graph graph{.name = proto.name()};
  std::set<std::string_view> initialized;
  for (const auto& initializer : proto.initializer()) {
    graph.initializers.emplace_back(initializer.name(), tensor(initializer));
    initialized.insert(initializer.name());
  }
  for (const auto& initializer : proto.sparse_initializer()) {
    graph.initializers.emplace_back(initializer.values().name(), tensor(initializer));
    initialized.insert(initializer.values().name());
  }
  // Old exporters list every initializer among the inputs too.
  for (const auto& input : proto.input()) {
    graph.listed_inputs.push_back(input.name());
    if (!initialized.contains(input.name())) graph.inputs.push_back(read_value_info(input));
  }
  for (const auto& output : proto.output()) graph.outputs.push_back(read_value_info(output));
  for (const auto& value : proto.value_info()) {
    graph.intermediates.push_back(read_value_info(value));
  }
  for (const auto& source : proto.node()) {
    Node node{.op = source.op_type(),
              .domain = canonical_domain(source.domain()),
              .name = source.name(),
              .inputs = {source.input().begin(), source.input().end()},
              .outputs = {source.output().begin(), source.output().end()}};
    for (const auto& entry : source.attribute()) {
      // A sparse constant has become a dense one.
      const bool sparse = node.op == "Constant" && entry.name() == "sparse_value";
      node.attributes.emplace(sparse ? "value" : entry.name(), attribute(entry));
    }
    if (const auto opset = opsets.find(node.domain); opset != opsets.end()) {
      node.schema = find_schema(node.op, opset->second, node.domain);
    }
    graph.nodes.push_back(std::move(node));
  }
  return graph;
}

Model ProtoReader::model(const onnx::ModelProto& proto) {
  for (const auto& opset : proto.opset_import()) {
    opsets[canonical_domain(opset.domain())] = static_cast<int>(opset.version());
  }
  return {graph(proto.graph()), opsets};
}

}  // namespace plumb
