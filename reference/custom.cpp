#include "reference/custom.h"

#include <algorithm>

#include "models/functions.h"
#include "reference/accumulation.h"

namespace plumb::reference {
namespace {

using Class = Accuracy::Class;
using WideTensors = std::vector<WideTensor>;

// The bounds are those of the body's operators, one after the other.
Outputs evaluate_function(const Call& call) {
  const Node& node = call.node;
  Outputs named = call.run(expand_function(node, opset_of_function(*node.custom)).graph);
  Outputs outputs(node.outputs.size());
  for (std::size_t i = 0, next = 0; i < outputs.size(); ++i) {
    if (node.has_output(i)) outputs[i] = std::move(named.at(next++));
  }
  return outputs;
}

// The author's evaluation, on inputs whose reals are change(input, element).
WideTensors evaluate_on(const Call& call,
                        const std::function<double(const Value&, std::size_t)>& change) {
  WideTensors inputs;
  inputs.reserve(call.inputs.size());
  for (const Value* input : call.all_inputs()) {
    WideTensor& wide =
        inputs.emplace_back(TensorType{input->type, input->shape}, input->reals, input->integers);
    for (std::size_t i = 0; i < wide.reals.size(); ++i) wide.reals[i] = change(*input, i);
  }
  return call.node.custom->evaluate(call.node.attributes, inputs);
}

// How far an input may be from its value: by earlier roundings, or by being flushed to zero.
double uncertainty(const Value& x, std::size_t i) {
  const double magnitude = std::abs(x.reals[i]);
  return x.bound_at(i) + (magnitude < flush_limit(x.type) ? magnitude : 0);
}

bool is_uncertain(const Value* x) {
  for (std::size_t i = 0; i < x->reals.size(); ++i) {
    if (uncertainty(*x, i) > 0) return true;
  }
  return false;
}

void bound_pointwise(const Call& call, Outputs& outputs) {
  const Accuracy& accuracy = call.node.custom->accuracy;
  for (Value& y : outputs) {
    const double relative =
        2 * accuracy.ulps *
            call.profile().roundoff(y.type == ElementType::f64 ? y.type : ElementType::f32) +
        call.profile().function_error;
    for (std::size_t i = 0; i < y.reals.size(); ++i) {
      if (!std::isfinite(y.reals[i])) continue;
      y.widen_bound(i, relative * std::abs(y.reals[i]) + accuracy.floor);
    }
  }
  // Each uncertain input is moved to both ends of its interval.
  for (const Value* moved : call.all_inputs()) {
    if (!is_uncertain(moved)) continue;
    const auto shifted = [&](double sign) {
      return evaluate_on(call, [&](const Value& x, std::size_t i) {
        return x.reals[i] + (&x == moved ? sign * uncertainty(x, i) : 0);
      });
    };
    const WideTensors low = shifted(-1);
    const WideTensors high = shifted(1);
    for (std::size_t k = 0; k < outputs.size(); ++k) {
      Value& y = outputs[k];
      if (y.reals.empty()) call.needs_exact(*moved);
      for (std::size_t i = 0; i < y.reals.size(); ++i) {
        if (!std::isfinite(y.reals[i])) continue;
        y.widen_bound(
            i, std::abs(low[k].reals[i] - y.reals[i]) + std::abs(high[k].reals[i] - y.reals[i]));
      }
    }
  }
}

// The same sum over magnitudes gives the scale of its rounding errors.
void bound_accumulation(const Call& call, Outputs& outputs) {
  const WideTensors plain =
      evaluate_on(call, [](const Value& x, std::size_t i) { return std::abs(x.reals[i]); });
  const WideTensors widest = evaluate_on(
      call, [](const Value& x, std::size_t i) { return std::abs(x.reals[i]) + uncertainty(x, i); });
  std::vector<TensorType> operands;
  operands.reserve(call.inputs.size());
  for (const Value* input : call.all_inputs()) operands.push_back({input->type, input->shape});
  const std::int64_t roundings =
      call.node.custom->accuracy.terms(call.node.attributes, operands) + 1;
  for (std::size_t k = 0; k < outputs.size(); ++k) {
    Value& y = outputs[k];
    for (std::size_t i = 0; i < y.reals.size(); ++i) {
      const double magnitude = std::abs(widest[k].reals[i]);
      if (!(magnitude <= call.profile().accumulator(y.type).max)) y.leave_undefined(i);
      y.widen_bound(i, accumulation_error(call, y.type, roundings) * magnitude +
                           std::abs(widest[k].reals[i] - plain[k].reals[i]) +
                           2 * flush_limit(y.type) * static_cast<double>(roundings));
    }
  }
}

Outputs evaluate_definition(const Call& call) try {
  const Class kind = call.node.custom->accuracy.kind;
  Outputs outputs;
  for (WideTensor& y :
       evaluate_on(call, [](const Value& x, std::size_t i) { return x.reals[i]; })) {
    outputs.push_back({y.type, y.shape, std::move(y.reals), std::move(y.integers)});
  }
  for (const Value* input : call.all_inputs()) {
    if (kind == Class::exact || !is_real(input->type)) call.needs_exact(*input);
  }
  if (kind == Class::pointwise) bound_pointwise(call, outputs);
  if (kind == Class::accumulation) bound_accumulation(call, outputs);
  return outputs;
} catch (const Error&) {
  throw;
} catch (const std::exception& error) {
  throw Error(error.what());
}

}  // namespace

const Operator* find_custom_operator(const Node& node) {
  static constexpr Operator definition{"", 0, evaluate_definition};
  static constexpr Operator function{"", 0, evaluate_function};
  if (node.custom->reference) return &definition;
  return node.custom->function ? &function : nullptr;
}

}  // namespace plumb::reference
