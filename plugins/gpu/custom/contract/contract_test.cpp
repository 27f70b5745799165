#include "models/builder.h"
#include "models/files.h"
#include "models/testing.h"
#include "plugins/gpu/custom/contract/program_text.h"

namespace plumb::gpu::custom {
namespace {

using enum ElementType;
using testing::ElementsAre;
using testing::HasSubstr;

std::int64_t value_of(std::string_view source) {
  return Expression(source).evaluate({2, 3, 5, 7}, Shape{11, 13});
}

TEST(Expression, FollowsPrecedenceFromTheLeft) {
  EXPECT_EQ(value_of("B+F*y-X"), 10);
  EXPECT_EQ(value_of("\t100 / Y / b % F "), 1);
  EXPECT_EQ(value_of("((X + 31)/32)*32"), 32);
  EXPECT_EQ(value_of("2+3*INPUT0_DIMS[1]"), 41);
  EXPECT_EQ(Expression::parse_list("X ,Y, ").size(), 2);
}

TEST(Expression, NamesWhatIsWrong) {
  for (const char* source : {"", "X+", "-X", "(X", "X Y", "Z", "1.5", "99999999999", "max(X,1)"}) {
    EXPECT_THAT([&] { value_of(source); }, fails_with("cannot read the expression")) << source;
  }
  EXPECT_THAT([] { value_of(std::string(100000, '(')); }, fails_with("fewer parentheses"));
  EXPECT_THAT([] { Expression::parse_list("X,,Y"); }, fails_with("cannot read"));
  EXPECT_THAT([] { value_of("X%(B-2)"); }, fails_with("divides by zero where B,F,Y,X are 2,3,5,7"));
  EXPECT_THAT([] { value_of("65536*65536"); }, fails_with("32 bits"));
  EXPECT_THAT([] { value_of("INPUT0_DIMS[2]"); }, fails_with("lacks"));
}

class LayerFile : public testing::Test {
 protected:
  // A right file with one piece of it replaced.
  // NOLINTNEXTLINE(modernize-use-nodiscard): some tests want only what it throws.
  Layer read(std::string_view piece = "", std::string_view replacement = "") const {
    std::string xml = R"(<CustomLayer name="Mine" type="SimpleGPU" version="1">
      <Kernel entry="body"><Source filename="a.cl"/><!--defines--></Kernel>
      <Buffers>
        <Tensor arg-index="1" type="output" port-index="0" format="byxf"/>
        <Tensor arg-index="0" type="input" port-index="0"/><!--tensors-->
      </Buffers>
      <WorkSizes global="X,Y,B*F"/>
    </CustomLayer>)";
    xml.replace(xml.find(piece), piece.size(), replacement);
    write_file(folder / "a.cl", "\xEF\xBB\xBF// code");
    write_file(folder / "layer.xml", xml);
    return read_layers(folder / "layer.xml").at(0);
  }

  static Node node(const char* op, std::vector<std::string> inputs, Attributes attributes = {}) {
    GraphBuilder graph(22);
    graph.node(op, std::move(inputs), std::move(attributes));
    return graph.unchecked_model().graph.nodes.at(0);
  }

  static std::string program(const Layer& layer, const Node& subject,
                             const std::vector<Operand>& operands) {
    Plan plan(Wiring(layer, subject), subject, operands, std::vector<TensorType>{operands[0]},
              false);
    plan.set_work_sizes(layer, operands);
    return program_text(layer, subject, plan);
  }

  ScratchFolder folder;
};

TEST_F(LayerFile, RefusesSlipsThatWouldLeaveADefaultInForce) {
  const auto expect = [&](const char* piece, const char* replacement, const char* complaint) {
    EXPECT_THAT([&] { read(piece, replacement); }, fails_with<FileError>(complaint));
  };
  expect("WorkSizes", "Worksizes", "layer.xml:7: CustomLayer has no Worksizes (did you mean WorkS");
  expect("format=", "fromat=", "layer.xml:4: Tensor has no fromat");
  expect("format=", R"(format="bfyx" format=)", "format is given twice");
  expect("<WorkSizes", R"(<WorkSizes global="X"/><WorkSizes)", "WorkSizes is given twice");
  EXPECT_NO_THROW(read("<WorkSizes", "<Remarks/><WorkSizes"));
}

TEST_F(LayerFile, GivesOpenVinosMacrosToTheLetter) {
  const std::string code = program(read(), node("Relu", {"x"}), {{{f16, {1, 96, 55, 55}}}});
  EXPECT_THAT(code, testing::StartsWith("#define NUM_INPUTS 1\n"
                                        "#define GLOBAL_WORKSIZE_SIZE 3\n"
                                        "#define GLOBAL_WORKSIZE (ulong []){ 55,55,96, } \n"
                                        "#define LOCAL_WORKSIZE_SIZE 0\n"
                                        "#define LOCAL_WORKSIZE (ulong []){  } \n"
                                        "#define INPUT0_DIMS_SIZE 4\n"
                                        "#define INPUT0_DIMS (int []){ 1,96,55,55, } \n"
                                        "#define INPUT0_TYPE half\n"
                                        "#define INPUT0_FORMAT_BFYX \n"));
  EXPECT_THAT(code, HasSubstr("#define INPUT0_PITCHES (int []){ 290400,3025,55,1, } \n"));
  EXPECT_THAT(code, HasSubstr("#define OUTPUT0_PITCHES (int []){ 290400,1,5280,96, } \n"));
  EXPECT_THAT(code, testing::EndsWith("a.cl\"\n// code\n"));
}

TEST_F(LayerFile, TakesAnAttributeByItsOnnxOrIrName) {
  const Layer layer = read("<!--defines-->", R"(<Define name="A" param="alpha"/>
      <Define name="K" type="int[]" param="kernel"/><Define name="P" type="int[]" param="pads_end"/>)");
  const std::vector<Operand> x{{{f32, {1, 1, 8, 8}}}};
  EXPECT_THAT(program(layer, node("Elu", {"x"}), x), HasSubstr("#define A 1.0\n"));
  EXPECT_THAT(program(layer, node("Elu", {"x"}, {{"alpha", 1e-7F}}), x),
              HasSubstr("#define A 1.0000000116860974e-07\n"));
  const Node pool =
      node("MaxPool", {"x"}, {{"kernel_shape", Integers{2, 3}}, {"pads", Integers{0, 0, 1, 2}}});
  EXPECT_THAT(program(layer, pool, x), testing::AllOf(HasSubstr("#define K (int[]) {2,3}\n"),
                                                      HasSubstr("#define P (int[]) {1,2}\n")));
  EXPECT_THAT(missing_params(layer, pool), HasSubstr("A is empty"));
}

TEST_F(LayerFile, AlignsOperandsThatBroadcast) {
  const Layer layer =
      read("<!--tensors-->", R"(<Tensor arg-index="2" type="input" port-index="1"/>)");
  EXPECT_THAT(program(layer, node("Add", {"a", "b"}), {{{f32, {2, 3, 4}}}, {{f32, {4}}}}),
              HasSubstr("INPUT1_DIMS (int []){ 1,1,4,1, }"));
  EXPECT_THAT([&] { program(layer, node("Relu", {"x"}), {{{f32, {2}}}}); },
              fails_with<Unsupported>("input 1"));
  EXPECT_THAT([&] { program(read(), node("Add", {"a", "b"}), {{{f32, {2}}}, {{f32, {2}}}}); },
              fails_with<Unsupported>("no Tensor is bound to the node's input 1"));
}

TEST_F(LayerFile, RefusesSizesThatCannotBeLaunched) {
  const auto launch = [&](std::string_view sizes) {
    program(read(R"(global="X,Y,B*F")", sizes), node("Relu", {"x"}), {{{f32, {67}}}});
  };
  EXPECT_THAT([&] { launch(R"(global="B" local="32")"); },
              fails_with("a multiple of the local one"));
  EXPECT_THAT([&] { launch(R"(global="F/4")"); }, fails_with("must be positive"));
}

TEST_F(LayerFile, NamesTheLineOfAMistake) {
  for (const auto& [piece, replacement, message] : std::vector<std::array<const char*, 3>>{
           {"SimpleGPU", "MVCL", ":1: the type"},
           {"entry", "entrance", ":2: Kernel needs the attribute entry"},
           {"a.cl", "absent.cl", ":2: cannot read"},
           {"byxf", "nchw", ":4: format is 'NCHW'"},
           {R"(arg-index="0")", R"(arg-index="1")", ":5: arg-index 1 is used twice"},
           {R"(arg-index="0")", R"(arg-index="2")", ":3: no buffer has arg-index 0"},
           {R"(port-index="0")", R"(port-index="-1")", ":4: port-index must be a number"},
           {"X,Y,B*F", "X,Y,B,F", ":7: there are at most 3"},
           {"global", R"(local="8" global)", ":7: there are 3 global sizes, but 1"},
           {"</Buffers>", "</Buffer>", ":6: "},
           {"<CustomLayer", "<Layers/><CustomLayer", ":1: expected CustomLayer"}}) {
    EXPECT_THAT([&] { read(piece, replacement); },
                fails_with<FileError>(std::string("layer.xml") + message));
  }
}

TEST(BuildLog, GetsTheUsersFileAndLine) {
  EXPECT_EQ(with_origins("<kernel>:1:2: a\n<kernel>:5:10: b <kernel>:7:1: c",
                         "#define A\n#line 1 \"a.cl\"\n\n\nthird\n#line 4 \"b c.xml\"\nx\n"),
            "<kernel>:1:2: a\na.cl:3:10: b b c.xml:4:1: c");
}

TEST(TensorLayout, TellsPaddingFromElements) {
  const TensorLayout layout{f32, {1, 2, 1, 2}, "BYXF", {0, 1, 0, 0}, {0, 0, 0, 1}};
  std::vector<std::int64_t> elements;
  for (std::int64_t i = 0; i < layout.size(); ++i) {
    if (!layout.is_padding(i)) elements.push_back(i);
  }
  EXPECT_THAT(elements, ElementsAre(1, 2, 4, 5));
  EXPECT_EQ(layout.offset(), 1);
}

}  // namespace
}  // namespace plumb::gpu::custom
