#include "conformance/cases/build.h"
#include "models/ir/ir.h"
#include "models/onnx_io.h"
#include "models/testing.h"

namespace plumb {
namespace {

Model model_of(const std::string& id) {
  return build_case(CaseSpec::parse(id + "/fill=ints"), 0).model;
}

// Each of these ends libonnx's own inference with a signal, or takes all memory.
TEST(Inference, GivesUpOnInvalidNodes) {
  for (const char* id : {
           "Einsum-12/Inputs.0=f32:16x4/Inputs.1=f32:4x3/equation=...ij+...k~...ik",
           "Einsum-12/Inputs.0=f32:scalar/equation=~i",
           "SplitToSequence-11/input=f32:7x2/split=i64:scalar:const@0",
           "OneHot-11/indices=i64:2@0_1/depth=i64:0:const@scalar/values=f32:2@0_1",
           "GatherND-13/data=f32:1x3x1x5/indices=i64:1x2@0_0/batch_dims=-9",
           "LayerNormalization-17/X=f32:3x5:ints/Scale=f32:5:ints/axis=2147483648/outputs=2",
           "DepthToSpace-13/input=f32:3x16x6x2/blocksize=1099511627776",
           "Split-18/input=f32:7/num_outputs=1099511627776/outputs=2",
           ("Attention-23/Q=f32:1x2x4:ints/K=f32:1x2x4:ints/V=f32:1x2x4:ints/kv_num_heads=0/"
            "q_num_heads=1"),
       }) {
    const Model model = model_of(id);
    EXPECT_EQ(inferred(model).graph.outputs.at(0).type, ElementType::undefined) << id;
  }
}

TEST(Inference, GoesOnAfterAnOperatorThatNobodyKnows) {
  for (const char* id :
       {"EyeLike-22/input=f32:2x2/dtype=i64", "RegexFullMatch-20/X=string:5/pattern=a"}) {
    Model model = model_of(id);
    std::vector<Node>& nodes = model.graph.nodes;
    nodes.front().inputs = {"unknown"};
    nodes.insert(nodes.begin(), {.op = "Mine", .domain = "my", .outputs = {"unknown"}});
    model.opsets["my"] = 1;
    EXPECT_EQ(inferred(model).graph.nodes.size(), 2) << id;
  }
}

TEST(Inference, LeavesInvalidNodesForTheIrWriterToRefuse) {
  const ScratchFolder folder;
  const Model gap = model_of("Concat-13/inputs.1=f32:2/axis=0");
  EXPECT_THAT([&] { serialize(gap, folder / "m.xml"); }, fails_with("its input 0 is missing"));
  const Model pad = model_of("Pad-19/data=f32:2x15x4/pads=i64:8@0_1_0_3_0_3_0_2/mode=wrap");
  EXPECT_THAT([&] { serialize(pad, folder / "m.xml"); }, fails_with("Pad-19"));
  Model scan = model_of(
      "Scan-19/initial_state_and_scan_inputs.0=i64:2x7/initial_state_and_scan_inputs.1=i64:9x2x7/"
      "body=Add/num_scan_inputs=1/outputs=2");
  scan.graph.nodes.at(0).attributes["num_scan_inputs"] = std::int64_t{-1};
  EXPECT_THAT([&] { serialize(scan, folder / "m.xml"); }, fails_with("at least 1"));
}

}  // namespace
}  // namespace plumb
