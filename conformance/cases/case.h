#pragma once

#include "models/graph.h"
#include "reference/evaluate.h"

namespace plumb {

struct DataSet {
  std::string name;
  std::vector<Tensor> inputs;
  bool independent = false;    // See reference::Options.
  std::vector<Tensor> stored;  // The outputs that a test folder claims.
};

// The tolerance of a test folder. The defaults are those of ONNX's own runner.
struct Tolerance {
  double relative = 1e-3;
  double absolute = 1e-7;
};

// One model, compiled once, and the data that it runs on.
struct Case {
  Model model;
  std::vector<DataSet> data_sets;
  Tolerance stored_tolerance;

  // One evaluation for each data set.
  [[nodiscard]] std::vector<reference::Evaluation> evaluate(
      const reference::Profile& profile, const reference::Reading* reading = nullptr) const;

  // Of the constants, and the inputs of all data sets.
  [[nodiscard]] std::int64_t operand_elements() const;

  // Throws if an output is declared with a type or shape that it can never have. Drops a
  // declaration that merely does not suit these evaluations, since it would mislead a device.
  void review_declared_outputs(std::span<const reference::Evaluation> evaluations);

  // Gives the outputs that have no type yet those of the evaluations, with their shapes.
  void declare_outputs(std::span<const reference::Evaluation> evaluations);
};

// Dimension::dynamic where the shapes, which have one rank, differ.
Shape common_shape(std::span<const Shape> shapes);

}  // namespace plumb
