#pragma once

#include "models/builder.h"

namespace plumb {

// A convolution with large weights and a dynamic batch, then an If that captures its result.
inline Model sample_model() {
  using enum ElementType;
  GraphBuilder graph(22);
  const auto x = graph.input("x", f32, {Dimension::dynamic, 4, 9});
  const auto w = graph.constant("w", Tensor::from_reals(f32, {32, 4, 3}, std::vector(384, 0.5)));
  const auto y = graph.node("Conv", {x, w}, {{"strides", Integers{2}}});
  GraphBuilder yes(22, "yes");
  yes.output(yes.node("Relu", {y}));
  GraphBuilder no(22, "no");
  no.output(no.node("Add", {y, y}));
  graph.output(graph.node("If", {graph.input("c", boolean, {})},
                          {{"then_branch", yes.subgraph()}, {"else_branch", no.subgraph()}}));
  return graph.model();
}

}  // namespace plumb
