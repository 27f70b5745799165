// Custom operators: the ways into a model, and who owns them.

#include <algorithm>

#include "conformance/suites/fixtures.h"
#include "models/builder.h"
#include "models/functions.h"
#include "plugins/host/installation.h"

namespace plumb {
namespace {

using enum ElementType;

constexpr std::string_view scaled_relu_function = R"(
<domain: "custom_opset", opset_import: ["" : 18]>
ScaledRelu <scale: float = 0.5> (x) => (y) {
  factor = Constant<value_float: float = @scale>()
  positive = Relu(x)
  y = Mul(positive, factor)
}
)";

constexpr std::string_view fake_ir = R"(<net name="fake" version="10"><layers>
<layer id="0" name="x" type="Parameter" version="opset1"><data element_type="f32" shape="2,7"/>
  <output><port id="0" precision="FP32"><dim>2</dim><dim>7</dim></port></output></layer>
<layer id="1" name="subject" type="Fake" version="custom_opset"><data scale="3.1415927e-7"/>
  <input><port id="0"><dim>2</dim><dim>7</dim></port></input>
  <output><port id="1" precision="FP32"><dim>2</dim><dim>7</dim></port></output></layer>
<layer id="2" name="y" type="Result" version="opset1">
  <input><port id="0"><dim>2</dim><dim>7</dim></port></input></layer>
</layers><edges>
<edge from-layer="0" from-port="0" to-layer="1" to-port="0"/>
<edge from-layer="1" from-port="1" to-layer="2" to-port="0"/>
</edges></net>)";

std::unique_ptr<Core> equipped_core(const Lab& lab,
                                    const std::shared_ptr<const void>& witness = {}) {
  std::unique_ptr<Core> core = lab.new_core();
  core->add_extension(sample_extension(witness));
  offer_sample_kernels(lab, *core);
  return core;
}

// As another program would write it: the type between the two nodes is not in the file.
std::filesystem::path custom_relu_file(const Lab& lab) {
  GraphBuilder graph(suite_opset);
  const std::string x = graph.input("x", f32, {3, 5});
  graph.node(Node{"CustomRelu", "my_custom_domain", "subject", {x}, {"cut"}});
  graph.output(ValueInfo::of(graph.node("Add", {"cut", x}), f32, {3, 5}));
  write_model(graph.unchecked_model(), lab.path("model.onnx"));
  return lab.path("model.onnx");
}

void compile_and_judge(Lab& lab, Core& core, const Model& model) {
  lab.judge(model, core.compile_model(model, lab.device()));
}

void onnx_file(Lab& lab) {
  const auto core = equipped_core(lab);
  compile_and_judge(lab, *core, core->read_model(custom_relu_file(lab)));
}

void mapped_by_name(Lab& lab) {
  const auto core = lab.new_core();
  core->add_extension({{{.type = "CustomRelu", .domain = "my_custom_domain", .same_as = "Relu"}}});
  const std::filesystem::path file = custom_relu_file(lab);
  // The truth comes from the operator that is written in C++.
  Core other;
  other.add_extension(sample_extension());
  lab.judge(other.read_model(file), core->compile_model(core->read_model(file), lab.device()));
}

void ir_file(Lab& lab) {
  const auto core = equipped_core(lab);
  const Model model = core->read_model(lab.write("model.xml", fake_ir));
  lab.judge(model_of(*core, "Fake", {{f32, {2, 7}}}, {{"scale", 3.1415927e-7F}}),
            core->compile_model(model, lab.device()));
}

void graph_in_code(Lab& lab) {
  const auto core = equipped_core(lab);
  const Opset standard(suite_opset);
  const auto add = standard.create("Add");
  const auto acos = standard.create("Acos");
  const auto abs = standard.create("Abs");
  const auto relu = core->opset("custom_opset").create("CustomReLU");
  const auto x = Operation::parameter("x", f32, {1, 3, 4, 5});
  add->set_argument(1, {acos});
  add->set_argument(0, {abs});
  acos->set_argument(0, {relu});
  abs->set_argument(0, {relu});
  relu->set_argument(0, {x});
  compile_and_judge(lab, *core, make_model({{add}}, {x, Operation::parameter("unused", f32, {2})}));
}

void changing_shapes(Lab& lab) {
  const auto core = equipped_core(lab);
  compile_and_judge(lab, *core, model_of(*core, "Fake", {{f32, {2, Dimension::dynamic}}}));
}

void inside_a_branch(Lab& lab) {
  const auto core = equipped_core(lab);
  GraphBuilder graph(suite_opset);
  const std::string x = graph.input("x", f32, {9});
  Node fake = model_of(*core, "Fake", {{f32, {9}}}).graph.nodes.at(0);
  fake.inputs = {x};
  GraphBuilder custom(suite_opset, "custom");
  custom.output(custom.node(fake).at(0));
  GraphBuilder plain(suite_opset, "plain");
  plain.output(plain.node("Relu", {x}));
  graph.output(graph.node("If", {graph.input("condition", boolean, {})},
                          {{"then_branch", custom.subgraph()}, {"else_branch", plain.subgraph()}}));
  Model model = graph.unchecked_model();
  model.opsets["custom_opset"] = 1;
  model = checked(model);
  InferRequest request = core->compile_model(model, lab.device()).create_infer_request();
  for (const std::int64_t condition : {1, 0}) {
    lab.judge(model, request,
              std::array{lab.draw(f32, {9}), Tensor::from_integers(boolean, {}, {&condition, 1})});
  }
}

// The first input is fixed, and its result known, so that the expansion is not its own witness.
void expect_scaled_relu(Lab& lab, Core& core, const Model& model) {
  InferRequest request = core.compile_model(model, lab.device()).create_infer_request();
  lab.judge(model, request, std::array{Tensor::from_reals(f32, {3}, std::array{-1.0, 2.0, 8.0})});
  expect(request.output(0).reals() == std::vector{0.0, 0.5, 2.0}, "-1, 2, 8 give 0, 0.5, 2");
  compile_and_judge(lab, core, model);
}

Model scaled_relu(const Lab& lab, Core& core) {
  core.add_extension(lab.write("functions.txt", scaled_relu_function));
  return model_of(core, "ScaledRelu", {{f32, {Dimension::dynamic}}}, {{"scale", 0.25F}});
}

void function_file(Lab& lab) {
  const auto core = lab.new_core();
  expect_scaled_relu(lab, *core, scaled_relu(lab, *core));
}

void function_in_model(Lab& lab) {
  Core author;
  write_model(scaled_relu(lab, author), lab.path("model.onnx"));
  const auto core = lab.new_core();
  expect_scaled_relu(lab, *core, core->read_model(lab.path("model.onnx")));
}

void library(Lab& lab) {
  const auto core = lab.new_core();
  core->add_extension(library_folder() / "libplumb_sample_extension.so");
  if (lab.takes_layers(*core)) {
    const std::string layer =
        LayerText{"AddConstant", R"(<Define name="ADD" param="add"/>)"}.with_kernel(
            lab, float_kernel("y[i] = x[i] + ADD;"));
    core->set_properties(lab.device(), {{"CONFIG_FILE", lab.write("layer.xml", layer)}});
  }
  compile_and_judge(lab, *core,
                    model_of(*core, "AddConstant", {{f32, {4, 3}}}, {{"add", std::int64_t{11}}}));
}

void for_this_device(Lab& lab) {
  const auto core = lab.new_core();
  core->add_extension(sample_extension(), lab.device());
  offer_sample_kernels(lab, *core);
  compile_and_judge(lab, *core, core->read_model(custom_relu_file(lab)));
}

void expect_missing(const Lab& lab, Core& core, const Model& model, const std::string& type) {
  expect(!core.query_model(model, lab.device()).empty(), "the query declines the custom node");
  expect_refusal([&] { core.compile_model(model, lab.device()); },
                 {type, "'subject'", upper_case(lab.members().front()), "has no implementation"});
}

void for_another_device(Lab& lab) {
  const auto core = lab.new_core();
  for (const std::string& other : core->available_devices()) {
    if (upper_case(lab.device()).contains(other)) continue;
    core->add_extension(sample_extension(), other);
    return expect_missing(lab, *core, core->read_model(custom_relu_file(lab)), "CustomRelu");
  }
  fail<Unsupported>("there is no other device");
}

void missing_implementation(Lab& lab) {
  const auto core = lab.new_core();
  core->add_extension({{bare_operator("Hollow")}});
  const Model model = model_of(*core, "Hollow", {{f32, {2}}});
  expect_missing(lab, *core, model, "Hollow");
  const std::string reason = core->query_model(model, lab.device()).front().reason;
  expect(reason.contains("add_extension") || reason.contains("CONFIG_FILE"),
         "the message has a remedy");
}

void second_core(Lab& lab) {
  const auto first = equipped_core(lab);
  const std::filesystem::path file = custom_relu_file(lab);
  const Model model = first->read_model(file);
  const auto second = lab.new_core();
  expect_refusal([&] { std::ignore = second->read_model(file); },
                 {"CustomRelu", "my_custom_domain", "add_extension"});
  expect_refusal([&] { std::ignore = second->read_model(lab.write("model.xml", fake_ir)); },
                 {"Fake", "custom_opset"});
  expect_missing(lab, *second, model, "CustomRelu");
  compile_and_judge(lab, *first, model);
}

void outlives_others(Lab& lab) {
  const auto core = equipped_core(lab);
  const Model model = core->read_model(custom_relu_file(lab));
  const CompiledModel before = core->compile_model(model, lab.device());
  compile_and_judge(lab, *equipped_core(lab), model);
  // Setting a property closes the plugin's device, and opens it anew.
  if (lab.takes_layers(*core)) offer_sample_kernels(lab, *core);
  // So does replacing a plugin. A bundle need not hold this one.
  const auto other = device_folder() / "reference.so";
  if (std::filesystem::exists(other)) core->add_plugin(other);
  lab.judge(model, before);
  compile_and_judge(lab, *core, core->read_model(lab.path("model.onnx")));
}

void released_with_core(Lab& lab) {
  const auto witness = std::make_shared<int>();
  {
    const auto core = equipped_core(lab, witness);
    expect(witness.use_count() > 1, "the Core holds the extension");
    compile_and_judge(lab, *core, core->read_model(custom_relu_file(lab)));
  }
  expect(witness.use_count() == 1, "nothing holds the extension after its Core is gone");
}

void kept_by_compiled_model(Lab& lab) {
  const auto witness = std::make_shared<int>();
  const std::filesystem::path file = custom_relu_file(lab);
  {
    auto core = equipped_core(lab, witness);
    const CompiledModel compiled = core->compile_model(core->read_model(file), lab.device());
    core.reset();
    for (const char* name : {"samples.xml", "CustomRelu.cl"})
      std::filesystem::remove(lab.path(name));
    expect(witness.use_count() > 1, "the compiled model holds the extension");
    Core other;
    other.add_extension(sample_extension());
    lab.judge(other.read_model(file), compiled);
  }
  expect(witness.use_count() == 1, "nothing holds the extension after the compiled model is gone");
}

}  // namespace

std::vector<Check> operator_checks() {
  return on_every_route({
      {"extension/operator/onnx-file", onnx_file},
      {"extension/operator/mapped-by-name", mapped_by_name},
      {"extension/operator/ir-file", ir_file},
      {"extension/operator/graph-in-code", graph_in_code},
      {"extension/operator/changing-shapes", changing_shapes},
      {"extension/operator/inside-a-branch", inside_a_branch},
      {"extension/operator/function-file", function_file},
      {"extension/operator/function-in-model", function_in_model},
      {"extension/operator/library", library},
      {"extension/owner/for-this-device", for_this_device},
      {"extension/owner/for-another-device", for_another_device},
      {"extension/owner/missing-implementation", missing_implementation},
      {"extension/owner/second-core", second_core},
      {"extension/owner/outlives-others", outlives_others},
      {"extension/owner/released-with-core", released_with_core},
      {"extension/owner/kept-by-compiled-model", kept_by_compiled_model},
  });
}

}  // namespace plumb
