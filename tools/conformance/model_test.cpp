#include "conformance/cases/random.h"
#include "models/builder.h"
#include "models/onnx_io.h"
#include "tools/conformance/testing.h"

namespace plumb {
namespace {

using enum ElementType;
using testing::ElementsAre;
using testing::HasSubstr;

class ModelCheck : public Program {
 protected:
  Tensor drawn(const Shape& shape) {
    std::vector<double> numbers(element_count(shape));
    for (double& number : numbers) number = random.uniform(-0.4, 0.4);
    return reals(shape, numbers);
  }

  // Six blocks of Conv and Relu, with a residual around each pair.
  void write_network() {
    GraphBuilder graph(17);
    std::string x = graph.input("image", f32, {Dimension::dynamic, 4, 9, 9});
    for (int pair = 0; pair < 3; ++pair) {
      std::string y = x;
      for (int i = 0; i < 2; ++i) {
        const std::string weights = graph.constant(text("w{}_{}", pair, i), drawn({4, 4, 3, 3}));
        y = graph.node("Relu", {graph.node("Conv", {y, weights}, {{"pads", Integers(4, 1)}})});
      }
      x = graph.node("Add", {x, y});
    }
    graph.output(x);
    Model model = graph.model();
    for (int i = 0; Node& node : model.graph.nodes) node.name = text("/block, {}/{}", i++, node.op);
    write_model(model, folder / "net.onnx");
  }

  void write_embedding() {
    GraphBuilder graph(17);
    const std::vector<Dimension> dimensions{{.symbol = "batch"}, {.symbol = "tokens"}};
    const std::string ids = graph.input({"input_ids", i64, dimensions});
    const std::string mask = graph.input({"attention_mask", i64, dimensions});
    const std::string rows = graph.node("Gather", {graph.constant("table", drawn({5})), ids});
    graph.output(graph.node("Mul", {rows, graph.node("Cast", {mask}, {{"to", 1}})}));
    write_model(graph.model(), folder / "text.onnx");
  }

  [[nodiscard]] std::vector<nlohmann::json> failures() const {
    std::vector<nlohmann::json> found;
    for (const auto& result : report["cases"]) {
      if (result["status"] == "failed") found.push_back(result);
    }
    return found;
  }

  // The inputs of the exported case of an operator.
  Tensor exported_input(const std::string& op) {
    for (const auto& entry : std::filesystem::directory_iterator(folder / "layers")) {
      if (entry.path().filename().string().starts_with("test_" + op)) {
        return read_tensor(entry.path() / "test_data_set_0/input_0.pb").tensor;
      }
    }
    return {};
  }

  Random random{1};
};

TEST_F(ModelCheck, EachNodeAndTheWholePassOnRightDevices) {
  write_network();
  ASSERT_EQ(shell("conformance convert net.onnx net.xml"), 0) << err;
  for (const char* device : {"REFERENCE", "CPU", "GPU"}) {
    EXPECT_EQ(conformance(text("--device {} --model net.onnx", device)), 0) << out << err;
    EXPECT_EQ(count("passed"), 16);
    EXPECT_EQ(conformance(text("--device {} --model net.xml", device)), 0) << out << err;
    EXPECT_EQ(count("passed"), count("total"));
  }
  expect_report_fits_its_schema();
}

// Weights of this size are shared, and outputs of this size are given back piece by piece.
TEST_F(ModelCheck, LargeTensorsHideNoFault) {
  GraphBuilder graph(17);
  const std::string x = graph.input("x", f32, {1, 3, 40, 1});
  graph.output(graph.node("Add", {x, graph.constant("w", drawn({20000}))}));
  write_model(graph.model(), folder / "wide.onnx");
  const std::string run =
      test_device("misbehaving") + " --device MISBEHAVING --model wide.onnx --shrink 0";
  EXPECT_EQ(conformance(run), 0) << out << err;
  for (const auto& [fault, reason] : std::map<std::string, std::string>{
           {"change weights", "changed a constant"},
           {"overrun weights", "changed a constant"},
           {"overrun", "past the end of output 0"},
           {"last element", "second run of data set 0 (from the model): 1 of 2400000"}}) {
    EXPECT_EQ(conformance(text("{} --suite single-layer --config 'FAULT={}'", run, fault)), 1)
        << fault;
    EXPECT_THAT(report["cases"][0]["reason"], HasSubstr(reason));
  }
}

TEST_F(ModelCheck, NamesExactlyTheBadLayerAndReplaysIt) {
  write_network();
  EXPECT_EQ(
      conformance(
          test_device("planted") +
          " --device PLANTED --config 'LAYER=/block, 5/Conv' --model net.onnx --dim image=2x4x9x9"),
      1);
  ASSERT_EQ(failures().size(), 1);
  const nlohmann::json failure = failures().front();
  EXPECT_EQ(failure["id"], "Conv-11/node=5/pads=1_1_1_1/name=/block, 5/Conv");
  EXPECT_THAT(out, HasSubstr("1 node fails alone"));
  EXPECT_EQ(shell(failure["replay"].get<std::string>() + " --report report.json"), 1) << err;
  EXPECT_EQ(count("total"), 1);
  EXPECT_EQ(failures().at(0)["examples"], failure["examples"]);
}

TEST_F(ModelCheck, BisectsAFaultThatNoNodeShowsAlone) {
  write_network();
  EXPECT_EQ(conformance(test_device("planted") +
                        " --device PLANTED --config 'FUSED=/block, 7/Conv' --model net.onnx"),
            1);
  ASSERT_EQ(failures().size(), 1);
  EXPECT_EQ(failures()[0]["id"], "whole-model");
  EXPECT_THAT(failures()[0]["notes"].dump(),
              HasSubstr("2 of the 15 nodes: Conv-11 '/block, 7/Conv', Relu-14 '/block, 8/Relu'"));
}

TEST_F(ModelCheck, SeesASmallChannelBesideLargeOnesAndRandomOutputs) {
  GraphBuilder graph(17);
  const std::string x = graph.input("x", f32, {1, 4, 9, 9});
  const std::string y = graph.node("Conv", {x, graph.constant("w", drawn({2, 4, 1, 1}))});
  graph.output(graph.node("Mul", {y, graph.constant("scale", reals({2, 1, 1}, {1e-3, 1e4}))}));
  graph.output(graph.node("RandomUniformLike", {x}));
  Model model = graph.model();
  model.graph.nodes[0].name = "first";
  write_model(model, folder / "net.onnx");
  EXPECT_EQ(conformance("--device CPU --model net.onnx"), 0) << out;
  EXPECT_EQ(count("passed"), 4);
  EXPECT_EQ(conformance(test_device("planted") +
                        " --device PLANTED --config FUSED=first --model net.onnx"),
            1);
  EXPECT_EQ(failures().at(0)["id"], "whole-model");
}

TEST_F(ModelCheck, GoesOnBesideANodeThatTheReferenceLacks) {
  GraphBuilder graph(1);
  const std::string x = graph.input("x", f32, {4});
  const std::string unknown = graph.node("ai.onnx.ml.Normalizer", {x});
  for (const std::string& input : {unknown, x}) {
    graph.output(ValueInfo::of(graph.node("ai.onnx.ml.Binarizer", {input}), f32, {4}));
  }
  write_model(graph.model(), folder / "net.onnx");
  EXPECT_EQ(conformance("--device CPU --model net.onnx"), 1);
  EXPECT_THAT(report["cases"][1]["reason"].dump(), HasSubstr("the reference stops at node 0"));
  EXPECT_EQ(report["cases"][2]["status"], "passed");
}

TEST_F(ModelCheck, ExportsEachDistinctLayerWithItsWeight) {
  write_network();
  ASSERT_EQ(shell("conformance export --model net.onnx --to layers"), 0) << err;
  std::vector<int> weights;
  for (const auto& entry : std::filesystem::directory_iterator(folder / "layers")) {
    weights.push_back(nlohmann::json::parse(read_file(entry.path() / "data.json"))["occurrences"]);
  }
  EXPECT_THAT(weights, testing::UnorderedElementsAre(6, 6, 3));
  EXPECT_EQ(conformance("--device CPU --cases layers"), 0) << out;
}

TEST_F(ModelCheck, ExportKeepsLayersThatLookAlike) {
  GraphBuilder graph(17);
  const std::string words = graph.input("words", string, {2});
  for (const char* last : {"a", "b"}) {
    graph.output(graph.node("StringNormalizer", {words},
                            {{"stopwords", std::vector<std::string>{std::string(60, 'x'), last}}}));
  }
  for (const char* file : {"one.onnx", "two.onnx"}) {
    write_model(graph.model(), folder / file);
    ASSERT_EQ(shell(text("conformance export --model {} --to layers", file)), 0) << err;
  }
  EXPECT_EQ(std::ranges::distance(std::filesystem::directory_iterator(folder / "layers")), 4);
}

TEST_F(ModelCheck, OutputsOfNaNProveNothing) {
  GraphBuilder graph(17);
  const std::string size = graph.node("Exp", {graph.input("x", f32, {40})});
  graph.output(graph.node("Log", {graph.node("Neg", {size})}));
  write_model(graph.model(), folder / "nan.onnx");
  conformance("--device REFERENCE --model nan.onnx --suite fusion");
  EXPECT_EQ(count("inconclusive"), 1);
}

TEST_F(ModelCheck, DrawsImagesWithTheirChannelsLast) {
  GraphBuilder graph(17);
  constexpr std::int64_t open = Dimension::dynamic;
  graph.output(graph.node("Relu", {graph.input("image", f32, {open, open, open, 3})}));
  write_model(graph.model(), folder / "last.onnx");
  ASSERT_EQ(shell("conformance export --model last.onnx --to layers"), 0) << err;
  EXPECT_EQ(exported_input("Relu").shape(), (Shape{1, 224, 224, 3}));
}

TEST_F(ModelCheck, AWholeShapeSettlesItsNamedDimensions) {
  write_embedding();
  ASSERT_EQ(shell("conformance export --model text.onnx --dim input_ids=2x5 --to layers"), 0)
      << err;
  EXPECT_EQ(exported_input("Cast").shape(), (Shape{2, 5}));
}

TEST_F(ModelCheck, DrawsValidTokensAndMasks) {
  write_embedding();
  ASSERT_EQ(shell("conformance export --model text.onnx --dim tokens=40 --to layers"), 0) << err;
  EXPECT_EQ(exported_input("Gather").shape(), (Shape{1, 40}));
  EXPECT_THAT(exported_input("Gather").integers(), testing::IsSupersetOf({0, 4}));
  EXPECT_EQ(std::ranges::count(exported_input("Cast").integers(), 1), 35);
}

TEST_F(ModelCheck, ReadsNumPyFilesInEitherOrder) {
  write_embedding();
  ASSERT_EQ(
      shell(text(
          "'{}' -c \"import numpy as n; a = n.array([[0, 1, 2], [3, 4, 0]]); n.save('c.npy', a); "
          "n.save('f.npy', n.asfortranarray(a).astype('>i8')); n.save('real.npy', a * 1.0)\"",
          PLUMB_PYTHON)),
      0)
      << err;
  for (const char* input : {"c.npy", "input_ids=f.npy"}) {
    ASSERT_EQ(
        shell(text("rm -rf layers; conformance export --model text.onnx --input {} --to layers",
                   input)),
        0)
        << err;
    EXPECT_THAT(exported_input("Gather").integers(), ElementsAre(0, 1, 2, 3, 4, 0));
    EXPECT_EQ(exported_input("Cast").shape(), (Shape{2, 3}));
  }
  write_file(folder / "cut.npy", read_file(folder / "c.npy").substr(0, 150));
  for (const auto& [arguments, complaint] : {std::pair{"--input real.npy", "must be i64"},
                                             {"--input cut.npy", "holds 22 bytes"},
                                             {"--dim token=3", "it has input_ids, batch, tokens"},
                                             {"--dim tokens=-1", "not an extent"}}) {
    EXPECT_EQ(conformance(text("--device CPU --model text.onnx {}", arguments)), 2);
    EXPECT_THAT(err, HasSubstr(complaint));
  }
}

}  // namespace
}  // namespace plumb
