#include "reference/evaluate.h"

#include <algorithm>
#include <atomic>
#include <memory_resource>
#include <unordered_map>

#include "models/schema.h"
#include "reference/folding.h"
#include "reference/interception.h"
#include "reference/strips.h"
#include "reference/time_limit.h"

namespace plumb::reference {
namespace {

using Clock = std::chrono::steady_clock;

std::atomic<double> most_seconds = 60;

// What the scopes of one evaluation share.
struct Session {
  const Options& options;
  Evaluation& evaluation;
  const Intercept& intercept;
  std::optional<Clock::time_point> first_subgraph;

  void check_time() {
    const Clock::time_point now = Clock::now();
    if (!first_subgraph) first_subgraph = now;
    const double limit = most_seconds;
    if (std::chrono::duration<double>(now - *first_subgraph).count() > limit) {
      fail("the reference has not finished within {} s: does a loop never end?", limit);
    }
  }
};

// Most names differ in length or near their end, and are too short to repay a call of memcmp.
bool same_name(std::string_view a, std::string_view b) {
  return a.size() == b.size() && std::equal(a.rbegin(), a.rend(), b.rbegin());
}

// It stays verbatim, since it is stored already.
Value rounded_often(const Tensor& constant, int roundings) {
  Value value = Value::of(constant);
  const double relative = roundings * info(value.type).format.unit_roundoff();
  map_bounds(value, [relative](Estimate x) { return relative * finite_size(x.value); });
  if (all_zero(value.bound)) value.bound.clear();
  return value;
}

// A device may round a value between nodes or keep it wide, so the bound must cover both.
void store_between_nodes(Value& value) {
  value.allow_storing();
  value.lowest = -infinity;
  value.highest = infinity;
  if (all_zero(value.bound)) value.bound.clear();
}

}  // namespace

// The values of one graph by name, and through `outer` those of the graphs around it.
class Scope {
 public:
  Scope(Session& session, const Graph& graph, const Scope* outer)
      : session_(session), graph_(graph), outer_(outer) {
    std::size_t names = graph.inputs.size() + graph.initializers.size() + graph.outputs.size();
    for (const Node& node : graph.nodes) names += node.outputs.size();
    slots_.reserve(names);
    if (names > few_names) places_.emplace();
    for (const ValueInfo& output : graph.outputs) ++slot_for(output.name).times_given_out;
  }

  void define(std::string_view name, Value&& value) {
    // An empty tensor takes no memory, but a loop over its other axes still takes time.
    if (value.size() == 0) {
      Shape others = value.shape;
      std::erase(others, 0);
      if (element_count(others) > std::int64_t{1} << 28) {
        fail("the shape {} is too large", to_string(value.shape));
      }
    }
    Slot& slot = slot_for(name);
    slot.value.emplace(std::move(value));
    slot.operand = nullptr;
  }

  // Once the inputs are defined.
  std::vector<Value> run() {
    const auto folded = roundings_from_folding(graph_);
    for (const auto& [name, tensor] : graph_.initializers) {
      const auto roundings = folded.find(name);
      define(name, roundings == folded.end() ? Value::view(tensor)
                                             : rounded_often(tensor, roundings->second));
    }
    Call::Inputs inputs;
    for (const Node& node : graph_.nodes) run(node, inputs);
    Outputs outputs = std::move(last_outputs_);
    outputs.reserve(graph_.outputs.size());
    for (const ValueInfo& output : graph_.outputs) {
      Slot& slot = slot_for(output.name);
      if (slot.value && slot.times_given_out == 1) {
        outputs.push_back(std::move(*slot.value));
      } else {
        outputs.push_back(operand(output.name));
      }
      outputs.back().widen();
    }
    return outputs;
  }

 private:
  friend struct Call;

  struct Slot {
    explicit Slot(std::string_view own) : name(own) {}

    std::string_view name;
    std::optional<Value> value;
    int times_given_out = 0;
    Value* operand = nullptr;     // The value as later nodes see it.
    std::unique_ptr<Value> copy;  // For them, of a value that is also given out.
  };

  // Up to so many, a search is quicker than a table.
  static constexpr std::size_t few_names = 24;

  [[nodiscard]] Slot* find(std::string_view name) const {
    if (places_) {
      const auto found = places_->find(name);
      return found == places_->end() ? nullptr : found->second;
    }
    for (Slot& slot : slots_) {
      if (same_name(slot.name, name)) return &slot;
    }
    return nullptr;
  }

  Slot& slot_for(std::string_view name) {
    if (Slot* found = find(name)) return *found;
    Slot& slot = slots_.emplace_back(name);
    if (places_) places_->emplace(name, &slot);
    return slot;
  }

  [[nodiscard]] Value& operand(std::string_view name) const {
    Slot* found = find(name);
    if (found == nullptr || !found->value) {
      if (outer_ == nullptr) fail("the value '{}' is not defined", name);
      return outer_->operand(name);
    }
    Value& value = *found->value;
    Slot& slot = *found;
    if (slot.operand != nullptr) return *slot.operand;
    slot.operand = &value;
    // Items were stored on their way into a container.
    if (value.verbatim || (value.reals.empty() && value.bound.empty())) return value;
    if (slot.times_given_out == 1) {
      slot.copy = std::make_unique<Value>(value);
      slot.operand = slot.copy.get();
    }
    store_between_nodes(*slot.operand);
    return *slot.operand;
  }

  // `room` is the last node's list of inputs, whose memory serves again.
  void run(const Node& node, Call::Inputs& room) {
    const Operator* entry = find_operator(node);
    if (entry == nullptr) throw Unsupported(decline_reason(node));
    Call call{node, session_.options, session_.evaluation, *this, std::move(room)};
    call.inputs.resize(node.inputs.size());
    types_.resize(node.inputs.size());
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      Value* input = node.inputs[i].empty() ? nullptr : &operand(node.inputs[i]);
      call.inputs[i] = input;
      types_[i] = input == nullptr ? ElementType::undefined : input->type;
      if (input == nullptr) continue;
      if (input->choice) call.undecidable("an input has several right values");
      if (session_.intercept) input->widen();
    }
    Outputs outputs;
    try {
      if (node.schema != nullptr) node.schema->check_types(types_);
      outputs = session_.intercept ? session_.intercept(call) : entry->evaluate(call);
    } catch (const Unsupported&) {
      throw;
    } catch (const Error& error) {
      fail("{}: {}", node.label(), error.what());
    }
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (node.has_output(i)) define(node.outputs[i], std::move(outputs[i]));
    }
    room = std::move(call.inputs);
    outputs.clear();
    last_outputs_ = std::move(outputs);
  }

  Session& session_;
  const Graph& graph_;
  const Scope* outer_;

  // Most graphs have a few values, whose slots then need no allocation.
  std::array<std::byte, 3072> first_slots_;
  std::pmr::monotonic_buffer_resource memory_{first_slots_.data(), first_slots_.size(),
                                              std::pmr::new_delete_resource()};
  mutable std::pmr::vector<Slot> slots_{&memory_};  // With room for all, so that none moves.
  std::optional<std::unordered_map<std::string_view, Slot*>> places_;
  Outputs last_outputs_;  // Empty. Its memory serves the graph's outputs.
  std::pmr::vector<ElementType> types_{&memory_};
};

std::vector<Value> Call::run(const Graph& subgraph, std::vector<Value> arguments) const {
  if (arguments.size() != subgraph.inputs.size()) {
    fail("the graph '{}' has {} inputs, but {} were given", subgraph.name, subgraph.inputs.size(),
         arguments.size());
  }
  scope.session_.check_time();
  // A fault may run a node with options and an evaluation of its own.
  Session session{options, evaluation, scope.session_.intercept, scope.session_.first_subgraph};
  Scope inner(session, subgraph, &scope);
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    inner.define(subgraph.inputs[i].name, std::move(arguments[i]));
  }
  return inner.run();
}

const Graph& Call::graph() const { return scope.graph_; }

const Value& Call::value(std::string_view name) const {
  Value& found = scope.operand(name);
  found.widen();
  return found;
}

void limit_time(std::chrono::duration<double> limit) { most_seconds = limit.count(); }

Evaluation evaluate(const Graph& graph, std::span<const Tensor> inputs, const Options& options) {
  return evaluate_through({}, graph, inputs, options);
}

Evaluation evaluate_through(const Intercept& intercept, const Graph& graph,
                            std::span<const Tensor> inputs, const Options& options) {
  if (inputs.size() != graph.inputs.size()) {
    fail("the model has {} inputs, but {} were given", graph.inputs.size(), inputs.size());
  }
  Evaluation evaluation;
  Session session{options, evaluation, intercept};
  Scope scope(session, graph, nullptr);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    graph.inputs[i].check(inputs[i]);
    scope.define(graph.inputs[i].name, Value::view(inputs[i]));
  }
  evaluation.outputs = scope.run();
  return evaluation;
}

}  // namespace plumb::reference
