#include "plugins/sdk/plan.h"

#include <algorithm>

#include "plugins/sdk/epilogue.h"
#include "plugins/sdk/operators/tables.h"
#include "plugins/sdk/patterns.h"

namespace plumb::sdk {
namespace {

// The steps of a block that read each slot. The block's end counts as one more step.
using Readers = std::map<std::size_t, std::vector<std::size_t>>;

Readers readers_in(const Block& block) {
  Readers readers;
  for (std::size_t i = 0; i < block.steps.size(); ++i) {
    for (const std::size_t slot : block.steps[i].reads) readers[slot].push_back(i);
  }
  for (const std::size_t slot : block.results) readers[slot].push_back(block.steps.size());
  return readers;
}

Slot only_output(const Step& step) { return step.outputs.size() == 1 ? step.outputs[0] : Slot(); }

// A pointwise step is left uncomputed if all that read it end up in one and the same formula.
void defer_pointwise_steps(Block& block, Readers& readers) {
  std::vector<Slot> formula(block.steps.size() + 1);
  for (std::size_t i = block.steps.size(); i-- > 0;) {
    Step& step = block.steps[i];
    if (!step.pointwise || step.dependence != Dependence::data) continue;
    formula[i] = i;
    const Slot output = only_output(step);
    if (!output || readers[*output].empty()) continue;
    const Slot joined = formula[readers[*output].front()];
    step.defers = joined && std::ranges::all_of(readers[*output], [&](std::size_t reader) {
                    return formula[reader] == joined;
                  });
    if (step.defers) formula[i] = joined;
  }
}

// Whether the follower reads anything but `chained` that the leader or a later step gives.
bool waits_for_more(std::span<const Step> from_leader, const Step& follower, std::size_t chained) {
  return std::ranges::any_of(from_leader, [&](const Step& step) {
    return std::ranges::any_of(follower.reads, [&](std::size_t slot) {
      return slot != chained && std::ranges::contains(step.outputs, slot);
    });
  });
}

void find_followers(Block& block, Readers& readers) {
  constexpr std::array leaders{"BatchNormalization", "Conv", "ConvTranspose", "Gemm", "MatMul"};
  constexpr std::size_t most_followers = 6;
  for (std::size_t i = 0; i < block.steps.size(); ++i) {
    Step& step = block.steps[i];
    if (step.custom || step.dependence != Dependence::data ||
        !std::ranges::contains(leaders, step.node->op))
      continue;
    for (Slot slot = only_output(step); slot && step.followers.size() < most_followers;) {
      const std::vector<std::size_t>& next = readers[*slot];
      if (next.size() != 1 || next[0] == block.steps.size()) break;
      const Step& follower = block.steps[next[0]];
      if (follower.custom || !may_be_absorbed(*follower.node)) break;
      if (waits_for_more(std::span(block.steps).subspan(i, next[0] - i), follower, *slot)) break;
      step.followers.push_back(next[0]);
      slot = only_output(follower);
    }
  }
}

// What later runs reuse is never released.
void find_last_readers(Block& block, Readers& readers) {
  for (std::size_t i = 0; i < block.steps.size(); ++i) {
    const Dependence own = block.steps[i].dependence;
    const auto is_done_with = [&](std::size_t reader) {
      if (reader == block.steps.size()) return false;
      return own == Dependence::data || block.steps[reader].dependence == Dependence::nothing;
    };
    for (const Slot& slot : block.steps[i].outputs) {
      if (!slot || own == Dependence::shapes || !std::ranges::all_of(readers[*slot], is_done_with))
        continue;
      block.steps[readers[*slot].empty() ? i : readers[*slot].back()].releases.push_back(*slot);
    }
  }
}

// Such a follower's other operand may be overwritten by the step that absorbs it.
void find_spent_operands(Block& block, Readers& readers) {
  // Of two steps that may absorb it, the earlier has the last word.
  for (std::size_t i = block.steps.size(); i-- > 0;) {
    for (const std::size_t next : block.steps[i].followers) {
      Step& follower = block.steps[next];
      const auto is_spent = [&](std::size_t slot) {
        return std::ranges::contains(follower.releases, slot) &&
               std::ranges::all_of(readers[slot],
                                   [&](std::size_t x) { return x < i || x == next; });
      };
      follower.reads_last = std::ranges::all_of(follower.reads, is_spent);
    }
  }
}

std::string description(const Block& block, const Step& step) {
  if (step.custom) return "custom " + *step.custom;
  if (step.dependence == Dependence::nothing) return "built-in, folded";
  if (step.dependence == Dependence::shapes) return "built-in, folded until a shape changes";
  if (step.defers) return "built-in, fused into its readers";
  std::vector<std::string> labels;
  labels.reserve(step.followers.size());
  for (const std::size_t next : step.followers) labels.push_back(block.steps[next].node->label());
  return labels.empty() ? "built-in" : "built-in, may be fused with " + join(labels, ", ");
}

class Planner {
 public:
  using Names = std::map<std::string_view, std::size_t>;

  Planner(Backend& backend, Plan& plan) : backend_(backend), plan_(plan) {}

  // The names and values are those of the graphs around this one.
  Block plan(const Graph& graph, Names names, ValueInfos values) {
    add_values(graph, values);
    Block block;
    for (const ValueInfo& input : graph.inputs) {
      block.parameters.push_back(new_slot(names, input.name, Dependence::data));
    }
    for (const auto& [name, tensor] : graph.initializers) add_constant(names, name, tensor);
    for (const Node& node : graph.nodes) {
      std::optional<CustomNode> custom = backend_.custom_node(node, values);
      if (!custom && node.op == "Constant") {
        add_constant(names, node.outputs.at(0), constant_value(node));
      } else {
        block.steps.push_back(plan(node, std::move(custom), names, values));
      }
    }
    for (const ValueInfo& output : graph.outputs)
      block.results.push_back(slot_of(names, output.name));
    optimize(block);
    return block;
  }

 private:
  static std::size_t slot_of(const Names& names, std::string_view name) {
    const auto found = names.find(name);
    if (found == names.end()) fail("the value '{}' is not defined", name);
    return found->second;
  }

  std::size_t new_slot(Names& names, std::string_view name, Dependence dependence) {
    if (dependence == Dependence::data) plan_.data_slots.push_back(plan_.slots.size());
    plan_.slots.emplace_back();
    dependences_.push_back(dependence);
    return names[name] = plan_.slots.size() - 1;
  }

  void add_constant(Names& names, std::string_view name, const Tensor& tensor) {
    const std::size_t slot = new_slot(names, name, Dependence::nothing);
    constants_[slot] = tensor;
    plan_.slots[slot] = {tensor.type(), tensor.shape(),
                         backend_.attach(tensor, Backend::Role::constant, 0), backend_.optimizes()};
  }

  [[nodiscard]] Dependence dependence_of(const Step& step) const {
    if (!backend_.optimizes() || step.custom || !step.bodies.empty() ||
        std::ranges::contains(random_operators(), step.node->op, &Operator::op))
      return Dependence::data;
    Dependence most = Dependence::nothing;
    for (const std::size_t slot : step.reads) most = std::max(most, dependences_[slot]);
    return reads_only_shape(*step.node) ? std::min(most, Dependence::shapes) : most;
  }

  Step plan(const Node& node, std::optional<CustomNode> custom, Names& names,
            const ValueInfos& values) {
    Step step{&node};
    if (custom) {
      step.function = std::move(custom->run);
      step.custom = std::move(custom->name);
    } else {
      const Operator* found = backend_.find(node.full_op());
      if (found == nullptr) fail("{} is not implemented", node.label());
      step.function = found->run;
      step.pointwise = found->pointwise;
    }
    for (const std::string& name : node.inputs) {
      step.inputs.push_back(name.empty() ? Slot() : step.reads.emplace_back(slot_of(names, name)));
    }
    for (const auto& [name, attribute] : node.attributes) {
      const auto* graph = std::get_if<std::shared_ptr<const Graph>>(&attribute);
      if (graph == nullptr || step.custom) continue;
      const Block& body = step.bodies.emplace_back(name, plan(**graph, names, values)).block;
      step.reads.append_range(body.results);
      for (const Step& inner : body.steps) step.reads.append_range(inner.reads);
    }
    step.dependence = dependence_of(step);
    for (const std::string& name : node.outputs) {
      step.outputs.push_back(name.empty() ? Slot() : new_slot(names, name, step.dependence));
    }
    return step;
  }

  void optimize(Block& block) const {
    if (backend_.optimizes())
      join_layer_normalizations(backend_, block, constants_, plan_.joined_nodes);
    // Constants come first, so that they are at hand when a step looks at its followers.
    std::ranges::stable_partition(
        block.steps, [](const Step& step) { return step.dependence == Dependence::nothing; });
    Readers readers = readers_in(block);
    if (backend_.optimizes()) {
      defer_pointwise_steps(block, readers);
      find_followers(block, readers);
    }
    find_last_readers(block, readers);
    find_spent_operands(block, readers);
    if (!backend_.trace) return;
    for (const Step& step : block.steps)
      backend_.trace(text("compile {}: {}", step.node->label(), description(block, step)));
  }

  Backend& backend_;
  Plan& plan_;
  Constants constants_;
  std::vector<Dependence> dependences_;  // By slot.
};

}  // namespace

Plan::Plan(Backend& backend, const Graph& graph) {
  main = Planner(backend, *this).plan(graph, {}, {});
  for (Step& step : main.steps) {
    if (step.dependence != Dependence::data) continue;
    for (const Slot& slot : step.outputs) {
      const auto result = std::ranges::find(main.results, slot);
      step.graph_outputs.push_back(
          result == main.results.end() ? Slot() : Slot(result - main.results.begin()));
    }
  }
}

}  // namespace plumb::sdk
