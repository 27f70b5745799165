// The elements of a CustomLayer file, and the answers to a wrong one.

#include <algorithm>

#include "conformance/suites/fixtures.h"
#include "models/builder.h"
#include "models/files.h"

namespace plumb {
namespace {

using enum ElementType;
using Numbers = std::vector<double>;

Tensor counting(const Shape& shape, ElementType type = f32) {
  Numbers values(element_count(shape));
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<double>(i + 1);
  return Tensor::from_reals(type, shape, values);
}

// The operator "Subject", whose only implementation is a layer.
struct Subject {
  LayerText layer{"Subject"};
  std::string code;
  OperatorDefinition definition = bare_operator("Subject");
  Attributes attributes;

  [[nodiscard]] Numbers run(Lab& lab, const std::vector<Tensor>& inputs) const {
    const auto core = core_for_layers(lab);
    core->add_extension({{definition}});
    core->set_properties(lab.device(),
                         {{"CONFIG_FILE", lab.write("layer.xml", layer.with_kernel(lab, code))}});
    std::vector<TensorType> types;
    types.reserve(inputs.size());
    for (const Tensor& input : inputs) types.push_back({input.type(), input.shape()});
    InferRequest request =
        core->compile_model(model_of(*core, "Subject", types, attributes), lab.device())
            .create_infer_request();
    lab.run(request, inputs);
    return request.output(0).reals();
  }

  void expect_result(Lab& lab, const std::vector<Tensor>& inputs, const Numbers& expected) const {
    const Numbers actual = run(lab, inputs);
    expect(actual.size() == expected.size(), "the output has its size");
    for (std::size_t i = 0; i < actual.size(); ++i) {
      expect(actual[i] == expected[i], text("element {} is {}, not {}", i, expected[i], actual[i]));
    }
  }

  void expect_message(Lab& lab, const Tensor& input, const std::vector<std::string>& words) const {
    std::ignore = core_for_layers(lab);
    // A compiler may print its errors too.
    std::ignore =
        lab.capture([&] { expect_refusal([&] { std::ignore = run(lab, {input}); }, words); });
  }
};

Subject copying() { return {.code = float_kernel("y[i] = x[i];")}; }

void defines(Lab& lab) {
  Subject subject{.code = float_kernel(R"(const float all[] = {
      TINY, 1 / WHOLE, COUNT, NUM, ABSENT, SIZES[i % 3], sizeof(SIZES) / sizeof(int), GAINS[0], WORD};
  y[i] = all[i];)")};
  subject.definition.attributes = {{"tiny", 0.0F},
                                   {"whole", 2.0F},
                                   {"count", std::int64_t{0}},
                                   {"sizes", Integers{4, 5, 6}},
                                   {"gains", std::vector{0.1F}},
                                   {"word", "3+4"}};
  subject.attributes = {{"tiny", 1.2345678e-7F}, {"count", std::int64_t{-3}}};
  subject.layer.defines = R"(<Define name="TINY" type="float" param="tiny" default="1"/>
      <Define name="WHOLE" param="whole"/><Define name="COUNT" type="int" param="count"/>
      <Define name="NUM 3"/><Define name="ABSENT" param="absent" default="9"/>
      <Define name="SIZES" type="int[]" param="sizes"/><Define name="GAINS" type="float[]" param="gains"/>
      <Define name="WORD" param="word"/>)";
  subject.expect_result(lab, {counting({9})}, {1.2345678e-7F, 0.5, -3, 3, 9, 6, 3, 0.1F, 7});
}

void sources_and_options(Lab& lab) {
  Subject subject{.code = "float twice(float x) { return FACTOR * x; }  // No line break follows."};
  lab.write("more/second.cl", float_kernel("y[i] = twice(x[i]);"));
  subject.layer.defines = R"(<Source filename="more/second.cl"/>)";
  subject.layer.rest = R"(<CompilerOptions options="-cl-mad-enable -DFACTOR=2"/>)";
  subject.expect_result(lab, {counting({3})}, {2, 4, 6});
}

void old_file(Lab& lab) {
  Subject subject{.code = R"(kernel void body(global const float* x, global float* y,
                                             global const float* weights, global const float* biases) {
  const int i = get_global_id(0);
  y[i] = x[i] * weights[i] + biases[0] * 100 * NUM_INPUTS + 10 * INPUT2_DIMS[3];
})"};
  subject.attributes = {{"weights", counting({3})}, {"biases", counting({1})}};
  subject.layer.buffers = R"(<Tensor arg-index="0" type="input" port-index="0"/>
      <Tensor arg-index="1" type="output" port-index="1"/>
      <Data name="weights" arg-index="2"/><Data name="biases" arg-index="3"/>)";
  subject.expect_result(lab, {counting({3})}, {331, 334, 339});
}

void internal_buffer(Lab& lab) {
  Subject subject{
      .code = R"(kernel void body(global const float* x, global float* y, global float* scratch) {
  for (int i = 0; i < 6; ++i) scratch[11 - i] = x[i];
  for (int i = 0; i < 6; ++i) y[i] = scratch[6 + i];
})"};
  subject.layer.buffers +=
      R"(<Tensor arg-index="2" type="internal" port-index="0" size="2*INPUT0_DIMS[0]*INPUT0_DIMS[1]"/>)";
  subject.layer.rest = R"(<WorkSizes global="1"/>)";
  subject.expect_result(lab, {counting({2, 3})}, {6, 5, 4, 3, 2, 1});
}

void work_sizes_of_an_input(Lab& lab) {
  Subject subject{
      .code = R"(kernel void body(global const float* a, global const float* b, global float* y) {
  if (get_global_id(0) + get_global_id(1) + get_global_id(2) > 0) return;
  for (int i = 0; i < 3; ++i) y[i] = get_global_size(i) + 100 * get_local_size(i);
})"};
  subject.definition.inputs = {"A", "B"};
  subject.layer.buffers = R"(<Tensor arg-index="0" type="input" port-index="0"/>
      <Tensor arg-index="1" type="input" port-index="1"/><Tensor arg-index="2" type="output" port-index="0"/>)";
  subject.layer.rest =
      R"(<WorkSizes dim="input,1" global="x - 1 - 2, 20/3*(Y%4) ,B*f," local="2,3,1"/>)";
  subject.expect_result(lab, {counting({3}), counting({2, 5, 7})}, {204, 306, 102});
}

// The input's five axes fold into four, and the output takes the input's format.
void any_format(Lab& lab) {
  Subject subject{.code = float_kernel("y[i] = x[i] + (i == 1 ? 100 * INPUT0_DIMS[2] : 0);")};
  subject.definition.infer = [](const Attributes&, auto) {
    return std::vector{TensorType{f32, {1, 2, 4, 1}}};
  };
  subject.layer.buffers = R"(<Tensor arg-index="0" type="input" port-index="0" format="BYXF"/>
      <Tensor arg-index="1" type="output" port-index="0" format="ANY"/>)";
  subject.expect_result(lab, {counting({1, 2, 2, 2, 1})}, {1, 2, 3, 4, 405, 6, 7, 8});
}

void prints(Lab& lab) {
  const Subject subject{.code =
                            float_kernel(R"(y[i] = x[i]; if (i == 2) printf("item %d\n", i);)")};
  expect_words(lab.capture([&] { subject.expect_result(lab, {counting({3})}, {1, 2, 3}); }),
               {"item 2"});
}

// The kernel is wrong on purpose, so that the result tells which one ran.
void replaces_built_in(Lab& lab, bool in_compile_call) {
  const auto core = core_for_layers(lab);
  const std::string layers = "<?xml version=\"1.0\"?>\n<!-- Two roots. -->\n" +
                             LayerText{"Unused"}.with_kernel(lab, "") +
                             LayerText{"ReLU"}.with_kernel(lab, float_kernel("y[i] = -x[i];"));
  const Properties settings{{"CONFIG_FILE", lab.write("layers.xml", layers)}};
  GraphBuilder graph(suite_opset);
  graph.output(graph.node("Relu", {graph.input("x", f32, {2})}));
  const auto result = [&](const Properties& properties) {
    InferRequest request =
        core->compile_model(graph.model(), lab.device(), properties).create_infer_request();
    lab.run(request, std::array{counting({2})});
    return request.output(0).reals();
  };
  if (!in_compile_call) core->set_properties(lab.device(), settings);
  expect(result(in_compile_call ? settings : Properties()) == Numbers{-1, -2},
         "the custom kernel runs");
  expect(lab.ran("custom body: f32 -> f32, global 2"), "its types and work sizes are told");
  if (!in_compile_call) core->set_properties(lab.device(), {{"CONFIG_FILE", ""}});
  expect(result({}) == Numbers{1, 2}, "the built-in kernel runs without the file");
}

void build_error(Lab& lab) {
  Subject{.code = float_kernel("y[i] = undeclared;")}.expect_message(
      lab, counting({2}), {"Subject.cl:3", "undeclared"});
}

void bad_file(Lab& lab) {
  Subject subject = copying();
  subject.layer.rest = R"(<WorkSizes global="X+"/>)";
  subject.expect_message(lab, counting({2}), {"layer.xml:4", "X+"});
}

void zero_divisor(Lab& lab) {
  Subject subject = copying();
  subject.layer.rest = R"x(<WorkSizes global="B*F/(F-1)*(F-1)"/>)x";
  subject.expect_result(lab, {counting({1, 2})}, {1, 2});
  subject.expect_message(lab, counting({2, 1}), {"divides by zero"});
}

void argument_count(Lab& lab) {
  Subject{.code = "kernel void body(global float* x, global float* y, global float* z) {}"}
      .expect_message(lab, counting({2}), {"takes 3 arguments", "lists 2"});
}

void bad_port(Lab& lab) {
  Subject subject = copying();
  subject.layer.buffers += R"(<Tensor arg-index="2" type="output" port-index="1"/>)";
  subject.expect_message(lab, counting({2}), {"output 1"});
}

void float_handed_half(Lab& lab) {
  copying().expect_message(lab, counting({2}, f16), {"float*", "f16"});
}

void five_axes(Lab& lab) {
  copying().expect_message(lab, counting({1, 2, 1, 2, 3}), {"output 0 has 5 axes"});
}

void dumps_sources(Lab& lab) {
  const auto core = core_for_layers(lab);
  core->add_extension(sample_extension());
  offer_sample_kernels(lab, *core);
  const Model model = model_of(*core, "Fake", {{f32, {3, 5}}});
  const Properties settings{{"DUMP_DIR", lab.path("dump")}, {"VERBOSE", "YES"}};
  const std::string log =
      lab.capture([&] { lab.judge(model, core->compile_model(model, lab.device(), settings)); });
  expect_words(log, {"samples.xml", "compile custom_opset.Fake 'subject': custom", "global 15"});
  std::string sources;
  for (const auto& file : std::filesystem::directory_iterator(lab.path("dump")))
    sources += read_file(file);
  expect_words(sources,
               {"#define INPUT0_DIMS ", "3,5,1,1", "#define SCALE 2.0\n", "kernel void body"});
}

}  // namespace

std::vector<Check> layer_checks() {
  return {
      {"extension/layer/core-property", [](Lab& lab) { replaces_built_in(lab, false); }},
      {"extension/layer/compile-property", [](Lab& lab) { replaces_built_in(lab, true); }},
      {"extension/layer/defines", defines},
      {"extension/layer/sources-and-options", sources_and_options},
      {"extension/layer/old-file-with-data", old_file},
      {"extension/layer/internal-buffer", internal_buffer},
      {"extension/layer/work-sizes-of-an-input", work_sizes_of_an_input},
      {"extension/layer/any-format", any_format},
      {"extension/layer/printf", prints},
      {"extension/layer/trace-and-dump", dumps_sources},
      {"extension/refusal/build-error", build_error},
      {"extension/refusal/bad-file", bad_file},
      {"extension/refusal/zero-divisor", zero_divisor},
      {"extension/refusal/argument-count", argument_count},
      {"extension/refusal/bad-port", bad_port},
      {"extension/refusal/float-handed-half", float_handed_half, Route::direct, f16},
      {"extension/refusal/five-axes", five_axes},
  };
}

}  // namespace plumb
