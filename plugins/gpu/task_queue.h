#pragma once

#include "plugins/gpu/opencl.h"
#include "plugins/gpu/parameters.h"
#include "plugins/sdk/formula.h"

namespace plumb::gpu {

class Gpu;

// Formulas and accumulations on their way to kernels/formula/tasks.cl. A launch costs more than a
// small one does, so those wait for each other, and one work-group runs them in turn.
class TaskQueue {
 public:
  explicit TaskQueue(Gpu& gpu) : gpu_(gpu) {}

  // With `steps`, the defines that spell it out, the formula runs in a build of its own.
  void add(const sdk::Formula& formula, const std::string& steps);

  // Accumulates each chunk of each line: to one total, or onwards from the total before it.
  void add(const sdk::Accumulation& accumulation, std::int64_t chunk, const sdk::Value* totals);

  // Must come before any other command.
  void flush();

  void clear() { waiting_ = {}; }

 private:
  struct Launch {
    std::vector<Task> tasks;
    std::vector<FormulaStep> steps;
    std::vector<FormulaAxis> axes;
    std::vector<sdk::Value> operands;
    bool needs_doubles = false;
    bool needs_library = false;
    cl_kernel kernel = nullptr;
    std::int64_t items = 1;
  };

  [[nodiscard]] bool is_small(std::int64_t count, std::int64_t steps) const;

  // Makes room for a task, and returns the numbers of its operands.
  std::vector<int> admit(bool small, std::size_t steps, std::span<const sdk::Value> operands);

  // Builds the kernel at once, so that a failure names the node.
  void append(const Task& task, bool small, const std::string& steps = {});

  Gpu& gpu_;
  Launch waiting_;
};

}  // namespace plumb::gpu
