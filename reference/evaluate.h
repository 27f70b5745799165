#pragma once

#include <span>
#include <string>
#include <vector>

#include "models/graph.h"
#include "reference/profile.h"
#include "reference/value.h"

namespace plumb::reference {

// Another way to read the standard than the reference's own.
struct Reading {
  std::string_view description;
  bool valid;  // If not, it is a well-known mistake, and serves to name a failure.
};

struct Options {
  const Profile* profile = profiles().data();

  // The inputs are independent random draws, so rounding errors add up like a random walk.
  // Other data is held to the worst-case bound only.
  bool independent_data = false;

  const Reading* reading = nullptr;
};

struct Evaluation {
  std::vector<Value> outputs;

  // Those that might give another answer for these inputs.
  std::vector<const Reading*> other_readings;

  // Why the outputs cannot convict or clear a device. Empty when they can.
  std::string undecidable;
};

// Why the reference cannot evaluate the node. Empty when it can.
std::string decline_reason(const Node& node);

// The ground truth: a value and a bound for every element of every output.
Evaluation evaluate(const Graph& graph, std::span<const Tensor> inputs,
                    const Options& options = {});

}  // namespace plumb::reference
