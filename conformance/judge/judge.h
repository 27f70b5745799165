#pragma once

#include "conformance/cases/case.h"
#include "reports/report.h"

namespace plumb {

// What a device left behind after one run.
struct Observation {
  std::vector<Tensor> outputs;
  std::byte poison;
  std::string trespass;  // What it wrote that it had no right to. Empty if nothing.

  // Whether they share the data of every output.
  [[nodiscard]] bool repeats(const Observation& earlier) const;
};

// Decides on one case, given the reference's answer to each of its data sets.
struct Judge {
  const Case& test;
  const std::vector<reference::Evaluation>& truth;
  const reference::Profile& profile;
  bool channels_first = false;

  // Throws when the reference contradicts the outputs that the case's folder holds.
  void check_stored_outputs() const;

  // Sets the status and its reasons. Run i was on data set i modulo their number.
  void decide(std::span<const Observation> runs, CaseResult& result) const;
};

}  // namespace plumb
