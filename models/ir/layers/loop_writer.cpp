#include "models/error.h"
#include "models/ir/layers/loops.h"
#include "models/ir/reading.h"
#include "models/ir/writing.h"

namespace plumb::ir {
namespace {

using enum ElementType;

// One attempt at the body of a Loop or a TensorIterator.
struct LoopBody {
  Scope scope;
  Body body;
  std::vector<std::size_t> carriers;

  Value take(const std::string& name, const Form& form, std::int64_t outer, Data slicing = {}) {
    const Value value = scope.parameter(form, name);
    body.inputs.push_back({outer, scope.layers.size() - 1, std::move(slicing)});
    return value;
  }

  void carry(const std::string& name, const Form& form, std::int64_t outer) {
    take(name, form, outer);
    carriers.push_back(body.inputs.back().layer);
  }

  // Closes the back edge of carrier `index`, and returns its Result.
  std::size_t hand_back(std::size_t index, Value value) {
    body.back_edges.push_back({scope.result(value, "carried"), carriers[index]});
    return body.back_edges.back().result;
  }
};

Data along(std::int64_t axis, bool backwards) {
  return {{"axis", spell(axis)},
          {"start", backwards ? "-1" : "0"},
          {"end", backwards ? "0" : "-1"},
          {"stride", backwards ? "-1" : "1"},
          {"part_size", "1"}};
}

std::int64_t entry(const Node& node, std::string_view list, std::size_t index) {
  const Integers given = node.integers_or(list, {});
  return index < given.size() ? given[index] : 0;
}

void expect_counts(const Graph& graph, std::size_t inputs, std::size_t outputs) {
  if (graph.inputs.size() != inputs || graph.outputs.size() < outputs) {
    fail("the body's inputs and outputs do not match the node's");
  }
}

}  // namespace

Values write_loop(Writing& w) {
  const Graph& graph = w.node.graph("body");
  const Value trips =
      w.optional(0) == nullptr ? w.integer(-1) : w.op("Max", {w.scalar(w.input(0)), w.integer(0)});
  // The condition is carried like the other values.
  Values initial{w.optional(1) == nullptr ? w.number(1, boolean) : w.scalar(w.input(1))};
  for (std::size_t i = 2; i < w.inputs.size(); ++i) initial.push_back(w.input(i));
  expect_counts(graph, initial.size() + 1, initial.size());
  Values inputs;
  Body body;
  settle(initial, [&](const std::vector<Form>& forms) {
    // OpenVINO empties the outputs of a loop whose condition is the constant false.
    inputs = is_all(initial[0], 0) ? Values{w.integer(0), w.number(1, boolean)}
                                   : Values{trips, initial[0]};
    inputs.insert(inputs.end(), initial.begin(), initial.end());
    LoopBody loop{w.scope.inner()};
    Writing inner(loop.scope, w.node, {});
    loop.take(graph.inputs[0].name, {i64}, PortRule::inner);
    for (std::int64_t i = 0; i < std::ssize(forms); ++i)
      loop.carry(graph.inputs[i + 1].name, forms[i], i + 2);
    Values results = loop.scope.write(graph);
    results[0] = inner.scalar(results[0]);
    const std::size_t condition = loop.hand_back(0, results[0]);
    // Without a condition input, ONNX ignores the one that the body gives.
    loop.body.outputs.push_back({PortRule::inner, w.optional(1) != nullptr
                                                      ? condition
                                                      : loop.scope.result(initial[0], "always")});
    for (std::int64_t i = 1; i < std::ssize(results); ++i) {
      loop.body.outputs.push_back(
          i < std::ssize(forms)
              ? PortRule{i - 1, loop.hand_back(i, results[i])}
              : PortRule{i - 1, loop.scope.result(inner.unsqueeze(results[i], {0}), "stacked"),
                         along(0, false)});
    }
    body = close_body(loop.scope, std::move(loop.body), inputs);
    return results;
  });
  return w.layers("Loop", inputs, {}, {std::move(body)});
}

Values write_scan(Writing& w) {
  const Node& node = w.node;
  if (node.version() < 9) fail<Unsupported>("IR has no scan over a batch");
  const Graph& graph = node.graph("body");
  if (node.integer("num_scan_inputs") < 1) fail("num_scan_inputs must be at least 1");
  const std::int64_t states = std::ssize(w.inputs) - node.integer("num_scan_inputs");
  if (states < 0) fail("it has fewer inputs than num_scan_inputs");
  expect_counts(graph, w.inputs.size(), states);
  Values inputs;
  Body body;
  settle({w.inputs.begin(), w.inputs.begin() + states}, [&](const std::vector<Form>& forms) {
    inputs = w.inputs;
    LoopBody loop{w.scope.inner()};
    Writing inner(loop.scope, node, {});
    for (std::int64_t i = 0; i < states; ++i) loop.carry(graph.inputs[i].name, forms[i], i);
    // IR's parts keep the axis that ONNX's lose.
    for (std::int64_t i = states; i < std::ssize(w.inputs); ++i) {
      Form part = *w.input(i);
      const std::int64_t axis = part.axis(entry(node, "scan_input_axes", i - states));
      part.shape[axis] = 1;
      const Data slicing = along(axis, entry(node, "scan_input_directions", i - states) != 0);
      loop.scope.define(graph.inputs[i].name,
                        inner.squeeze(loop.take(graph.inputs[i].name, part, i, slicing), {axis}));
    }
    const Values results = loop.scope.write(graph);
    for (std::int64_t i = 0; i < states; ++i)
      loop.body.outputs.push_back({i, loop.hand_back(i, results[i])});
    for (std::int64_t i = states; i < std::ssize(results); ++i) {
      const std::int64_t axis = entry(node, "scan_output_axes", i - states);
      const Value part = inner.unsqueeze(results[i], {axis});
      loop.body.outputs.push_back(
          {i, loop.scope.result(part, "stacked"),
           along(part->axis(axis), entry(node, "scan_output_directions", i - states) != 0)});
    }
    body = close_body(loop.scope, std::move(loop.body), inputs);
    return results;
  });
  return w.layers("TensorIterator", inputs, {}, {std::move(body)});
}

}  // namespace plumb::ir
