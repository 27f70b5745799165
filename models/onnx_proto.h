#pragma once

// Between our types and libonnx's messages. Only sources in this folder may include this.

#include <onnx/onnx_pb.h>
// After the header that defines its export macro.
#include <onnx/onnx-data.pb.h>

#include <map>
#include <span>
#include <string>
#include <vector>

#include "models/graph.h"

namespace plumb {

inline std::string canonical_domain(const std::string& domain) {
  return domain == "ai.onnx" ? "" : domain;
}

// Shapes and other small operands stay inside the message, where shape inference can read them.
bool stays_inline(const Tensor& tensor);

// Without the data.
onnx::TensorProto tensor_header(const Tensor& tensor, const std::string& name);

bool has_inline_data(const onnx::TensorProto& proto);

// Empty if the external data has no such key.
std::string external_field(const onnx::TensorProto& proto, std::string_view key);
std::size_t external_number(const onnx::TensorProto& proto, std::string_view key);

// Makes the tensor's data external, if wished at an offset and with a length.
void refer_to(const std::string& location, onnx::TensorProto& proto,
              std::optional<std::pair<std::size_t, std::size_t>> range = {});

// These throw if it is not valid, or beyond the limits.
ElementType type_of(const onnx::TensorProto& proto);
Shape shape_of(const onnx::TensorProto& proto);
void expect_bytes(const onnx::TensorProto& proto, std::size_t size);

struct ProtoReader {
  std::span<const Tensor> weights;  // The external data at the locations "#0", "#1" and so on.
  std::map<std::string, int> opsets;

  Model model(const onnx::ModelProto& proto);
  [[nodiscard]] Graph graph(const onnx::GraphProto& proto) const;
  [[nodiscard]] Attribute attribute(const onnx::AttributeProto& proto) const;
  [[nodiscard]] Tensor tensor(const onnx::TensorProto& proto) const;
  [[nodiscard]] Tensor tensor(const onnx::SparseTensorProto& proto) const;
  [[nodiscard]] Tensor tensor(const onnx::SequenceProto& proto) const;
  [[nodiscard]] Tensor tensor(const onnx::OptionalProto& proto) const;
};

// With `weights`, large initializers are appended to it and left out of the message.
onnx::ModelProto to_proto(const Model& model, std::vector<Tensor>* weights = nullptr);
onnx::TensorProto to_proto(const Tensor& tensor, const std::string& name);
onnx::SequenceProto sequence_to_proto(const Tensor& sequence, const std::string& name);
onnx::OptionalProto optional_to_proto(const Tensor& optional, const std::string& name);

}  // namespace plumb
