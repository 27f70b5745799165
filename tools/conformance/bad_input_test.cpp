#include "models/builder.h"
#include "models/onnx_io.h"
#include "tools/conformance/testing.h"

namespace plumb {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using enum ElementType;

class BadInput : public Program {
 protected:
  // model.onnx adds the weights in the file "wb" to x, and x.pb suits it.
  BadInput() {
    GraphBuilder graph(22);
    const auto x = graph.input({"x", f32, {{{.symbol = "batch"}, {300}}}});
    graph.output(graph.node("Add", {x, graph.constant("w", reals({300}, std::vector(300, 1.0)))}));
    std::string bytes = encode_model(graph.model()).bytes;
    write_file(folder / "model.onnx", bytes.replace(bytes.find("#0"), 2, "wb"));
    write_file(folder / "wb", std::string(1200, '\x3C'));
    write_tensor(reals({2, 300}, std::vector(600, 0.5)), "x", folder / "x.pb");
  }

  void expect_refusal(const std::string& command, const std::string& cause) {
    EXPECT_EQ(shell(command), 2) << command;
    EXPECT_THAT(err, HasSubstr(cause)) << command;
  }

  // A report is taken over until the command changes a file, and is then refused and kept.
  void expect_stale(const std::string& arguments, const std::string& change,
                    const std::string& what) {
    const std::string run = "conformance --report kept.json " + arguments;
    ASSERT_EQ(shell(text("rm -f kept.json && {0} && {0} --resume", run)), 0) << err;
    EXPECT_THAT(out, HasSubstr("Resumed"));
    const std::string kept = read_file(folder / "kept.json");
    expect_refusal(text("{} && {} --resume", change, run), "another version of " + what);
    EXPECT_EQ(read_file(folder / "kept.json"), kept);
  }

  const std::string model = "--device REFERENCE --model model.onnx ";
  const std::string relu = "Relu-14/X=f32:3/fill=ints";
};

TEST_F(BadInput, ResumeSeesWhatHasChanged) {
  expect_stale(model, "printf 1234 | dd of=wb conv=notrunc", "the model or its weights");
  write_tensor(reals({1, 300}, std::vector(300, 2.0)), "x", folder / "other.pb");
  expect_stale(model + "--input x=x.pb", "cp other.pb x.pb", "the inputs");
  ASSERT_EQ(shell("conformance export --to cases --filter " + relu), 0) << err;
  expect_stale("--device REFERENCE --cases cases", "rm cases/*/test_data_set_0/output_0.pb",
               "the cases' files");
}

TEST_F(BadInput, ResumeAndMergeSeeARebuiltPlugin) {
  fs::copy(build / "lib/test-devices/misbehaving.so", folder.path);
  const std::string run =
      "--plugin misbehaving.so --device misbehaving "
      "--filter Conv --level smoke --type f32 --suite single-layer --shrink 0 ";
  const std::string rebuild = "echo >>misbehaving.so";
  expect_stale(run, rebuild, "the plugin misbehaving.so");
  ASSERT_EQ(shell(text("conformance {0} --shard 1/2 --report 1.json && {1} && "
                       "conformance {0} --shard 2/2 --report 2.json",
                       run, rebuild)),
            0)
      << err;
  expect_refusal("conformance merge 1.json 2.json --report all.json",
                 "another version of the plugin");
}

TEST_F(BadInput, DimensionsMustAgreeWithEachOtherAndWithFiles) {
  const std::string list = "conformance --list " + model;
  EXPECT_EQ(shell(list + "--input x.pb --dim batch=2 --dim x=2x300"), 0) << err;
  expect_refusal(list + "--input x.pb --dim batch=3",
                 "in x.pb, 'x' has the shape [2,300], against --dim batch=3");
  expect_refusal(list + "--input x.pb --dim x=3x300", "against --dim x=3x300");
  expect_refusal(list + "--dim x=2x300 --dim batch=3", "against --dim batch=3");
  expect_refusal(list + "--dim batch=2 --dim batch=3", "twice");
  expect_refusal(list + "--input x=x.pb --input x=x.pb", "twice");
  expect_refusal(list + "--dim batch=1000000000",
                 "the input 'x': the shape [1000000000,300] is too large");
}

TEST_F(BadInput, AModelAtOddsWithItselfIsNoFaultOfTheDevice) {
  GraphBuilder graph(22);
  graph.output(ValueInfo::of(
      graph.node("Add", {graph.input("x", f32, {2}), graph.input("w", f32, {3})}), f32, {2}));
  write_model(graph.unchecked_model(), folder / "model.onnx");
  expect_refusal("conformance --report r.json " + model,
                 "cannot evaluate model.onnx: Add-14: the shapes [2] and [3] do not broadcast");

  ASSERT_EQ(shell(text("conformance export --to all --filter {} && mv all/* c", relu)), 0) << err;
  Model wrong = read_model(folder / "c/model.onnx");
  wrong.graph.outputs[0].type = i32;
  write_model(wrong, folder / "c/model.onnx");
  expect_refusal("conformance --device REFERENCE --cases c --report r.json",
                 "is declared as i32, but is f32");
}

TEST_F(BadInput, AnOutputMustBeWhatItIsDeclaredAs) {
  const auto declare = [&](const char* op, const Attributes& attributes, ElementType type,
                           const Shape& shape) {
    GraphBuilder graph(12);
    graph.output(
        ValueInfo::of(graph.node(op, {graph.input("x", f32, {1, 1, 2})}, attributes), type, shape));
    write_model(graph.unchecked_model(), folder / "model.onnx");
    return "conformance --report r.json " + model;
  };
  expect_refusal(declare("Relu", {}, i32, {1, 1, 2}), "is declared as i32, but is f32");
  expect_refusal(declare("Relu", {}, f32, {4, 1, 2}), "must have the shape [4,1,2], not [1,1,2]");
  expect_refusal(declare("Relu", {}, f32, {2}), "cannot evaluate model.onnx: by its declaration");
  // libonnx counts a window that starts beyond the input.
  const Attributes window{
      {"kernel_shape", Integers{1}}, {"strides", Integers{2}}, {"ceil_mode", 1}};
  EXPECT_EQ(shell(declare("MaxPool", window, f32, {1, 1, 2})), 0) << err;

  GraphBuilder frozen(12);
  frozen.output(
      ValueInfo::of(frozen.node("Relu", {frozen.input("x", f32, {Dimension::dynamic})}), f32, {1}));
  write_model(frozen.unchecked_model(), folder / "model.onnx");
  EXPECT_EQ(conformance(model + "--dim x=4"), 0) << err;
}

TEST_F(BadInput, NoOutputReplacesAnInput) {
  for (const char* output : {"--report model.onnx", "--html wb", "--junit x.pb"}) {
    expect_refusal(text("conformance {} --input x.pb {}", model, output), "would be overwritten");
  }
  fs::create_symlink("wb", folder / "model.bin");
  expect_refusal("conformance convert model.onnx model.xml", "would be overwritten");
  EXPECT_EQ(conformance(model + "--input x.pb"), 0) << err;
  EXPECT_EQ(read_file(folder / "wb"), std::string(1200, '\x3C'));
}

TEST_F(BadInput, NoFileOfACaseGoesUnread) {
  ASSERT_EQ(shell(text("conformance export --to all --filter {} && mv all/* good", relu)), 0)
      << err;
  const auto expect = [&](const std::string& change, const std::string& cause) {
    expect_refusal(text("rm -rf c && cp -r good c && (cd c/test_data_set_0 && {}) && "
                        "conformance --device REFERENCE --cases c --report r.json",
                        change),
                   cause);
  };
  expect("cp output_0.pb output_1.pb", "output_1.pb has no output of the model to go to");
  expect("cp input_0.pb input_7.pb", "input_7.pb has no input of the model to go to");
  expect("ln -sf nowhere output_0.pb", "output_0.pb: No such file");
  expect(R"(echo '{"atol": -1}' >../data.json)", "data.json: atol must be a number from 0");
}

TEST_F(BadInput, ADamagedReportFailsTheDashboardButLeavesTheSite) {
  ASSERT_EQ(shell("conformance --device REFERENCE --report nights/1.json --filter " + relu), 0)
      << err;
  write_file(folder / "nights/other.json", R"({"not": "a report"})");
  EXPECT_EQ(shell("conformance dashboard nights"), 0) << err;
  expect_refusal(
      "rm -r nights/dashboard && head -c -9 nights/1.json >nights/2.json && "
      "conformance dashboard nights",
      "nights/2.json: line");
  EXPECT_TRUE(fs::exists(folder / "nights/dashboard/index.html"));
}

// A sparse file gives the weights without a disk to hold them.
TEST_F(BadInput, WeightsAreInMemoryOnceAndACapGivesAMessage) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  GTEST_SKIP() << "a sanitizer needs more address space than any cap allows";
#endif
  constexpr std::int64_t count = 50'000'000;
  GraphBuilder graph(22);
  graph.output(graph.node("Shape", {graph.constant("w", Tensor(f32, {count}))}));
  std::string bytes = encode_model(graph.model()).bytes;
  write_file(folder / "model.onnx", bytes.replace(bytes.find("#0"), 2, "wb"));
  fs::resize_file(folder / "wb", count * sizeof(float));
  EXPECT_EQ(shell("ulimit -d 270000 && conformance --list " + model), 0) << err;
  expect_refusal("ulimit -d 150000 && conformance --list " + model,
                 "model.onnx: there is not enough memory");
}

}  // namespace
}  // namespace plumb
