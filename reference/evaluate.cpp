#include "reference/evaluate.h"

#include <algorithm>
#include <atomic>
#include <map>
#include <memory_resource>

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
struct ShorterFirst {
  bool operator()(std::string_view a, std::string_view b) const {
    if (a.size() != b.size()) return a.size() < b.size();
    return std::ranges::lexicographical_compare(a.rbegin(), a.rend(), b.rbegin(), b.rend());
  }
};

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
    for (const ValueInfo& output : graph.outputs) ++slots_[output.name].times_given_out;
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
    Slot& slot = slots_[name];
    slot.value = std::move(value);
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
    std::vector<Value> outputs;
    outputs.reserve(graph_.outputs.size());
    for (const ValueInfo& output : graph_.outputs) {
      Slot& slot = slots_[output.name];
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
    std::optional<Value> value;
    int times_given_out = 0;
    Value* operand = nullptr;     // The value as later nodes see it.
    std::unique_ptr<Value> copy;  // For them, of a value that is also given out.
  };

  [[nodiscard]] Value& operand(std::string_view name) const {
    const auto found = slots_.find(name);
    std::optional<Value>* own = found == slots_.end() ? nullptr : &found->second.value;
    if (own == nullptr || !own->has_value()) {
      if (outer_ == nullptr) fail("the value '{}' is not defined", name);
      return outer_->operand(name);
    }
    Slot& slot = found->second;
    if (slot.operand != nullptr) return *slot.operand;
    Value& value = **own;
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
  }

  Session& session_;
  const Graph& graph_;
  const Scope* outer_;

  // Most graphs have a few values, whose slots then need no allocation.
  std::array<std::byte, 2560> first_slots_;
  std::pmr::monotonic_buffer_resource memory_{first_slots_.data(), first_slots_.size(),
                                              std::pmr::new_delete_resource()};
  mutable std::pmr::map<std::string_view, Slot, ShorterFirst> slots_{&memory_};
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
