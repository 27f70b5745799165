// The equations of the recurrent layers. Each step passes its bounds on to the next. In 16-bit
// types, the result of every operation may be stored in the type.

#include <array>

#include "reference/recurrence.h"

namespace plumb::reference {
namespace {

Step rnn_step(const Direction& d) {
  return [&d, r = d.recurrence(0, 1)](const Rectangle& x, std::vector<Rectangle>& states) {
    Rectangle& h = states[0];
    h = r(h, d.batch);
    d.add_inputs(h, x);
    d.activate(0, h);
  };
}

// The gates lie in the order z, r, h.
Step gru_step(const Direction& d) {
  const bool linear_first = d.call.node.integer_or("linear_before_reset", 0) != 0;
  return [&d, linear_first, r_gates = d.recurrence(0, 2), r_hidden = d.recurrence(2, 1)](
             const Rectangle& x, std::vector<Rectangle>& states) {
    Rectangle& h = states[0];
    Rectangle gates = r_gates(h, d.batch);
    d.add_inputs(gates, x);
    d.activate(0, gates, 0, 2);
    Rectangle news = linear_first ? r_hidden(h, d.batch) : h;
    d.for_each_unit([&](std::int64_t item, std::int64_t j) {
      news.set(item, j, d.stored(gates.at(item, d.hidden + j) * news.at(item, j)));
    });
    if (!linear_first) news = r_hidden(news, d.batch);
    d.add_inputs(news, x, 2);
    d.activate(1, news);
    d.for_each_unit([&](std::int64_t item, std::int64_t j) {
      const Estimate z = gates.at(item, j);
      const Estimate fresh = news.at(item, j);
      // Computed as fresh + z (h - fresh), it also rounds z fresh twice, which then cancels.
      const Estimate rest = d.stored(Estimate{1} - z);
      const Estimate kept = d.stored(z * d.stored(h.at(item, j)));
      const double cancelled = 2 * d.stored({z.value * fresh.value}).bound;
      h.set(item, j, d.stored(d.stored(rest * fresh) + kept + Estimate{0, cancelled}));
    });
  };
}

constexpr Reading clips_cell{"clip also limits the cell state on its way into h", true};
constexpr Reading couples_to_forget{"input_forget derives the input gate from the forget gate",
                                    true};

// The gates lie in the order i, o, f, c, and the peepholes in the order i, o, f.
Step lstm_step(const Direction& d) {
  const bool coupled = d.call.node.integer("input_forget") != 0;
  const bool forget_leads = coupled && d.call.follows(couples_to_forget);
  const bool clipped = d.clip < infinity && d.call.follows(clips_cell);
  return [=, &d, r = d.recurrence(0, 4)](const Rectangle& x, std::vector<Rectangle>& states) {
    const Value* peepholes = d.call.optional_input(7);
    Rectangle& h = states[0];
    Rectangle& c = states[1];
    Rectangle gates = r(h, d.batch);
    d.add_inputs(gates, x);
    const auto open = [&](std::int64_t g) {
      if (peepholes != nullptr) {
        d.for_each_unit([&](std::int64_t item, std::int64_t j) {
          const Estimate weight = estimate_at(*peepholes, (3 * d.index + g) * d.hidden + j);
          const Estimate sum = gates.at(item, g * d.hidden + j);
          gates.set(item, g * d.hidden + j, d.stored(sum + d.stored(weight * c.at(item, j))));
        });
      }
      d.activate(0, gates, g);
    };
    open(0);
    open(2);
    d.activate(1, gates, 3);
    d.for_each_unit([&](std::int64_t item, std::int64_t j) {
      const auto gate = [&](std::int64_t g) { return gates.at(item, g * d.hidden + j); };
      const Estimate input = forget_leads ? d.stored(Estimate{1} - gate(2)) : gate(0);
      const Estimate forget = coupled && !forget_leads ? d.stored(Estimate{1} - input) : gate(2);
      c.set(item, j, d.stored(d.stored(forget * c.at(item, j)) + d.stored(input * gate(3))));
    });
    open(1);
    h = c;
    d.activate(2, h, 0, 1, clipped);
    d.for_each_unit([&](std::int64_t item, std::int64_t j) {
      h.set(item, j, d.stored(gates.at(item, d.hidden + j) * h.at(item, j)));
    });
  };
}

Outputs rnn(const Call& call) { return run_layer(call, {1, 1, {"Tanh"}, rnn_step}); }
Outputs gru(const Call& call) { return run_layer(call, {3, 1, {"Sigmoid", "Tanh"}, gru_step}); }
Outputs lstm(const Call& call) {
  return run_layer(call, {4, 2, {"Sigmoid", "Tanh", "Tanh"}, lstm_step});
}

}  // namespace

std::span<const Operator> recurrent_operators() {
  static constexpr std::array table{
      Operator{"RNN", 7, rnn},
      Operator{"GRU", 7, gru},
      Operator{"LSTM", 7, lstm},
  };
  return table;
}

}  // namespace plumb::reference
