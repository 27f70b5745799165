#include "plugins/sdk/backend.h"

#include <algorithm>
#include <array>
#include <utility>

#include "models/parse_number.h"
#include "plugins/sdk/flag_property.h"
#include "plugins/sdk/operators/tables.h"
#include "plugins/sdk/program.h"
#include "plugins/sdk/shapes.h"
#include "plugins/sdk/window.h"

namespace plumb::sdk {
namespace {

const Operator* shared_operator(std::string_view op) {
  static const auto all = [] {
    std::map<std::string_view, const Operator*> rows;
    for (const Operators family :
         {attention_operators(), classical_operators(), control_flow_operators(),
          conversion_operators(), creation_operators(), indexing_operators(),
          linear_algebra_operators(), movement_operators(), normalization_operators(),
          pointwise_operators(), random_operators(), recurrent_operators(), reduction_operators(),
          resize_operators(), sampling_operators(), search_operators(), signal_operators(),
          training_operators(), window_operators()}) {
      for (const Operator& row : family) rows[row.op] = &row;
    }
    return rows;
  }();
  const auto found = all.find(op);
  return found == all.end() ? nullptr : found->second;
}

bool slides_window(std::string_view op) {
  constexpr std::array ops{"AveragePool", "Conv",    "ConvInteger", "ConvTranspose", "DeformConv",
                           "LpPool",      "MaxPool", "MaxUnpool",   "QLinearConv"};
  return std::ranges::contains(ops, op);
}

std::string decline_value(const Backend& backend, const Node& node, const std::string& name,
                          const ValueInfos& values) {
  const auto found = values.find(name);
  // Inference leaves some values untyped. Types are found as the graph runs, so that does no harm.
  if (found == values.end() || found->second.type == ElementType::undefined) return {};
  const ValueInfo& value = found->second;
  const bool windowed = slides_window(node.op);
  const bool lacks_f64 = !backend.has_f64() || (windowed && node.op.contains("Conv"));
  if (!is_numeric(value.type) || (value.type == ElementType::f64 && lacks_f64)) {
    return text("{} is not supported", name_of(value.type));
  }
  if (windowed && value.dimensions && value.dimensions->size() > 2 + Window::max_rank) {
    return text("at most {} spatial axes are supported", Window::max_rank);
  }
  const std::size_t most_axes = Broadcast::max_axes + 2;
  if (node.op.contains("MatMul") && value.dimensions && value.dimensions->size() > most_axes) {
    return text("at most {} axes are supported", most_axes);
  }
  if (node.op == "Gemm" && !is_real(value.type)) {
    for (const char* scale : {"alpha", "beta"}) {
      if (node.real(scale) != std::trunc(node.real(scale))) return "integers need whole scales";
    }
  }
  return {};
}

}  // namespace

ElementType Call::type(std::size_t index) const {
  if (!has_input(index)) fail("input {} is missing", index);
  return inputs[index]->type;
}

const Value& Call::input(std::size_t index) const {
  const ElementType element = type(index);
  Value& value = *inputs[index];
  if (dynamic_cast<const DeferredBuffer*>(value.buffer.get()) != nullptr)
    value = held(*this, element, value);
  return value;
}

const Value* Call::optional_input(std::size_t index) const {
  return has_input(index) ? &input(index) : nullptr;
}

Expression Call::operand(std::size_t index) const {
  return has_input(index) ? *inputs[index] : input(index);
}

Tensor Call::host_input(std::size_t index) const { return backend.read(input(index)); }

void Call::name_kernel(const std::string& name) const {
  run.name_kernel(name);
  if (backend.trace) backend.trace(text("kernel {}: {}", node.label(), name));
}

bool Call::is_graph_output(std::size_t index) const {
  return index < graph_outputs.size() && graph_outputs[index];
}

const Value& Call::output(std::size_t index, ElementType type, const Shape& shape) {
  if (!is_numeric(type)) fail("{} is not supported", name_of(type));
  const auto graph_output = index < graph_outputs.size() ? graph_outputs[index] : std::nullopt;
  auto buffer = graph_output ? backend.attach(run.output(*graph_output, type, shape),
                                              Backend::Role::output, run.guard_bytes)
                             : backend.allocate(type, shape);
  buffer->graph_output = graph_output;
  return outputs.at(index) = {type, shape, std::move(buffer)};
}

void run_shared(Call& call) { shared_operator(call.node.full_op())->run(call); }

std::optional<std::int64_t> number_property(const OpenOptions& options, const std::string& key,
                                            std::int64_t lowest, std::int64_t highest) {
  if (!options.properties.contains(key)) return std::nullopt;
  const std::string given = options.property(key);
  const std::optional<std::int64_t> number = parse_number<std::int64_t>(given);
  if (!number || *number < lowest || *number > highest) {
    fail("{} must be a number from {} to {}, not '{}'", key, lowest, highest, given);
  }
  return number;
}

Backend::Backend(const OpenOptions& options)
    : optimizes_(flag_property(options, "OPTIMIZE", true)) {}

const Operator* Backend::find(std::string_view op) const {
  const auto own = std::ranges::find(operators(), op, &Operator::op);
  return own == operators().end() ? shared_operator(op) : &*own;
}

std::string Backend::decline_reason(const Node& node, const ValueInfos& values) const {
  try {
    if (custom_node(node, values)) return {};
  } catch (const Unsupported& error) {
    return text("{}: {}", node.label(), error.what());
  }
  const Operator* found = find(node.full_op());
  if (node.full_op() != "Constant" &&
      (found == nullptr || node.version() < found->oldest_version)) {
    return text("{} is not implemented", node.label());
  }
  if (node.op == "TreeEnsemble" && node.integer("post_transform") > 2) {
    return text("{}: SOFTMAX_ZERO and PROBIT are not supported", node.label());
  }
  for (const auto* names : {&node.inputs, &node.outputs}) {
    for (const std::string& name : *names) {
      if (name.empty()) continue;
      const std::string reason = decline_value(*this, node, name, values);
      if (!reason.empty()) return text("{}: {}", node.label(), reason);
    }
  }
  return {};
}

std::unique_ptr<Executable> Backend::compile(Model model) {
  return std::make_unique<Program>(*this, std::move(model));
}

Expression Backend::advance(const std::shared_ptr<std::uint64_t>& counter, std::int64_t count) {
  return std::exchange(*counter, *counter + count);
}

std::optional<CustomNode> Backend::custom_node(const Node& /*node*/,
                                               const ValueInfos& /*values*/) const {
  return std::nullopt;
}

}  // namespace plumb::sdk
