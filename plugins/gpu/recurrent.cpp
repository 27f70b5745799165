#include "plugins/sdk/recurrent.h"

#include <algorithm>
#include <array>

#include "plugins/gpu/launch.h"
#include "plugins/sdk/operands.h"

namespace plumb::gpu {
namespace {

using enum ElementType;
using sdk::View;

// In the order of kernels/parameters.h.
constexpr std::array<std::string_view, 3> function_names{"Sigmoid", "Tanh", "Relu"};

int number_of(const sdk::GateFunction& function) {
  return static_cast<int>(std::ranges::find(function_names, function.op) - function_names.begin());
}

// Each item reads all the weights in each step. Beyond this many for a compute unit, a matrix
// product for each step repays its launches.
constexpr std::int64_t most_weights = 1 << 19;

bool suits_one_kernel(const Call& call, const sdk::Recurrence& recurrence) {
  const auto [batch, size] = sdk::extents<2>({f32, recurrence.initial.hidden.shape()});
  const std::int64_t turns = divide_up(batch, gpu_of(call).compute_units());
  return recurrence.inputs.type == f32 && recurrence.inputs.size() > 0 &&
         size <= MAX_RECURRENT_SIZE && turns * recurrence.gates * size * size <= most_weights &&
         std::ranges::all_of(recurrence.functions, [](const sdk::GateFunction& function) {
           return number_of(function) < std::ssize(function_names);
         });
}

sdk::RecurrentState take_steps(const Call& call, const sdk::Recurrence& recurrence) {
  if (!suits_one_kernel(call, recurrence)) return step_by_step(call, recurrence);
  const auto [steps, batch, columns] = sdk::extents<3>(recurrence.inputs);
  const std::int64_t size = call.input(2).shape[2];
  const auto checked = [&](ElementType type, const sdk::Expression& given, const Shape& shape) {
    Value value = compute(call, type, given);
    expect_shape(value, shape);
    return value;
  };
  const auto own = [&](std::size_t input) {
    return View(call.input(input)).at(0, recurrence.direction);
  };
  expect_shape(recurrence.inputs, {steps, batch, recurrence.gates * size});
  const Value weights = checked(f32, own(2).transposed({1, 0}), {size, columns});
  const Value biases = call.has_input(3) ? checked(f32, own(3), {2 * columns}) : Value();
  const Value lengths = call.has_input(4) ? checked(i32, call.input(4), {batch}) : Value();
  const Value peepholes = call.has_input(7) ? checked(f32, own(7), {3 * size}) : Value();
  const Value first_hidden = checked(f32, recurrence.initial.hidden, {batch, size});
  const Value first_cell = checked(f32, recurrence.initial.cell, {batch, size});
  const Value hidden = allocate(call, f32, {batch, size});
  const Value cell = allocate(call, f32, {batch, size});
  const Value y = recurrence.y ? allocate(call, f32, {steps, batch, size}) : Value();

  const Node& node = call.node;
  RecurrentLayer layer{.gates = recurrence.gates,
                       .steps = to_int(steps),
                       .batch = to_int(batch),
                       .size = to_int(size),
                       .backwards = recurrence.backwards ? 1 : 0,
                       .resets_late = node.integer_or("linear_before_reset", 0) != 0 ? 1 : 0,
                       .couples_gates = node.integer_or("input_forget", 0) != 0 ? 1 : 0,
                       .clip = node.real_or("clip", infinity)};
  std::ranges::transform(recurrence.functions, layer.functions, number_of);
  const Gpu& gpu = gpu_of(call);
  const KernelSource source{
      {"recurrent/recurrence.cl"}, "recurrence", gpu.exact_division(), gpu.wide_group()};
  launch(call, source, batch * source.group_size,
         {layer, recurrence.inputs, weights, biases, lengths, peepholes, first_hidden, first_cell,
          hidden, cell, y});
  if (const auto& target = recurrence.y) assign(call, *target, y);
  return {hidden, cell};
}

}  // namespace

void recurrent(Call& call) { run_recurrent(call, take_steps); }

}  // namespace plumb::gpu
