#include "plugins/gpu/launch.h"

namespace plumb::gpu {
namespace {

// All of the formula but its shapes and constants, as calls of the kernel's STEP.
std::string spelled_out(const sdk::Formula& formula) {
  std::string steps = " -DSTEPS=";
  for (std::size_t i = 0; i < formula.code.size(); ++i) {
    const sdk::Instruction& step = formula.code[i];
    steps += text("STEP({})",
                  join(Integers{static_cast<int>(i), step.operation, static_cast<int>(step.domain),
                                static_cast<int>(step.type), step.operand, step.arguments[0],
                                step.arguments[1], step.arguments[2], std::ssize(step.walk.axes)},
                       ","));
  }
  return steps;
}

}  // namespace

void Gpu::evaluate(const Call& call, const sdk::Formula& formula) {
  if (formula.count > most_elements)
    fail("{} elements are too many for 32-bit indices", formula.count);

  // One build interprets any formula. A formula gets its own once it has cost about as much.
  const std::int64_t work = formula.count * std::ssize(formula.code);
  std::string steps;
  if (optimizes() && work >= compile_after_ / 1024) {
    steps = spelled_out(formula);
    std::int64_t& interpreted = interpreted_work_[steps];
    interpreted += work;
    if (interpreted <= compile_after_) steps.clear();
  }
  tasks_.add(formula, steps);
  call.name_kernel(steps.empty() ? "formula" : "compiled_formula");
}

void Gpu::accumulate(const Call& call, const sdk::Accumulation& accumulation) {
  constexpr std::int64_t chunk = 32;
  const auto& [operation, running, outer, length, inner, x, y] = accumulation;
  call.name_kernel("accumulate");
  if (length <= 2 * chunk) return tasks_.add(accumulation, length, nullptr);
  const std::int64_t chunks = (length + chunk - 1) / chunk;
  const Value totals = sdk::allocate(call, x.type, {outer, chunks, inner});
  tasks_.add({operation, false, outer, length, inner, x, totals}, chunk, nullptr);
  const Value combined = running ? sdk::allocate(call, x.type, totals.shape) : y;
  accumulate(call, {operation, running, outer, chunks, inner, totals, combined});
  if (running) tasks_.add(accumulation, chunk, &combined);
}

}  // namespace plumb::gpu
