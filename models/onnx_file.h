#pragma once

// ONNX files, read so that each weight is in memory once. Only sources in this folder may include
// this.

#include <filesystem>

#include "models/input_file.h"
#include "models/onnx_proto.h"
#include "models/output_file.h"

namespace plumb {

// The file's message without its large tensors, which become external data in the file itself.
// Throws if the file is damaged, naming the byte, or is beyond the limits on nodes and nesting.
void parse_outline(const InputFile& file, onnx::ModelProto& proto);
void parse_outline(const InputFile& file, onnx::TensorProto& proto);
void parse_outline(const InputFile& file, onnx::SequenceProto& proto);
void parse_outline(const InputFile& file, onnx::OptionalProto& proto);

// Throws if the graph, with each call of a function expanded, is beyond the limits.
void check_expansion(const onnx::ModelProto& proto);

// Checks the tensors of a file's message, and reads their external data. Small tensors go into the
// message, where inference can see them. The others are returned, and the message refers to them as
// in an encoded model.
std::vector<Tensor> load_external_data(const InputFile& file, onnx::ModelProto& proto);
std::vector<Tensor> load_external_data(const InputFile& file, onnx::TensorProto& proto);
std::vector<Tensor> load_external_data(const InputFile& file, onnx::SequenceProto& proto);
std::vector<Tensor> load_external_data(const InputFile& file, onnx::OptionalProto& proto);

std::vector<std::filesystem::path> list_external_data(const InputFile& file,
                                                      onnx::ModelProto& proto);

// Writes the weights of an encoded model to a file, and makes the model refer to it by `location`.
void store_external_data(std::span<const Tensor> weights, const std::string& location,
                         OutputFile& file, onnx::ModelProto& proto);

}  // namespace plumb
