#include "plugins/sdk/program.h"

#include <algorithm>
#include <utility>

#include "models/error.h"
#include "models/schema.h"

namespace plumb::sdk {
namespace {

// One run of a plan.
class Execution {
 public:
  Execution(Backend& backend, Plan& plan, const Run& run)
      : backend_(backend), plan_(plan), run_(run), slots_(plan.slots) {}
  Execution(const Execution&) = delete;
  Execution& operator=(const Execution&) = delete;
  ~Execution() {
    for (const std::size_t slot : plan_.data_slots) slots_[slot].buffer = nullptr;
  }

  std::vector<Value> run(Block& block, const std::vector<Value>& arguments) {
    if (arguments.size() != block.parameters.size())
      fail("the graph has {} inputs", block.parameters.size());
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      slots_[block.parameters[i]] = arguments[i];
      slots_[block.parameters[i]].constant = false;
    }
    std::vector<bool> absorbed(block.steps.size());
    for (std::size_t i = block.folded; i < block.steps.size(); ++i) {
      Step& step = block.steps[i];
      if (!absorbed[i] && !is_up_to_date(step)) {
        for (const std::size_t next : std::span(step.followers).first(run(block, step)))
          absorbed[next] = true;
      }
      for (const std::size_t slot : step.releases) slots_[slot].buffer = nullptr;
      if (step.dependence == Dependence::nothing) block.folded = i + 1;
    }
    std::vector<Value> results;
    results.reserve(block.results.size());
    for (const std::size_t slot : block.results) results.push_back(slots_[slot]);
    return results;
  }

 private:
  // All that a step's result depends on, if that is not data.
  [[nodiscard]] std::vector<Value> key_of(const Step& step) const {
    std::vector<Value> key;
    if (step.dependence == Dependence::nothing) return key;
    key.reserve(step.reads.size());
    for (const std::size_t slot : step.reads) key.push_back(slots_[slot]);
    if (reads_only_shape(*step.node)) key.at(0).buffer = nullptr;
    return key;
  }

  [[nodiscard]] bool is_up_to_date(const Step& step) const {
    if (!step.last_inputs) return false;
    return std::ranges::equal(*step.last_inputs, step.reads, [&](const Value& last, auto slot) {
      return (!last.buffer || last.buffer == slots_[slot].buffer) &&
             last.shape == slots_[slot].shape;
    });
  }

  std::vector<Value*> inputs_of(const Step& step) {
    std::vector<Value*> inputs;
    inputs.reserve(step.inputs.size());
    for (const Slot& slot : step.inputs) inputs.push_back(slot ? &slots_[*slot] : nullptr);
    return inputs;
  }

  std::vector<Follower> followers_of(Block& block, const Step& step) {
    std::vector<Follower> followers;
    followers.reserve(step.followers.size());
    const Step* previous = &step;
    for (const std::size_t index : step.followers) {
      Step& next = block.steps[index];
      const std::size_t chained =
          std::ranges::find(next.inputs, previous->outputs[0]) - next.inputs.begin();
      followers.emplace_back(next.node, inputs_of(next), chained, &next.state_when_absorbed,
                             next.graph_outputs, next.reads_last);
      previous = &next;
    }
    return followers;
  }

  static void check_types(Step& step, const Call& call) {
    const auto type_of = [](const Value* x) {
      return x == nullptr ? ElementType::undefined : x->type;
    };
    if (step.node->schema == nullptr ||
        std::ranges::equal(call.inputs, step.checked_types, {}, type_of))
      return;
    std::vector<ElementType> types(call.inputs.size());
    std::ranges::transform(call.inputs, types.begin(), type_of);
    step.node->schema->check_types(types);
    step.checked_types = std::move(types);
  }

  // Returns how many of its followers the step absorbed.
  std::size_t run(Block& block, Step& step) {
    const Node& node = *step.node;
    Call call{backend_,
              run_,
              node,
              step.state,
              inputs_of(step),
              std::vector<Value>(step.outputs.size()),
              step.graph_outputs,
              step.defers,
              followers_of(block, step)};
    call.memo = &step.memo;
    call.run_body = [this, &step](std::string_view name, const std::vector<Value>& arguments) {
      for (auto& [attribute, body] : step.bodies) {
        if (attribute == name) return run(body, arguments);
      }
      fail("the attribute {} is missing", name);
    };
    if (backend_.trace) backend_.trace(text("run {}", node.label()));
    try {
      check_types(step, call);
      step.function(call);
    } catch (const std::exception& error) {
      fail("{}: {}", node.label(), error.what());
    }
    for (std::size_t i = 0; backend_.trace && i < call.absorbed; ++i) {
      backend_.trace(text("run {}: fused into {}", call.followers[i].node->label(), node.label()));
    }
    keep(call.absorbed == 0 ? step : block.steps[step.followers[call.absorbed - 1]], call.outputs);
    return call.absorbed;
  }

  void keep(Step& step, std::vector<Value>& outputs) {
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const Slot& slot = step.outputs[i];
      if (!slot) continue;
      Value& value = slots_[*slot] = std::move(outputs[i]);
      if (!value.buffer) fail("{}: output {} is not supported", step.node->label(), i);
      value.constant = step.dependence == Dependence::nothing;
      if (step.dependence != Dependence::data) value.buffer->reused = true;
    }
    if (step.dependence != Dependence::data) step.last_inputs = key_of(step);
  }

  Backend& backend_;
  Plan& plan_;
  const Run& run_;
  std::vector<Value>& slots_;
};

void execute(Backend& backend, const Graph& graph, Plan& plan, const Run& run) {
  if (run.inputs.size() != graph.inputs.size())
    fail("the model has {} inputs", graph.inputs.size());
  std::vector<Value> arguments;
  arguments.reserve(run.inputs.size());
  for (std::size_t i = 0; i < run.inputs.size(); ++i) {
    const Tensor& input = run.inputs[i];
    graph.inputs[i].check(input);
    arguments.emplace_back(input.type(), input.shape(),
                           backend.attach(input, Backend::Role::input, run.guard_bytes));
  }
  const std::vector<Value> results = Execution(backend, plan, run).run(plan.main, arguments);

  // Whatever no kernel wrote to the host's memory is copied there.
  for (std::size_t i = 0; i < results.size(); ++i) {
    const Value& result = results[i];
    if (result.buffer->graph_output == i) continue;
    backend.copy(result, {result.type, result.shape,
                          backend.attach(run.output(i, result.type, result.shape),
                                         Backend::Role::output, run.guard_bytes)});
  }
}

}  // namespace

Program::Program(Backend& backend, Model model) : backend_(backend), model_(std::move(model)) {
  const std::scoped_lock lock(backend_.mutex);
  plan_ = std::make_unique<Plan>(backend_, model_.graph);
}

Program::~Program() {
  // Buffers go back to the backend, which another program may be using.
  const std::scoped_lock lock(backend_.mutex);
  plan_.reset();
}

void Program::run(const Run& run) {
  const std::scoped_lock lock(backend_.mutex);
  if (!plan_) plan_ = std::make_unique<Plan>(backend_, model_.graph);
  backend_.start();
  try {
    execute(backend_, model_.graph, *plan_, run);
    backend_.finish();
  } catch (...) {
    backend_.abandon();
    // It counts on constants that were folded or packed by work that may never have been done.
    plan_.reset();
    throw;
  }
}

}  // namespace plumb::sdk
