#include "plugins/gpu/task_queue.h"

#include <algorithm>
#include <utility>

#include "plugins/gpu/launch.h"

namespace plumb::gpu {
namespace {

using enum ElementType;

Tensor joined_bytes(std::initializer_list<std::span<const std::byte>> parts) {
  std::int64_t size = 0;
  for (const auto part : parts) size += std::ssize(part);
  Tensor bytes(u8, {size});
  std::byte* end = bytes.data();
  for (const auto part : parts) end = std::ranges::copy(part, end).out;
  return bytes;
}

}  // namespace

void TaskQueue::add(const sdk::Formula& formula, const std::string& steps) {
  const int count = to_int(formula.count);
  const int step_count = to_int(std::ssize(formula.code));
  const bool small = steps.empty() && is_small(count, step_count);
  const std::vector<int> operands = admit(small, step_count, formula.operands);
  const int first_step = to_int(std::ssize(waiting_.steps));
  for (const sdk::Instruction& step : formula.code) {
    const bool bounded = step.operation == sdk::op_fetch || step.operation == sdk::op_scatter;
    const std::uint64_t number =
        bounded ? formula.operands[step.operand].size() : step.bits + step.walk.offset;
    const auto& axes = step.walk.axes;
    waiting_.steps.push_back({step.operation, static_cast<int>(step.domain),
                              static_cast<int>(step.type), operands[step.operand],
                              step.arguments[0], step.arguments[1], step.arguments[2],
                              to_int(std::ssize(waiting_.axes)), to_int(std::ssize(axes)),
                              axes.empty() ? 0 : to_int(axes.back().stride),
                              static_cast<unsigned>(number), static_cast<unsigned>(number >> 32)});
    for (std::size_t i = 0; i + 1 < axes.size(); ++i)
      waiting_.axes.push_back({divisor(axes[i].extent), to_int(axes[i].stride)});
    waiting_.needs_doubles |= step.domain == f64;
    waiting_.needs_library |= step.operation >= sdk::FIRST_LIBRARY_FUNCTION;
  }
  append({count, first_step, step_count}, small, steps);
}

void TaskQueue::add(const sdk::Accumulation& accumulation, std::int64_t chunk,
                    const Value* totals) {
  const auto& [operation, running, outer, length, inner, x, y] = accumulation;
  const std::int64_t chunks = divide_up(length, chunk);
  const int count = to_int(outer * chunks * inner);
  const bool small = is_small(count, chunk / 2);
  std::vector used{x, y};
  if (totals != nullptr) used.push_back(*totals);
  const std::vector<int> operands = admit(small, 0, used);
  waiting_.needs_doubles |= x.type == f64;
  append({.count = count,
          .operation = operation,
          .domain = static_cast<int>(x.type),
          .running = running ? 1 : 0,
          .length = to_int(length),
          .chunk = to_int(chunk),
          .chunks = divisor(chunks),
          .inner = divisor(inner),
          .x = operands[0],
          .y = operands[1],
          .totals = totals != nullptr ? operands[2] : -1},
         small);
}

bool TaskQueue::is_small(std::int64_t count, std::int64_t steps) const {
  constexpr std::int64_t steps_worth_a_launch = 48;
  return (divide_up(count, gpu_.wide_group()) - 1) * steps <= steps_worth_a_launch;
}

std::vector<int> TaskQueue::admit(bool small, std::size_t steps, std::span<const Value> operands) {
  if (!small || waiting_.tasks.size() == MAX_TASKS ||
      waiting_.steps.size() + steps > MAX_TASK_STEPS ||
      waiting_.operands.size() + operands.size() > MAX_TASK_OPERANDS) {
    flush();
  }
  // A task's own operands stay apart, so that one alone keeps the numbers it is compiled for.
  const std::size_t known = waiting_.operands.size();
  std::vector<int> numbers;
  numbers.reserve(operands.size());
  for (const Value& operand : operands) {
    const auto earlier = std::span(waiting_.operands).first(known);
    std::size_t number =
        std::ranges::find(earlier, operand.buffer, &Value::buffer) - earlier.begin();
    if (number == known) {
      // The host's memory may be gone by the time of the launch.
      memory_of(operand);
      number = waiting_.operands.size();
      waiting_.operands.push_back(operand);
    }
    numbers.push_back(static_cast<int>(number));
  }
  return numbers;
}

void TaskQueue::append(const Task& task, bool small, const std::string& steps) {
  waiting_.kernel = gpu_.kernel(
      {{"operations.h", "common/any_type.cl", "formula/formula.cl", "formula/accumulate.cl",
        "formula/tasks.cl"},
       "tasks",
       text("{}{}{}{}", gpu_.exact_division(), waiting_.needs_doubles ? " -DDOUBLES" : "",
            waiting_.needs_library ? " -DLIBRARY" : "", steps),
       gpu_.wide_group()});
  waiting_.tasks.push_back(task);
  if (!small) {
    waiting_.items = task.count;
    flush();
  }
}

void TaskQueue::flush() {
  if (waiting_.tasks.empty()) return clear();
  const Launch launch = std::exchange(waiting_, {});
  const Tensor bytes =
      joined_bytes({std::as_bytes(std::span(launch.tasks)), std::as_bytes(std::span(launch.steps)),
                    std::as_bytes(std::span(launch.axes))});
  const Value code{u8, bytes.shape(), gpu_.attach(bytes, Gpu::Role::constant, 0)};
  Arguments arguments{std::ssize(launch.tasks), std::ssize(launch.steps), code};
  for (std::size_t i = 0; i < MAX_TASK_OPERANDS; ++i)
    arguments.emplace_back(i < launch.operands.size() ? &launch.operands[i] : nullptr);
  enqueue_kernel(gpu_, launch.kernel, gpu_.wide_group(), launch.items, arguments);
}

}  // namespace plumb::gpu
