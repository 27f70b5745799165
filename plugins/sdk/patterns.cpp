#include "plugins/sdk/patterns.h"

#include <algorithm>

#include "models/schema.h"
#include "models/text.h"

namespace plumb::sdk {
namespace {

// Follows a chain from its last step back. After any mismatch it finds nothing more.
class Matcher {
 public:
  Matcher(const Block& block, const Constants& constants) : block_(block), constants_(constants) {
    for (std::size_t i = 0; i < block.steps.size(); ++i) {
      const Step& step = block.steps[i];
      if (step.outputs.size() == 1) producers_[step.outputs[0]] = i;
      for (const std::size_t slot : step.reads) ++readers_[slot];
    }
    for (const std::size_t slot : block.results) ++readers_[slot];
  }

  struct Match {
    std::vector<std::size_t> steps;  // The last first.
    std::vector<Slot> inputs;        // x, scale and bias.
    float epsilon;
  };

  // (x - mean) / sqrt(mean((x - mean)^2) + epsilon) * scale + bias, along the last axis, in f32.
  std::optional<Match> layer_normalization(const Step& last) {
    steps_.clear();
    if (last.node->op != "Add") return std::nullopt;
    const auto [scaled, bias] = beside_list(operands(last.outputs.at(0), "Add", std::nullopt));
    const auto [normal, scale] = beside_list(operands(scaled, "Mul"));
    const auto [centred, deviation] = operands(normal, "Div");
    const auto [variance, epsilon] = beside_list(operands(operands(deviation, "Sqrt")[0], "Add"));
    const Slot squares = averaged(variance);
    const bool multiplies = producer(squares) != nullptr && producer(squares)->node->op == "Mul";
    const auto [base, other] = operands(squares, multiplies ? "Mul" : "Pow");
    const auto [x, mean] = operands(centred, "Sub", multiplies ? 3 : 2);
    const std::vector<double> small = numbers(epsilon);
    if (!x || averaged(mean) != x || base != centred || small.size() != 1 ||
        (multiplies ? other != centred : numbers(other) != std::vector{2.0}))
      return std::nullopt;
    return Match{steps_, {x, scale, bias}, static_cast<float>(small[0])};
  }

 private:
  using Pair = std::array<Slot, 2>;

  [[nodiscard]] const Step* producer(const Slot& slot) const {
    const auto found = producers_.find(slot);
    return slot && found != producers_.end() ? &block_.steps[found->second] : nullptr;
  }

  // Takes the step that gives the slot, if it is of this kind and the slot has so many readers.
  Pair operands(const Slot& slot, std::string_view op, std::optional<int> readers = 1) {
    const Step* step = producer(slot);
    if (step == nullptr || step->custom || step->dependence != Dependence::data ||
        step->node->full_op() != op || step->node->has("axis") ||
        (readers && readers_[slot] != *readers))
      return {};
    steps_.push_back(producers_[slot]);
    return {step->inputs.at(0), step->inputs.size() > 1 ? step->inputs[1] : Slot()};
  }

  // A constant of at most one axis, or null.
  [[nodiscard]] const Tensor* list(const Slot& slot) const {
    const auto found = slot ? constants_.find(*slot) : constants_.end();
    return found != constants_.end() && found->second.shape().size() <= 1 ? &found->second
                                                                          : nullptr;
  }

  [[nodiscard]] std::vector<double> numbers(const Slot& slot) const {
    const Tensor* given = list(slot);
    if (given == nullptr || given->size() != 1) return {};
    return is_real(given->type()) ? given->reals()
                                  : std::vector{static_cast<double>(given->integers()[0])};
  }

  // With an f32 list second.
  [[nodiscard]] Pair beside_list(Pair pair) const {
    if (list(pair[0]) != nullptr) std::swap(pair[0], pair[1]);
    return list(pair[1]) != nullptr && list(pair[1])->type() == ElementType::f32 ? pair : Pair{};
  }

  // What the slot is the mean of.
  Slot averaged(const Slot& slot) {
    const auto [x, axes] = operands(slot, "ReduceMean");
    if (!x) return {};
    const Node& node = *producer(slot)->node;
    const bool last = node.has("axes") ? node.integers("axes") == Integers{-1}
                                       : numbers(axes) == std::vector{-1.0};
    return last && node.integer("keepdims") != 0 ? x : Slot();
  }

  const Block& block_;
  const Constants& constants_;
  std::map<Slot, std::size_t> producers_;
  std::map<Slot, int> readers_;
  std::vector<std::size_t> steps_;
};

}  // namespace

void join_layer_normalizations(const Backend& backend, Block& block, const Constants& constants,
                               std::list<Node>& nodes) {
  const auto is_root = [](const Step& step) { return step.node->op == "Sqrt"; };
  if (std::ranges::none_of(block.steps, is_root)) return;
  Matcher matcher(block, constants);
  std::vector<Matcher::Match> matches;
  for (const Step& step : block.steps) {
    if (auto match = matcher.layer_normalization(step)) matches.push_back(std::move(*match));
  }
  for (const auto& [steps, inputs, epsilon] : matches) {
    Step& last = block.steps[steps.front()];
    const std::string op = "LayerNormalization";
    Step joined{&nodes.emplace_back(Node{.op = op,
                                         .name = last.node->name,
                                         .outputs = last.node->outputs,
                                         .attributes = {{"epsilon", epsilon}},
                                         .schema = &schema_of(op, 17)}),
                backend.find(op)->run};
    joined.inputs = inputs;
    joined.outputs = last.outputs;
    for (const Slot& slot : inputs) joined.reads.push_back(slot.value_or(0));
    for (const std::size_t i : steps) {
      if (backend.trace)
        backend.trace(text("compile {}: built-in, joined into {}", block.steps[i].node->label(),
                           joined.node->label()));
      block.steps[i].node = nullptr;
    }
    last = std::move(joined);
  }
  std::erase_if(block.steps, [](const Step& step) { return step.node == nullptr; });
}

}  // namespace plumb::sdk
