#include "plugins/sdk/recurrent.h"

#include <algorithm>

#include "plugins/sdk/operators/tables.h"

namespace plumb::sdk {
namespace {

using enum ElementType;

template <class T>
std::vector<T> listed(const Node& node, std::string_view name) {
  const auto found = node.attributes.find(name);
  return found == node.attributes.end() ? std::vector<T>{}
                                        : std::get<std::vector<T>>(found->second);
}

// Those of every direction. Each takes the next alpha and beta only if it has a use for them.
std::vector<GateFunction> activations_of(const Node& node, std::int64_t directions) {
  std::vector<std::string> names = listed<std::string>(node, "activations");
  for (std::int64_t i = 0; i < directions && !node.has("activations"); ++i) {
    if (node.op != "RNN") names.emplace_back("Sigmoid");
    names.insert(names.end(), node.op == "LSTM" ? 2 : 1, "Tanh");
  }
  std::array parameters{listed<float>(node, "activation_alpha"),
                        listed<float>(node, "activation_beta")};
  std::vector<GateFunction> activations;
  for (const std::string& name : names) {
    const bool both = name == "Affine" || name == "ScaledTanh" || name == "HardSigmoid";
    const bool alpha = name == "LeakyRelu" || name == "ThresholdedRelu" || name == "Elu";
    GateFunction& activation = activations.emplace_back(name);
    for (int i = 0; i < (both ? 2 : alpha ? 1 : 0); ++i) {
      if (parameters.at(i).empty()) continue;
      activation.attributes[i == 0 ? "alpha" : "beta"] = parameters.at(i).front();
      parameters.at(i).erase(parameters.at(i).begin());
    }
  }
  return activations;
}

// One direction of an RNN, GRU or LSTM.
class Cell {
 public:
  Cell(const Call& call, const Recurrence& layer)
      : call_(call),
        direction_(layer.direction),
        size_(extents<3>(call.input(2))[2]),
        gates_(layer.gates),
        activations_(layer.functions) {
    // A GRU's last gate has a product of its own.
    const View recurrence = View(call.input(2)).at(0, direction_).transposed({1, 0});
    recurrence_ = compute(call, gates_ == 3 ? recurrence.sliced(1, 0, 2 * size_) : recurrence);
    if (gates_ == 3) last_recurrence_ = compute(call, gate(recurrence, 2));
  }

  // `inputs` is this step's x times the weights.
  [[nodiscard]] RecurrentState next(const View& inputs, const RecurrentState& state) const {
    const Value recurrent = product(call_, state.hidden, recurrence_);
    // Of `count` gates side by side.
    const auto sum = [&](int i, int count = 1) {
      const Expression products = gate(inputs, i, count) + gate(recurrent, i, count);
      return call_.has_input(3) ? products + part(3, i, count) + part(3, gates_ + i, count)
                                : products;
    };
    if (gates_ == 1) return {activated(0, sum(0)), 0};
    if (gates_ == 3) {
      const Value both = compute(call_, activated(0, sum(0, 2)));
      const Expression update = gate(both, 0);
      const Expression reset = gate(both, 1);
      const Expression remembered =
          call_.node.integer_or("linear_before_reset", 0) != 0
              ? reset * (product(call_, state.hidden, last_recurrence_) + part(3, 5))
              : product(call_, reset * state.hidden, last_recurrence_) + part(3, 5);
      const Expression candidate = activated(1, gate(inputs, 2) + remembered + part(3, 2));
      return {(1 - update) * candidate + update * state.hidden, 0};
    }
    const Value blind = call_.has_input(7) ? Value{} : compute(call_, activated(0, sum(0, 3)));
    const auto peeping = [&](int i, const Expression& cell) -> Expression {
      return blind.buffer ? gate(blind, i) : activated(0, sum(i) + part(7, i) * cell);
    };
    const Expression input = peeping(0, state.cell);
    const Expression forget =
        call_.node.integer("input_forget") != 0 ? 1 - input : peeping(2, state.cell);
    const Value cell = compute(call_, forget * state.cell + input * activated(1, sum(3)));
    return {peeping(1, cell) * applied(activations_[2], cell), cell};
  }

 private:
  [[nodiscard]] View gate(const View& all, std::int64_t index, std::int64_t count = 1) const {
    return all.sliced(all.shape.size() - 1, index * size_, count * size_);
  }

  // Of the biases or peepholes.
  [[nodiscard]] Expression part(std::size_t input, std::int64_t index,
                                std::int64_t count = 1) const {
    return call_.has_input(input) ? gate(View(call_.input(input)).at(0, direction_), index, count)
                                  : Expression(0);
  }

  [[nodiscard]] Expression applied(const GateFunction& activation, const Expression& x) const {
    if (activation.op == "Sigmoid") return sigmoid(x);
    if (activation.op == "Tanh") return tanh(x);
    const Node given{.attributes = activation.attributes};
    if (activation.op == "Affine") return x * given.real_or("alpha", 1) + given.real_or("beta", 0);
    if (activation.op == "ScaledTanh")
      return given.real_or("alpha", 1) * tanh(x * given.real_or("beta", 1));
    return invoke(call_, activation.op, {deferred(x.domain(), x)}, activation.attributes)[0];
  }

  [[nodiscard]] Expression activated(std::size_t which, const Expression& x) const {
    const Node& node = call_.node;
    return applied(activations_[which],
                   node.has("clip") ? clamp(x, -node.real("clip"), node.real("clip")) : x);
  }

  const Call& call_;
  std::int64_t direction_;
  std::int64_t size_;
  int gates_;
  std::span<const GateFunction> activations_;
  Value recurrence_;
  Value last_recurrence_;
};

// A node's tensors, with the batch axis after those of time and direction.
class Layout {
 public:
  explicit Layout(Call& call) : call_(call), batch_first_(call.node.integer_or("layout", 0) != 0) {}

  [[nodiscard]] View of(const Value& value) const {
    expect_rank(value, 3, 4);
    return batch_first_ ? View(value).transposed(moving_axis(value.rank(), 0, value.rank() - 2))
                        : value;
  }

  [[nodiscard]] std::optional<View> output(std::size_t index, Shape shape) const {
    if (!call_.node.has_output(index)) return std::nullopt;
    if (batch_first_) std::rotate(shape.begin(), shape.end() - 2, shape.end() - 1);
    return of(call_.output(index, call_.type(0), shape));
  }

 private:
  Call& call_;
  bool batch_first_;
};

void recurrent(Call& call) { run_recurrent(call, step_by_step); }

constexpr std::array table{Operator{"GRU", recurrent}, Operator{"LSTM", recurrent},
                           Operator{"RNN", recurrent}};

}  // namespace

RecurrentState step_by_step(const Call& call, const Recurrence& recurrence) {
  const Cell cell(call, recurrence);
  const std::int64_t steps = recurrence.inputs.shape[0];
  RecurrentState state = recurrence.initial;
  for (std::int64_t step = 0; step < steps; ++step) {
    const std::int64_t t = recurrence.backwards ? steps - 1 - step : step;
    // Past the end of its sequence an item keeps its state, and its output is 0.
    const auto if_active = [&](const Expression& active, const Expression& idle) {
      return call.has_input(4) ? where(t < call.input(4).along(0, 2), active, idle) : active;
    };
    const RecurrentState next = cell.next(View(recurrence.inputs).at(0, t), state);
    state.hidden = compute(call, if_active(next.hidden, state.hidden));
    if (recurrence.gates == 4) state.cell = compute(call, if_active(next.cell, state.cell));
    if (const auto& y = recurrence.y) assign(call, y->at(0, t), if_active(state.hidden, 0));
  }
  return state;
}

void run_recurrent(Call& call, TakeSteps take_steps) {
  const Layout layout(call);
  const View x = layout.of(call.input(0));
  const std::int64_t steps = x.shape[0];
  const std::string& order = call.node.word("direction");
  const std::int64_t directions = order == "bidirectional" ? 2 : 1;
  const Shape rows{x.shape[1], extents<3>(call.input(2))[2]};
  const std::vector<GateFunction> activations = activations_of(call.node, directions);
  const int gates = call.node.op == "LSTM" ? 4 : call.node.op == "GRU" ? 3 : 1;
  const std::size_t each = std::max(gates - 1, 1);
  if (activations.size() < each * directions) fail("there are too few activations");
  const std::optional<View> y = layout.output(0, {steps, directions, rows[0], rows[1]});
  const std::array last{layout.output(1, {directions, rows[0], rows[1]}),
                        layout.output(2, {directions, rows[0], rows[1]})};

  for (std::int64_t direction = 0; direction < directions; ++direction) {
    const auto initial = [&](std::size_t index) {
      const Expression given =
          call.has_input(index) ? layout.of(call.input(index)).at(0, direction) : Expression(0);
      return compute(call, given.as(call.type(0)).expanded(rows));
    };
    const RecurrentState state =
        take_steps(call, {direction,
                          direction == 1 || order == "reverse",
                          gates,
                          std::span(activations).subspan(direction * each, each),
                          product(call, x, View(call.input(1)).at(0, direction).transposed({1, 0})),
                          {initial(5), initial(6)},
                          y ? std::optional(y->at(1, direction)) : std::nullopt});
    if (const auto& hidden = last[0]) assign(call, hidden->at(0, direction), state.hidden);
    if (const auto& cells = last[1]) assign(call, cells->at(0, direction), state.cell);
  }
}

Operators recurrent_operators() { return table; }

}  // namespace plumb::sdk
