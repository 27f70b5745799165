// Custom-layer XML, as far as the text of a program and its work sizes.

#include "fuzz/target.h"
#include "plugins/gpu/custom/contract/program_text.h"

namespace plumb::fuzz {
namespace {

using namespace gpu::custom;

std::vector<std::string> seeds(const Folder& folder) {
  put(folder / "a.cl", "kernel void body() {}\n");
  const std::string start = R"(<CustomLayer name="Mine" type="SimpleGPU" version="1">
  <Kernel entry="body"><Source filename="a.cl"/>
    <Define name="A" type="float" param="alpha" default="0.5"/>
    <Define name="L" type="int[]" param="axes"/><Define name="F" type="float[]" default="1,2"/>
    <Define name="M" param="mode"/>
  </Kernel>
  <CompilerOptions options="-cl-mad-enable"/>
  <Buffers>
    <Tensor arg-index="0" type="input" port-index="0" format="BYXF"/>
    <Tensor arg-index="1" type="output" port-index="0" format="ANY"/>)";
  return {start + R"xml(<Tensor arg-index="2" type="input" port-index="1"/></Buffers>
  <WorkSizes global="((X+31)/32)*32,Y%7,B*F-1" local="32,1,1"/></CustomLayer>)xml",
          start + R"(<Data arg-index="2" name="weights"/>
    <Tensor arg-index="3" type="internal" port-index="0" size="4*INPUT0_DIMS[1]"/></Buffers>
  <WorkSizes global="X" dim="input,1"/></CustomLayer>)"};
}

void plan(const Layer& layer) {
  const Node node{.op = "Mine",
                  .domain = "custom",
                  .inputs = {"x", "w"},
                  .outputs = {"y"},
                  .attributes = {{"alpha", 0.25F}, {"axes", Integers{1, 2}}, {"mode", "fast"}}};
  const TensorType type{ElementType::f32, {2, 3, 5, 7}};
  const std::vector<Operand> operands{{type}, {{ElementType::f32, {3}}, true}};
  Plan plan(Wiring(layer, node), node, operands, {&type, 1}, /*padded=*/true);
  plan.set_work_sizes(layer, operands);
  for (const Binding& binding : layer.arguments) {
    if (binding.size) std::ignore = binding.size->evaluate({2, 3, 5, 7}, type.shape);
  }
  program_text(layer, node, plan, ArrayForm::named);
  with_origins("<kernel>:31: error", program_text(layer, node, plan));
  missing_params(layer, node);
}

bool run(std::string_view input, const Folder& folder) {
  const std::string file = put(folder / "layer.xml", input);
  std::vector<Layer> layers;
  bool all = accepts(file, [&] { layers = read_layers(file); });
  for (const Layer& layer : layers) all &= accepts("", [&] { plan(layer); });
  return all;
}

}  // namespace

Target layers_target() { return {"layers", seeds, run}; }

}  // namespace plumb::fuzz
