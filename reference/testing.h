#pragma once

// For the reference's tests.

#include <random>

#include "models/builder.h"
#include "models/testing.h"
#include "reference/evaluate.h"

namespace plumb::reference {

inline Graph one_node(const std::string& op, const std::vector<Tensor>& inputs,
                      Attributes attributes = {}, int opset = 22) {
  GraphBuilder graph(opset);
  std::vector<std::string> names;
  names.reserve(inputs.size());
  for (const Tensor& input : inputs) {
    names.push_back(graph.input(text("in{}", names.size()), input.type(), input.shape()));
  }
  graph.output(graph.node(op, names, std::move(attributes)));
  return graph.unchecked_model().graph;
}

inline Evaluation run(const std::string& op, const std::vector<Tensor>& inputs,
                      Attributes attributes = {}, int opset = 22) {
  return evaluate(one_node(op, inputs, std::move(attributes), opset), inputs);
}

inline Value value_of(const std::string& op, const std::vector<Tensor>& inputs,
                      Attributes attributes = {}, int opset = 22) {
  return run(op, inputs, std::move(attributes), opset).outputs[0];
}

// NOLINTNEXTLINE(bugprone-random-generator-seed): a test must repeat.
class Seeded : public testing::Test {
 protected:
  double uniform(double low, double high) {
    return std::uniform_real_distribution(low, high)(engine_);
  }
  std::int64_t between(std::int64_t low, std::int64_t high) {
    return std::uniform_int_distribution(low, high)(engine_);
  }
  Tensor drawn(const Shape& shape, ElementType type = ElementType::f32, double reach = 2) {
    std::vector<double> numbers(element_count(shape));
    for (double& x : numbers) x = uniform(-reach, reach);
    return reals(shape, numbers, type);
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace plumb::reference
