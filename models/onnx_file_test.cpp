// Files are put together field by field here, since no writer would make most of them.

#include "models/files.h"
#include "models/functions.h"
#include "models/limits.h"
#include "models/model_files.h"
#include "models/onnx_io.h"
#include "models/testing.h"

namespace plumb {
namespace {

namespace fs = std::filesystem;
using enum ElementType;

std::string varint(std::uint64_t number) {
  std::string bytes;
  for (; number >= 128; number >>= 7) bytes += static_cast<char>(number | 128);
  return bytes + static_cast<char>(number);
}

std::string number(int field, std::int64_t value) { return varint(field << 3) + varint(value); }

std::string part(int field, const std::string& bytes) {
  return varint(field << 3 | 2) + varint(bytes.size()) + bytes;
}

std::string tensor(ElementType type, const Shape& shape, const std::string& data) {
  std::string bytes = part(8, "w") + number(2, static_cast<int>(type));
  for (const std::int64_t extent : shape) bytes += number(1, extent);
  return bytes + data;
}

std::string raw(const Tensor& data, int field = 9) {
  return part(field, {reinterpret_cast<const char*>(data.data()), data.bytes().size()});
}

std::string external(const std::string& location, const std::string& key = "offset",
                     const std::string& value = "0") {
  return number(14, 1) + part(13, part(1, "location") + part(2, location)) +
         part(13, part(1, key) + part(2, value));
}

std::string node(const std::string& op, const std::vector<std::string>& inputs,
                 const std::string& output, const std::string& more = "") {
  std::string bytes = part(4, op) + part(2, output) + more;
  for (const std::string& input : inputs) bytes += part(1, input);
  return bytes;
}

std::string opset(int field, const std::string& domain, int version) {
  return part(field, part(1, domain) + number(2, version));
}

std::string model(const std::string& graph, int version = 21) {
  return number(1, 10) + opset(8, "", version) + part(7, part(2, "g") + graph);
}

std::string with_weights(const std::string& initializer) { return model(part(5, initializer)); }

class OnnxFile : public testing::Test {
 protected:
  // NOLINTNEXTLINE(modernize-use-nodiscard): some tests want only what it throws.
  Model read(const std::string& bytes) const {
    write_file(file, bytes);
    return read_model(file, {});
  }

  void expect_refusal(const std::string& bytes, const std::string& cause) const {
    EXPECT_THAT([&] { read(bytes); }, AllOf(fails_with<FileError>(file), fails_with(cause)));
  }

  ScratchFolder folder;
  std::string file = folder / "m/model.onnx";
  Tensor large = reals({2000}, std::vector(2000, 0.25));
  std::string large_bytes = raw(large).substr(3);
};

TEST_F(OnnxFile, LargeTensorsAreReadWhereverTheyAre) {
  const std::string weights = tensor(f32, {2000}, raw(large));
  for (const std::string& one : {weights, tensor(f32, {2000}, raw(large, 4))}) {
    EXPECT_EQ(read(with_weights(one)).graph.initializers.at(0).tensor.reals(), large.reals());
  }
  const std::string value = part(5, part(1, "value") + number(20, 4) + part(5, weights));
  const std::string constant = node("Constant", {}, "y", value);
  EXPECT_EQ(constant_value(read(model(part(1, constant))).graph.nodes.at(0)).reals(),
            large.reals());

  const std::string function =
      part(1, "F") + part(10, "my") + part(5, "y") + opset(9, "", 21) + part(7, constant);
  const Model calling = read(model(part(1, node("F", {}, "z", part(7, "my")))) + opset(8, "my", 1) +
                             part(25, function));
  EXPECT_EQ(constant_value(inline_functions(calling).model.graph.nodes.at(0)).reals(),
            large.reals());
}

TEST_F(OnnxFile, TensorsOfEverySizeAreChecked) {
  for (const Tensor& data : {large, reals({2}, {1, 2})}) {
    const std::int64_t count = data.size();
    expect_refusal(with_weights(tensor(f32, {count + 1}, raw(data))), "'w' holds");
    expect_refusal(with_weights(tensor(f32, {count - 1}, raw(data))), "'w' holds");
    expect_refusal(with_weights(tensor(f32, {-count}, raw(data))), "negative extent");
    expect_refusal(with_weights(tensor(i32, {count}, raw(data, 4))), "'w' holds 0 bytes");
    expect_refusal(with_weights(tensor(f32, {count}, raw(data) + raw(data, 4))), "only one");
    expect_refusal(with_weights(tensor(f32, {count}, raw(data) + external("d"))), "both");
    expect_refusal(with_weights(tensor(boolean, {4 * count}, raw(data))), "not a bool");
    expect_refusal(with_weights(tensor(string, {count}, raw(data))), "strings of 'w'");
    expect_refusal(with_weights(tensor(ElementType{60}, {count}, raw(data))), "does not define");
  }
  expect_refusal(with_weights(tensor(i8, {1}, number(5, 300))), "'w' is i8, but holds 300");
  expect_refusal(with_weights(tensor(f32, {1L << 40, 1L << 40}, "")), "the limit is");
}

TEST_F(OnnxFile, DamageIsPlaced) {
  const std::string whole = with_weights(tensor(f32, {2000}, raw(large)));
  expect_refusal(whole.substr(0, 5000), "byte 8 has 8017 bytes, but the file ends after 4989");
  expect_refusal("", "it is empty");
  expect_refusal("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n", "Git LFS");
  expect_refusal(model(part(1, node("Relu", {"nowhere"}, "y"))), "nowhere");
  expect_refusal(model(part(1, node("Relu", {"b"}, "a")) + part(1, node("Relu", {"a"}, "b"))),
                 "topologically sorted");
  EXPECT_THAT([&] { read(model("", 99)); }, fails_with<Unsupported>("newest opset"));
}

TEST_F(OnnxFile, ExternalDataStaysInTheFolder) {
  const auto at = [](const std::string& place) { return with_weights(tensor(f32, {2000}, place)); };
  write_file(folder / "secret", large_bytes);
  write_file(folder / "m/sub/a..b", large_bytes);
  fs::create_symlink("../secret", folder / "m/link");
  fs::create_directory_symlink("..", folder / "m/up");
  fs::create_symlink("sub/a..b", folder / "m/near");
  fs::create_hard_link(folder / "m/sub/a..b", folder / "m/hard");
  for (const std::string& outside : std::vector<std::string>{
           "../secret", "sub/../../secret", folder / "secret", "link", "up/secret"}) {
    expect_refusal(at(external(outside)), "outside the model's folder");
  }
  for (const char* inside : {"sub/a..b", "./sub/../near", "hard"}) {
    EXPECT_EQ(read(at(external(inside))).graph.initializers.at(0).tensor.reals(), large.reals());
  }
  EXPECT_THAT(external_files(file), testing::ElementsAre(folder / "m/hard"));
  expect_refusal(at(external("#0")), "No such file");
  expect_refusal(at(external("")), "no location");
  expect_refusal(at(external("hard", "offset", "4")), "run past the end of hard, which has 8000");
  expect_refusal(at(external("hard", "offset", "18446744073709551615")), "past the end");
  expect_refusal(at(external("hard", "offset", "18446744073709551616")), "in place of a size");
  expect_refusal(at(external("hard", "length", "7996")), "holds 7996 bytes");
}

TEST_F(OnnxFile, IsReadFromHuggingFacesCache) {
  write_file(folder / "blobs/1", with_weights(tensor(f32, {2000}, external("model.onnx_data"))));
  write_file(folder / "blobs/2", large_bytes);
  const fs::path snapshot = folder / "snapshots/main/onnx";
  fs::create_directories(snapshot);
  fs::create_symlink("../../../blobs/1", snapshot / "model.onnx");
  fs::create_symlink("../../../blobs/2", snapshot / "model.onnx_data");
  EXPECT_EQ(read_model(snapshot / "model.onnx").graph.initializers.at(0).tensor.reals(),
            large.reals());
}

TEST_F(OnnxFile, InferenceSeesSmallExternalTensors) {
  write_file(folder / "m/d", raw(integers({2}, {3, 5})).substr(2));
  const Model read_back = read(model(part(5, tensor(i64, {2}, external("d"))) +
                                     part(1, node("ConstantOfShape", {"w"}, "y"))));
  EXPECT_EQ(read_back.graph.intermediates.at(0).dimensions,
            ValueInfo::of("", f32, {3, 5}).dimensions);
}

TEST_F(OnnxFile, LimitsAreKept) {
  std::string nodes;
  for (std::int64_t i = 0; i <= limits::nodes; ++i) nodes.append("\n\0", 2);
  expect_refusal(model(nodes), "the limit is 1000000 nodes");

  std::string graph;
  for (std::int64_t i = 0; i <= limits::nesting; ++i) graph = part(1, part(5, part(6, graph)));
  expect_refusal(model(graph), "nest beyond the limit of 24");

  const std::string list = part(2, part(1, number(1, 7) + part(2, part(1, number(1, 1L << 32)))));
  expect_refusal(
      model(part(11, part(1, "s") + list) + part(1, node("ConstantOfShape", {"s"}, "y"))),
      "has 4294967296 entries, but the limit of a rank is 64");

  // Each function calls the next one twice.
  const auto chain = [](int count, int last_calls) {
    std::string bytes = model(part(1, node("F0", {}, "y", part(7, "my"))));
    for (int i = 0; i < count; ++i) {
      const std::string call =
          node(text("F{}", i + 1 < count ? i + 1 : last_calls), {}, "y", part(7, "my"));
      bytes += part(25, part(1, text("F{}", i)) + part(10, "my") + part(7, call) + part(7, call));
    }
    return bytes;
  };
  expect_refusal(chain(22, -1), "the limit is 1000000 nodes");
  expect_refusal(chain(3, 0), "the function F0 calls itself");
}

}  // namespace
}  // namespace plumb
