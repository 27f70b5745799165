#include "conformance/cases/spec.h"

#include "conformance/cases/build.h"
#include "models/testing.h"

namespace plumb {
namespace {

constexpr std::string_view sample =
    "Conv-22/X=f32:1x4x7+2x4x9/W=f32:6x2x3:const/group=2/pads=2_1/fill=random+ints";

std::uint64_t digest(const Case& test) {
  std::string bytes;
  const auto add = [&](const Tensor& tensor) {
    bytes.append(reinterpret_cast<const char*>(tensor.data()), tensor.bytes().size());
  };
  for (const Initializer& constant : test.model.graph.initializers) add(constant.tensor);
  for (const DataSet& data : test.data_sets) std::ranges::for_each(data.inputs, add);
  return stable_hash(bytes);
}

TEST(CaseId, SpellsOutTheModel) {
  const CaseSpec spec = CaseSpec::parse(sample);
  EXPECT_EQ(spec.id(), sample);
  const Case test = build_case(spec, 0);
  const Graph& graph = test.model.graph;
  EXPECT_EQ(graph.inputs[0].dimensions,
            ValueInfo::of("", ElementType::f32, {-1, 4, -1}).dimensions);
  EXPECT_EQ(graph.initializers[0].tensor.shape(), (Shape{6, 2, 3}));
  EXPECT_EQ(graph.nodes[0].integers("pads"), (Integers{2, 1}));
  EXPECT_EQ(test.data_sets[1].inputs[0].shape(), (Shape{2, 4, 9}));
}

// If this changes, stored replay commands no longer rebuild the data that they failed on.
TEST(CaseId, AndTheSeedFixTheData) {
  EXPECT_EQ(digest(build_case(CaseSpec::parse(sample), 0)), 2429989955404887010U);
  EXPECT_NE(digest(build_case(CaseSpec::parse(sample), 1)),
            digest(build_case(CaseSpec::parse(sample), 0)));
}

TEST(CaseId, MistakesAreNamed) {
  for (const auto& [id, complaint] : std::map<std::string, std::string>{
           {"Conv/X=f32:1", "start like Conv-22"},
           {"Convo-22/X=f32:1", "no operator Convo"},
           {"Relu-14/X=f33:1/fill=ints", "unknown element type 'f33'"},
           {"Relu-14/X=f32:1xx2/fill=ints", "not a number"},
           {"Relu-14/X=f32:1/axis=0/fill=ints", "no attribute axis"},
           {"Relu-14/X=f32:1+2+3/fill=ints+ints", "given for each"},
           {"Relu-14/X=f32:1", "a fill"},
           {"Relu-99/X=f32:1/fill=ints", "the newest opset of ONNX is"},
           {"Relu-14/X=i8:2@1_300/fill=ints", "X is i8, which cannot hold 300"},
           {"Not-1/X=bool:1@2/fill=ints", "cannot hold 2"},
           {"Relu-14/X=f16:1@70000/fill=ints", "cannot hold 70000"},
           {"ConstantOfShape-21/input=i64:1@2/value=u8:1@-1/fill=ints", "cannot hold -1"},
           {"Relu-14/X=f32:1@/fill=ints", "nothing after @"},
           {"Relu-14/X=f32:1/X=f32:2/fill=ints", "X is given twice"},
           {"Relu-14/X=f32:1/fill=ints/fill=ints", "fill is given twice"},
           {"Relu-14/X=f32:-1/fill=ints", "negative extent"},
           {"Relu-14/X=f32:100000x100000/fill=ints", "the limit is 8589934592 elements"},
       }) {
    EXPECT_THAT([&] { CaseSpec::parse(id); }, fails_with(complaint));
  }
}

}  // namespace
}  // namespace plumb
