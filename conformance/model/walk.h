#pragma once

#include <set>

#include "conformance/cases/case.h"

namespace plumb {

// Takes the reference through a model one node at a time. It keeps each value rounded to its
// type, as a device would store it, and only until its last reader has run.
class Walk {
 public:
  // May change a node's outputs before they are stored.
  using Inspect = std::function<void(const Node&, reference::Evaluation&)>;

  // `whole` has one data set, and outlives the walk.
  Walk(const Case& whole, const reference::Options& options);

  // Of the node that runs next.
  [[nodiscard]] std::size_t position() const { return position_; }

  void advance(const Inspect& inspect = {});

  // Some nodes as a case of their own, with the values that they would get here. The first is at
  // or after this position, and the walk stops just before the last.
  Case part(std::span<const std::size_t> nodes);

  // Runs what is left.
  std::vector<Tensor> finish(const Inspect& inspect = {});

 private:
  [[nodiscard]] const Tensor& value(const std::string& name) const;
  void evaluate(const Node& node, const Inspect& inspect);
  void add_operand(Case& part, const std::string& name) const;

  const Model& model_;
  reference::Options options_;
  std::size_t position_ = 0;
  std::map<std::string, Tensor> values_;
  std::map<std::string, std::string> lost_;  // Values that the reference cannot give, and why.
  std::set<std::string> constants_;          // What no input of the model bears on.
  // The model's outputs count as the last reader.
  std::map<std::string, std::vector<std::size_t>> readers_;
};

}  // namespace plumb
