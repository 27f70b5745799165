#include "models/onnx_io.h"

#include "models/builder.h"
#include "models/files.h"
#include "models/sample_testing.h"
#include "models/testing.h"

namespace plumb {
namespace {

using enum ElementType;

TEST(Builder, InfersOutputsAndKnowsDefaults) {
  const Graph graph = sample_model().graph;
  EXPECT_EQ(graph.outputs[0].type, f32);
  EXPECT_NO_THROW(graph.outputs[0].check(Tensor(f32, {7, 32, 4})));
  EXPECT_THAT([&] { graph.outputs[0].check(Tensor(f32, {7, 32, 5})); }, fails_with("[?,32,4]"));
  EXPECT_EQ(graph.nodes[0].integer("group"), 1);
  EXPECT_EQ(graph.nodes[0].label(), "Conv-22");
}

TEST(Builder, RefusesInvalidGraphs) {
  GraphBuilder graph(13);
  EXPECT_THAT([&] { graph.node("DeformConv", {}); },
              fails_with("no operator DeformConv in opset 13"));
  graph.output(graph.node("Add", {graph.input("a", f32, {2}), graph.input("b", i32, {2})}));
  EXPECT_THAT([&] { return graph.model(); }, fails_with("not valid ONNX"));
}

TEST(OnnxIo, FileRoundTrip) {
  const ScratchFolder folder;
  write_model(sample_model(), folder / "model.onnx");
  const Model model = read_model(folder / "model.onnx");
  EXPECT_EQ(model.opsets.at(""), 22);
  EXPECT_EQ(model.graph.nodes[0].integers("strides"), Integers{2});
  EXPECT_EQ(model.graph.nodes[1].graph("else_branch").nodes[0].op, "Add");
  EXPECT_EQ(model.graph.initializers[0].tensor.reals(), std::vector(384, 0.5));
  EXPECT_THAT(read_operators(folder / "model.onnx"), testing::ElementsAre("Conv", "If"));

  write_tensor(reals({2}, {1.5, -2}, bf16), "t", folder / "t.pb");
  EXPECT_EQ(read_tensor(folder / "t.pb").tensor.reals(), (std::vector{1.5, -2.0}));
}

TEST(OnnxIo, LargeWeightsCrossByPointer) {
  const Model model = sample_model();
  const EncodedModel encoded = encode_model(model);
  EXPECT_LT(encoded.bytes.size(), 1024);
  EXPECT_EQ(decode_model(encoded.bytes, encoded.weights).graph.initializers[0].tensor.data(),
            model.graph.initializers[0].tensor.data());
  EXPECT_THAT([&] { decode_model(encoded.bytes, {}); }, fails_with("weights of 'w' are missing"));
}

// The encoded form with its reference to the weights turned into a two-letter file name.
void write_with_external_data(const std::string& path, const char* location) {
  std::string bytes = encode_model(sample_model()).bytes;
  write_file(path, bytes.replace(bytes.find("#0"), 2, location));
}

TEST(OnnxIo, ExternalData) {
  const ScratchFolder folder;
  const Tensor weights = reals({384}, std::vector(384, 0.25));
  const std::string bytes(reinterpret_cast<const char*>(weights.data()), weights.bytes().size());
  const auto read = [&] { return read_model(folder / "model.onnx"); };
  write_with_external_data(folder / "model.onnx", "wb");
  EXPECT_THAT(read, fails_with<FileError>("wb"));
  write_file(folder / "wb", bytes.substr(4));
  EXPECT_THAT(read, fails_with<FileError>("past the end of wb"));
  write_file(folder / "wb", bytes);
  EXPECT_EQ(read().graph.initializers[0].tensor.reals(), weights.reals());
  write_with_external_data(folder / "model.onnx", "..");
  EXPECT_THROW(read(), FileError);
}

TEST(OnnxIo, EveryTruncationIsAFileError) {
  const ScratchFolder folder;
  write_model(sample_model(), folder / "model.onnx");
  const std::string bytes = read_file(folder / "model.onnx");
  for (std::size_t size = 0; size < bytes.size(); size += 7) {
    write_file(folder / "cut.onnx", bytes.substr(0, size));
    EXPECT_THAT([&] { read_model(folder / "cut.onnx"); }, fails_with<FileError>("cut.onnx"))
        << size;
  }
}

}  // namespace
}  // namespace plumb
