#pragma once

// RNN, GRU and LSTM, for a backend that can take all the steps of a direction at once.

#include "plugins/sdk/backend.h"
#include "plugins/sdk/expression.h"

namespace plumb::sdk {

struct GateFunction {
  std::string op;
  Attributes attributes;
};

struct RecurrentState {
  Expression hidden;
  Expression cell;
};

// One direction of a node.
struct Recurrence {
  std::int64_t direction;
  bool backwards;
  int gates;
  std::span<const GateFunction> functions;
  Value inputs;            // X times the weights: [steps, batch, gates * size].
  RecurrentState initial;  // [batch, size]
  std::optional<View> y;   // [steps, batch, size]
};

// Writes y, and returns the last state.
using TakeSteps = RecurrentState (*)(const Call&, const Recurrence&);

// With a matrix product and a few formulas for each step.
RecurrentState step_by_step(const Call& call, const Recurrence& recurrence);

void run_recurrent(Call& call, TakeSteps take_steps);

}  // namespace plumb::sdk
