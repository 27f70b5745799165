// What any device owes its caller, whatever the operator.

#include <algorithm>
#include <future>

#include "conformance/suites/fixtures.h"
#include "models/builder.h"

namespace plumb {
namespace {

using enum ElementType;

// Wide enough for its weights to cross to the device by pointer.
constexpr std::int64_t width = 300;

Model biased_relu(Lab& lab, std::int64_t rows = Dimension::dynamic) {
  GraphBuilder graph(suite_opset);
  const std::string x = graph.input("x", f32, {rows, width});
  graph.output(
      graph.node("Relu", {graph.node("Add", {x, graph.constant("bias", lab.draw(f32, {width}))})}));
  return graph.model();
}

// Each call gets a thread of its own, so that they overlap.
void all_at_once(int threads, const std::function<void(int)>& work) {
  std::vector<std::future<void>> results;
  results.reserve(threads);
  for (int i = 0; i < threads; ++i) results.push_back(std::async(std::launch::async, work, i));
  for (std::future<void>& result : results) result.get();
}

void properties(Lab& lab) {
  const auto core = lab.new_core();
  const Properties before = core->properties(lab.device());
  expect(core->properties(lab.device()) == before,
         "the device describes itself the same way twice");
  const Properties unknown{{"NO_SUCH_PROPERTY", "1"}};
  expect_refusal([&] { core->set_properties(lab.device(), unknown); }, {"NO_SUCH_PROPERTY"});
  expect(core->properties(lab.device()) == before, "a refused property changes nothing");
  const Model model = biased_relu(lab, 2);
  expect_refusal([&] { core->compile_model(model, lab.device(), unknown); }, {"NO_SUCH_PROPERTY"});
  lab.judge(model, core->compile_model(model, lab.device()));
}

void verbose(Lab& lab) {
  const auto core = lab.new_core();
  const Model model = biased_relu(lab, 2);
  const auto log_of = [&](const Properties& settings) {
    return lab.capture(
        [&] { lab.judge(model, core->compile_model(model, lab.device(), settings)); });
  };
  std::ignore = log_of({});
  try {
    std::ignore = lab.capture([&] { core->query_model(model, lab.device(), {{"VERBOSE", "NO"}}); });
  } catch (const Error& refusal) {
    throw Unsupported(refusal.what());
  }
  expect_words(log_of({{"VERBOSE", "YES"}}), {"VERBOSE=YES", "compile ", "Relu", "run "});
  expect(!log_of({{"VERBOSE", "NO"}}).contains("compile "), "nothing is logged when it is off");
}

// Each operator alone and between two others: what the query accepts runs, and nothing else
// compiles.
void query_against_compile(Lab& lab) {
  const auto core = lab.new_core();
  int accepted = 0;
  for (const auto& [op, type] : {std::pair{"Relu", f32},
                                 {"Relu", f64},
                                 {"Relu", i32},
                                 {"Softmax", f16},
                                 {"Identity", f32},
                                 {"Det", f32},
                                 {"Tanh", f32}}) {
    GraphBuilder graph(suite_opset);
    graph.output(graph.node(op, {graph.node("Identity", {graph.input("x", type, {3, 3})})}));
    const Model model = graph.model();
    const std::vector<Declined> declined = core->query_model(model, lab.device());
    expect(core->query_model(model, lab.device()).size() == declined.size(),
           "a query gives the same answer twice");
    for (const auto& [node, reason] : declined) {
      expect(node >= -1 && node < 2 && !reason.empty(),
             "a refusal names a node of the model, and a reason");
      expect_refusal([&] { core->compile_model(model, lab.device()); }, {declined.front().reason});
    }
    if (!declined.empty()) continue;
    InferRequest request = core->compile_model(model, lab.device()).create_infer_request();
    lab.run(request, std::array{lab.draw(type, {3, 3})});
    model.graph.outputs[0].check(request.output(0));
    ++accepted;
  }
  if (accepted == 0) fail<Unsupported>("the device declines all of the models");
}

void concurrent_requests(Lab& lab) {
  const Model model = biased_relu(lab);
  const CompiledModel compiled = lab.new_core()->compile_model(model, lab.device());
  all_at_once(4, [&](int thread) {
    InferRequest request = compiled.create_infer_request();
    for (int round = 0; round < 12; ++round) {
      lab.judge(model, request, std::array{lab.draw(f32, {1 + (thread + round) % 5, width})});
    }
  });
}

void concurrent_compiles(Lab& lab) {
  const auto core = lab.new_core();
  all_at_once(4, [&](int thread) {
    const Model model = biased_relu(lab, 1 + thread % 2);
    lab.judge(model, core->compile_model(model, lab.device()));
  });
}

void request_outlives_all(Lab& lab) {
  Model kept = biased_relu(lab, 3);
  std::optional<InferRequest> request;
  {
    Model given = kept;
    given.graph.initializers[0].tensor = kept.graph.initializers[0].tensor.clone();
    request = lab.new_core()->compile_model(given, lab.device()).create_infer_request();
  }
  // Likely to take the place of weights that were freed too early.
  const std::array litter{lab.draw(f32, {width}), lab.draw(f32, {width})};
  lab.judge(kept, *request, std::array{lab.draw(f32, {3, width})});
}

void models_are_apart(Lab& lab) {
  const auto core = lab.new_core();
  const std::array models{biased_relu(lab, 2), biased_relu(lab, 2), biased_relu(lab, 2)};
  std::vector<CompiledModel> compiled;
  compiled.reserve(models.size());
  for (const Model& model : models) compiled.push_back(core->compile_model(model, lab.device()));
  lab.judge(models[0], compiled[0]);
  compiled[0] = {};
  lab.judge(models[2], compiled[2]);
  lab.judge(models[1], compiled[1]);
}

void outputs_stay(Lab& lab) {
  const Model model = biased_relu(lab, 2);
  InferRequest request = lab.new_core()->compile_model(model, lab.device()).create_infer_request();
  const std::array input{lab.draw(f32, {2, width})};
  lab.judge(model, request, input);
  const Tensor first = request.output(0);
  const std::vector<double> values = first.reals();
  // The same memory with other contents: a device must not remember an input by its address.
  std::ranges::copy(lab.draw(f32, {2, width}).bytes(), input[0].data());
  lab.judge(model, request, input);
  expect(first.reals() == values, "a run leaves an earlier output as it is");
}

void bad_requests(Lab& lab) {
  const Model model = biased_relu(lab, 2);
  InferRequest request = lab.new_core()->compile_model(model, lab.device()).create_infer_request();
  expect_refusal([&] { request.infer(); }, {"'x'"});
  expect_refusal([&] { request.set_input("x", lab.draw(f16, {2, width})); }, {"f32", "f16"});
  expect_refusal([&] { request.set_input("x", lab.draw(f32, {3, width})); }, {"shape"});
  expect_refusal([&] { request.set_input("z", lab.draw(f32, {2, width})); }, {"'z'"});
  lab.judge(model, request, std::array{lab.draw(f32, {2, width})});
}

// The first member is the device under test, which may have an instance or be made of others.
bool first_member_ran(const Lab& lab) {
  const std::string& first = lab.members().front();
  return lab.ran(upper_case(first.substr(0, first.find_first_of(".:"))));
}

void spreads_requests(Lab& lab) {
  const auto core = lab.new_core();
  const Model model = biased_relu(lab, 2);
  const CompiledModel compiled = core->compile_model(model, lab.device());
  for (std::size_t i = 0; i < lab.members().size(); ++i) lab.judge(model, compiled);
  const std::string& first = lab.members().front();
  if (!first_member_ran(lab)) {
    expect(!core->query_model(model, first).empty(), text("{} serves a request", first));
    fail<Unsupported>("{} declines the model", first);
  }
  expect(lab.ran(upper_case(lab.members().back()) + ":"), "the last device serves a request");
}

// Only the last device has the custom nodes. Values skip segments, and outputs repeat.
void splits_graph(Lab& lab) {
  const auto core = lab.new_core();
  core->add_extension(sample_extension(), lab.members().back());
  Node fake = model_of(*core, "Fake", {{f32, {1}}}).graph.nodes.at(0);
  GraphBuilder graph(suite_opset);
  const auto scaled = [&](const std::string& input) {
    fake.inputs = {input};
    fake.outputs = {fake.name = input + "_scaled"};
    return graph.node(fake).at(0);
  };
  const std::string x = graph.input("x", f32, {Dimension::dynamic, width});
  const std::string bias = graph.constant("bias", lab.draw(f32, {width}));
  const std::string sum = graph.node("Add", {x, bias});
  const std::string middle = graph.node("Relu", {scaled(sum)});
  const std::string last = graph.node("Add", {graph.node("Add", {scaled(middle), sum}), bias});
  for (const std::string& name : {last, middle, x, last}) graph.output(name);
  const Model model = graph.model();
  lab.judge(model, core->compile_model(model, lab.device()));
  expect(lab.ran(upper_case(lab.members().back()) + ":"), "the last device runs the custom nodes");
  if (!first_member_ran(lab)) {
    fail<Unsupported>("{} takes no node of a model with custom nodes", lab.members().front());
  }
}

}  // namespace

std::vector<Check> api_checks() {
  std::vector<Check> checks = on_every_route({
      {"api/properties", properties},
      {"api/query-against-compile", query_against_compile},
      {"api/concurrent-requests", concurrent_requests},
      {"api/concurrent-compiles", concurrent_compiles},
      {"api/request-outlives-all", request_outlives_all},
      {"api/models-are-apart", models_are_apart},
      {"api/outputs-stay", outputs_stay},
      {"api/bad-requests", bad_requests},
  });
  checks.push_back({"api/verbose", verbose});
  checks.push_back({"api/spreads-requests/through=MULTI", spreads_requests, Route::multi});
  checks.push_back({"api/splits-graph/through=HETERO", splits_graph, Route::hetero});
  return checks;
}

}  // namespace plumb
