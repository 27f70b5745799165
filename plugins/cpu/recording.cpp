#include "plugins/cpu/recording.h"

#include <algorithm>
#include <map>
#include <utility>

namespace plumb::cpu {
namespace {

// A run that needs more is long enough not to notice the walk over its graph, or is a long loop.
constexpr std::size_t most_bytes = std::size_t{256} << 20;
constexpr std::size_t most_commands = 16384;

thread_local Recording* current = nullptr;

class Activation {
 public:
  explicit Activation(Recording* recording) : before_(std::exchange(current, recording)) {}
  Activation(const Activation&) = delete;
  Activation& operator=(const Activation&) = delete;
  ~Activation() { current = before_; }

 private:
  Recording* before_;
};

// Stands between a program and the host.
struct Relay {
  void run(sdk::Executable& program) {
    const plumb_reply reply{
        .struct_size = sizeof(plumb_reply),
        .context = this,
        .property =
            [](void* context, const char* key, const char* value) {
              const auto& self = *static_cast<const Relay*>(context);
              if (std::string_view(key) == "kernel") self.on_kernel(value);
              self.given.reply.property(self.given.reply.context, key, value);
            },
        .output =
            [](void* context, std::size_t index, std::int32_t type, std::size_t rank,
               const std::int64_t* shape) {
              const auto& self = *static_cast<const Relay*>(context);
              const plumb_reply& host = self.given.reply;
              void* known = self.on_output(index);
              return known != nullptr ? known : host.output(host.context, index, type, rank, shape);
            }};
    program.run({given.inputs, given.guard_bytes, reply});
  }

  const sdk::Run& given;
  std::function<void(const char*)> on_kernel;
  std::function<void*(std::size_t)> on_output;  // Null leaves it to the host.
};

bool has_bytes(const std::byte* memory, const std::vector<std::byte>& bytes) {
  return std::equal(bytes.begin(), bytes.end(), memory);
}

}  // namespace

struct Recording::Workspace {
  std::map<std::size_t, std::vector<std::shared_ptr<HostBuffer>>> idle;  // By size.
  std::size_t leases = 0;
};

class Recording::Lease : public HostBuffer {
 public:
  Lease(const std::shared_ptr<Workspace>& workspace, std::shared_ptr<HostBuffer> memory,
        std::size_t size)
      : workspace_(workspace), memory_(std::move(memory)), size_(size) {
    bytes = memory_->bytes;
    is_scratch = true;
    ++workspace->leases;
  }
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease() override {
    const std::shared_ptr<Workspace> workspace = workspace_.lock();
    if (!workspace) return;
    workspace->idle[size_].push_back(std::move(memory_));
    --workspace->leases;
  }

  std::shared_ptr<sdk::Buffer> backing() override { return memory_; }

 private:
  std::weak_ptr<Workspace> workspace_;
  std::shared_ptr<HostBuffer> memory_;
  std::size_t size_;
};

Recording* Recording::active() { return current; }

bool Recording::record(sdk::Executable& program, const sdk::Run& run) {
  workspace_ = std::make_shared<Workspace>();
  const Activation activation(this);
  Relay{run,
        [&](const char* name) {
          if (!std::ranges::contains(kernels_, std::string_view(name))) kernels_.emplace_back(name);
        },
        [&](std::size_t index) {
          outputs_.emplace_back().index = index;
          return nullptr;
        }}
      .run(program);
  // A replay would overwrite a value that a node has kept for later runs.
  return std::exchange(workspace_, nullptr)->leases == 0 && is_whole_;
}

bool Recording::replay(const sdk::Run& run) {
  run_ = &run;
  outputs_asked_ = 0;
  for (std::size_t i = 0; i < inputs_.size(); ++i) inputs_[i]->bytes = run.inputs[i].data();
  for (Counter& counter : counters_) counter.before = *counter.now;
  for (const auto& [input, bytes] : expected_inputs_) {
    if (!has_bytes(input->bytes, bytes)) return false;
  }
  for (Command& command : commands_) {
    if (!command()) return false;
  }
  for (const std::string& name : kernels_) run.name_kernel(name);
  return true;
}

// Up to the decision that differs the program does as before, so those outputs have their shapes.
void Recording::resume(sdk::Executable& program, const sdk::Run& run) {
  for (const Counter& counter : counters_) *counter.now = counter.before;
  const auto asked = std::span(outputs_).first(outputs_asked_);
  Relay{run, [](const char* /*name*/) {},
        [&](std::size_t index) {
          const auto found = std::ranges::find(asked, index, &Output::index);
          return found == asked.end() ? nullptr : found->buffer->bytes;
        }}
      .run(program);
}

void Recording::give_up() {
  is_whole_ = false;
  current = nullptr;
}

void Recording::spend(std::size_t bytes) {
  bytes_ += bytes;
  if (bytes_ > most_bytes) give_up();
}

void Recording::attach(const std::shared_ptr<HostBuffer>& buffer, const Tensor& host,
                       sdk::Backend::Role role) {
  using enum sdk::Backend::Role;
  if (role == constant) return spend(host.bytes().size());
  if (role == input) return inputs_.push_back(buffer);
  outputs_.back() = {outputs_.back().index, host.type(), host.shape(), buffer};
  add([this] {
    const Output& next = outputs_[outputs_asked_++];
    next.buffer->bytes = run_->output(next.index, next.type, next.shape).data();
    return true;
  });
}

std::shared_ptr<sdk::Buffer> Recording::allocate(std::size_t bytes) {
  const std::size_t size = capacity_for(bytes);
  std::vector<std::shared_ptr<HostBuffer>>& idle = workspace_->idle[size];
  if (idle.empty()) {
    idle.push_back(scratch(size));
    spend(size);
  }
  auto lease = std::make_shared<Lease>(workspace_, std::move(idle.back()), size);
  idle.pop_back();
  return lease;
}

void Recording::expect(const Value& value) {
  if (value.constant || value.buffer->reused) return;
  const auto memory = std::static_pointer_cast<HostBuffer>(pinned(value.buffer));
  std::vector bytes(memory->bytes, memory->bytes + byte_size(value.type, value.shape));
  const std::size_t size = bytes.size();
  if (!std::ranges::contains(inputs_, memory)) {
    add([memory, bytes = std::move(bytes)] { return has_bytes(memory->bytes, bytes); });
  } else if (std::pair entry(memory, std::move(bytes));
             !std::ranges::contains(expected_inputs_, entry)) {
    expected_inputs_.push_back(std::move(entry));
  }
  spend(size);
}

void Recording::add_counter(const std::shared_ptr<std::uint64_t>& counter) {
  if (!std::ranges::contains(counters_, counter, &Counter::now)) counters_.emplace_back(counter);
}

void Recording::add(Command command) {
  commands_.push_back(std::move(command));
  if (commands_.size() > most_commands) give_up();
}

bool Recording::perform(Command& command) {
  const Activation pause(nullptr);
  return command();
}

std::shared_ptr<sdk::Buffer> pinned(std::shared_ptr<sdk::Buffer> buffer) {
  if (!buffer) return buffer;
  std::shared_ptr<sdk::Buffer> backing = static_cast<HostBuffer&>(*buffer).backing();
  return backing ? pinned(std::move(backing)) : buffer;
}

Value pinned(Value value) {
  value.buffer = pinned(std::move(value.buffer));
  return value;
}

Address pinned(Address address) {
  address.buffer = pinned(std::move(address.buffer));
  return address;
}

sdk::Formula pinned(sdk::Formula formula) {
  formula.operands = pinned(std::move(formula.operands));
  return formula;
}

sdk::Accumulation pinned(sdk::Accumulation task) {
  for (Value* value : {&task.x, &task.y}) *value = pinned(*value);
  return task;
}

sdk::Combination pinned(sdk::Combination task) {
  for (Value* value : {&task.positions, &task.updates, &task.y}) *value = pinned(*value);
  return task;
}

}  // namespace plumb::cpu
