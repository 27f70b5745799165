#pragma once

// The kernels of one run, bound to their memory. Running them again gives the results for other
// data of the same shapes, without a walk over the graph and without building a formula.
//
// That holds only if the code between kernels saw no data. So every kernel goes through launch(),
// and every decision on data through holds() or expect(), which a replay checks again. Any other
// use of data() ends the recording, and the model then runs node by node.

#include <functional>

#include "plugins/cpu/memory.h"
#include "plugins/sdk/formula.h"

namespace plumb::cpu {

class Recording {
 public:
  // Returns false if a decision of the recorded run would now be another.
  using Command = std::move_only_function<bool()>;

  Recording() = default;
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;

  // The one that this thread is making, unless a kernel is running.
  static Recording* active();

  // Runs the program. Returns whether the run can be replayed.
  bool record(sdk::Executable& program, const sdk::Run& run);

  // For inputs of the recorded types and shapes. If it returns false, only resume() may follow.
  bool replay(const sdk::Run& run);

  // Runs the program from its start, into the outputs that the failed replay has asked for.
  void resume(sdk::Executable& program, const sdk::Run& run);

  // The rest is for the active one.
  void give_up();
  void attach(const std::shared_ptr<HostBuffer>& buffer, const Tensor& host,
              sdk::Backend::Role role);

  // Memory that a dead value of this run has left is used again, and nothing else ever uses it.
  std::shared_ptr<sdk::Buffer> allocate(std::size_t bytes);

  // The host has read the value, so a replay needs the same bytes there.
  void expect(const Value& value);

  // Kernels advance it, so a failed replay must put it back.
  void add_counter(const std::shared_ptr<std::uint64_t>& counter);

  void add(Command command);

  // Runs a kernel, whose own steps are not recorded.
  static bool perform(Command& command);

 private:
  struct Output {
    std::size_t index;
    ElementType type;
    Shape shape;
    std::shared_ptr<HostBuffer> buffer;
  };
  struct Counter {
    std::shared_ptr<std::uint64_t> now;
    std::uint64_t before = 0;
  };
  struct Workspace;
  class Lease;

  void spend(std::size_t bytes);

  std::vector<std::shared_ptr<HostBuffer>> inputs_;
  std::vector<Output> outputs_;  // In the order in which they are asked for.
  std::vector<std::pair<std::shared_ptr<HostBuffer>, std::vector<std::byte>>> expected_inputs_;
  std::vector<Command> commands_;
  std::vector<Counter> counters_;
  std::vector<std::string> kernels_;

  std::shared_ptr<Workspace> workspace_;  // While recording.
  std::size_t bytes_ = 0;
  bool is_whole_ = true;

  const sdk::Run* run_ = nullptr;  // While replaying.
  std::size_t outputs_asked_ = 0;
};

// The same memory, without keeping a later value of the run from using it.
std::shared_ptr<sdk::Buffer> pinned(std::shared_ptr<sdk::Buffer> buffer);
Value pinned(Value value);
Address pinned(Address address);
sdk::Formula pinned(sdk::Formula formula);
sdk::Accumulation pinned(sdk::Accumulation task);
sdk::Combination pinned(sdk::Combination task);

template <class Item>
std::pair<int, Item> pinned(const std::pair<int, Item>& numbered) {
  return {numbered.first, pinned(numbered.second)};
}

template <class Item>
std::vector<Item> pinned(std::vector<Item> items) {
  for (Item& item : items) item = pinned(item);
  return items;
}

// Gives test(operands...), on which the caller may base a decision. See launch().
template <class Test, class... Operands>
bool holds(Test test, const Operands&... operands) {
  if (Recording::active() == nullptr) return test(operands...);
  Recording::Command command = [test = std::move(test), ... kept = pinned(operands)]() mutable {
    return test(kept...);
  };
  const bool result = Recording::perform(command);
  if (Recording* recording = Recording::active()) {
    if (!result) command = [failing = std::move(command)]() mutable { return !failing(); };
    recording->add(std::move(command));
  }
  return result;
}

// Runs kernel(operands...), now and in each replay. It captures by value, and reaches memory only
// through its operands.
template <class Kernel, class... Operands>
void launch(Kernel kernel, const Operands&... operands) {
  holds(
      [kernel = std::move(kernel)](const Operands&... given) mutable {
        kernel(given...);
        return true;
      },
      operands...);
}

}  // namespace plumb::cpu
