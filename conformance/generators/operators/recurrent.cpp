#include <algorithm>

#include "conformance/generators/sweep.h"

namespace plumb {
namespace {

using enum ElementType;

// Gates get bounded functions, since they multiply the state again and again.
void add_activations(Draft& draft, int gates, std::int64_t directions) {
  std::vector<std::string> names;
  std::vector<float> alphas;
  std::vector<float> betas;
  const bool defaults = draft.random.one_in(3);
  const int functions = std::max(gates - 1, 1);
  for (int i = 0; i < directions * functions; ++i) {
    const bool gate = gates > 1 && i % functions == 0;
    std::string name =
        gate ? draft.random.pick({"Sigmoid", "HardSigmoid", "HardSigmoid", "Softsign"})
             : draft.random.pick({"Relu", "Tanh", "Sigmoid", "Affine", "LeakyRelu",
                                  "ThresholdedRelu", "ScaledTanh", "HardSigmoid", "Elu", "Softsign",
                                  "Softplus"});
    // No operator gives these two their defaults.
    if (defaults && (name == "Affine" || name == "ScaledTanh")) name = "Tanh";
    // A threshold that nothing reaches would leave an LSTM all zeros, and 16 bits blur it.
    const bool unreached = gates == 4 && (defaults || draft.spec.attributes.contains("clip"));
    if (name == "ThresholdedRelu" && (unreached || info(draft.type).bits == 16)) name = "Relu";
    const bool two = name == "Affine" || name == "ScaledTanh" || name == "HardSigmoid";
    if (two || name == "LeakyRelu" || name == "ThresholdedRelu" || name == "Elu") {
      alphas.push_back(draft.random.pick({0.125F, 0.3F, 0.45F, 0.7F}));
    }
    if (two) betas.push_back(draft.random.pick({0.25F, 0.4F, 0.6F}));
    names.push_back(name);
  }
  draft.spec.attributes["activations"] = names;
  if (!defaults && !alphas.empty()) draft.spec.attributes["activation_alpha"] = alphas;
  if (!defaults && !betas.empty()) draft.spec.attributes["activation_beta"] = betas;
}

struct Sizes {
  std::int64_t steps;
  std::int64_t batch;
  std::int64_t inputs;
  std::int64_t hidden;
};

// Only the steps and the batch change in a dynamic case, since the weights stay.
Sizes sizes_of(Draft& draft) {
  const Shape fixed = small_shape(draft.random, 2);
  Sizes sizes{draft.sizes.between(2, 5), draft.sizes.between(2, 3), fixed[0], fixed[1]};
  const std::int64_t tail = draft.random.pick(tail_sizes);
  switch (draft.random.between(0, 7)) {
    case 0: sizes.inputs = tail; break;
    case 1: sizes.hidden = std::min<std::int64_t>(tail, 33); break;
    case 2: sizes.inputs = sizes.hidden; break;
    case 3: (tail % 2 == 0 ? sizes.inputs : sizes.hidden) = 1; break;
    default: break;
  }
  const bool wide = sizes.hidden > 12;
  if (wide) sizes.steps = 2;
  if (draft.extents == Extents::equal) sizes.batch = sizes.steps;
  if (draft.extents == Extents::ones) (draft.sizes.one_in(2) ? sizes.steps : sizes.batch) = 1;
  if (draft.extents == Extents::tiles && !wide)
    sizes = {2, draft.sizes.pick({8, 9, 17}), sizes.inputs, sizes.hidden};
  if (draft.extents == Extents::empty && draft.sizes.one_in(4)) sizes.batch = 0;
  if (draft.extents == Extents::long_one) {
    sizes = draft.in_turn({Sizes{300, 1, 3, 4}, Sizes{3, 2, 257, 65}});
  }
  return sizes;
}

void layer(Draft& draft, int gates) {
  const auto [steps, batch, inputs, hidden] = sizes_of(draft);
  const std::string direction = draft.in_turn({"bidirectional", "forward", "reverse"});
  const std::int64_t directions = direction == "bidirectional" ? 2 : 1;
  const bool batch_first = draft.opset() >= 14 && draft.random.one_in(3);
  draft.add_data("X", batch_first ? Shape{batch, steps, inputs} : Shape{steps, batch, inputs});
  draft.spec.attributes["hidden_size"] = hidden;
  draft.set("direction", direction, "forward");
  if (draft.opset() >= 14) draft.set("layout", batch_first ? 1 : 0, 0);

  draft.add_data("W", {directions, gates * hidden, inputs}, draft.constant);
  draft.add_data("R", {directions, gates * hidden, hidden}, draft.constant);
  if (!draft.random.one_in(4)) {
    draft.add_data("B", {directions, 2 * gates * hidden}, draft.constant);
  }
  if (draft.random.one_in(2)) {
    Integers lengths(batch);
    for (std::int64_t& length : lengths) length = draft.values.between(1, steps);
    // Some item is long enough that most of the output is not padding.
    if (batch > 0 && !draft.values.one_in(4)) lengths[draft.values.between(0, batch - 1)] = steps;
    draft.add(draft.list("sequence_lens", lengths, i32));
  }
  const Shape state =
      batch_first ? Shape{batch, directions, hidden} : Shape{directions, batch, hidden};
  if (draft.random.one_in(2)) draft.add_data("initial_h", state);
  if (gates == 4 && draft.random.one_in(2)) draft.add_data("initial_c", state);
  if (gates == 4 && draft.random.one_in(3)) {
    draft.add_data("P", {directions, 3 * hidden}, draft.constant);
  }

  // The judge follows one other reading at a time, and each of these two has one.
  if (draft.random.one_in(4)) {
    draft.spec.attributes["clip"] = draft.random.pick({0.25F, 0.6F, 1.5F});
  } else if (gates == 4) {
    draft.set("input_forget", draft.random.one_in(4) ? 1 : 0, 0);
  }
  if (gates == 3) draft.set("linear_before_reset", draft.random.between(0, 1), 0);
  if (draft.random.one_in(3) && steps < 10 && hidden > 2) add_activations(draft, gates, directions);

  // The last output is always there, and any before it may be left out.
  const int all = gates == 4 ? 3 : 2;
  draft.spec.outputs =
      draft.random.one_in(3) ? static_cast<int>(draft.random.between(1, all)) : all;
  if (draft.random.one_in(3)) {
    draft.spec.omitted_outputs =
        static_cast<int>(draft.random.between(0, (1 << (draft.spec.outputs - 1)) - 1));
  }
  // Scaled inputs drive the gates far into their tails.
  draft.spec.fills = {Fill::random, draft.random.one_in(3) ? Fill::scaled : Fill::positive};
}

void rnn(Draft& draft) { layer(draft, 1); }
void gru(Draft& draft) { layer(draft, 3); }
void lstm(Draft& draft) { layer(draft, 4); }

// Gates work in their sensitive range, and no row of R enlarges an error of the state.
Tensor fill(const CaseSpec& spec, std::string_view operand, Draw draw) {
  const auto terms = static_cast<double>(draw.shape.empty() ? 1 : draw.shape.back());
  const bool tails = draw.fill == Fill::scaled && !spec.attributes.contains("activations");
  if (operand == "X" && !tails) return draw.tensor();
  if (draw.fill == Fill::ints) return draw.tensor();
  draw.fill = Fill::scaled;
  draw.scale = operand == "X"   ? 64
               : operand == "W" ? 1.5 / std::sqrt(terms)
               : operand == "R" ? std::min(1.5 / terms, 0.75)
               : operand == "B" ? 0.5
                                : 1;
  return draw.tensor();
}

}  // namespace

std::span<const Generator> recurrent_generators() {
  static constexpr std::array table{
      Generator{"RNN", "Recurrent", "RNNSequence", sweep<rnn, 500>, fill},
      Generator{"GRU", "Recurrent", "GRUSequence", sweep<gru, 600>, fill},
      Generator{"LSTM", "Recurrent", "LSTMSequence", sweep<lstm, 800>, fill},
  };
  return table;
}

}  // namespace plumb
