#pragma once

#include <limits>

#include "plugins/gpu/gpu.h"
#include "plugins/gpu/operators.h"
#include "plugins/sdk/shapes.h"
#include "plugins/sdk/window.h"

namespace plumb::gpu {

inline Gpu& gpu_of(const Call& call) { return static_cast<Gpu&>(call.backend); }

inline std::int64_t divide_up(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }

// Throws when the number does not fit.
int to_int(std::int64_t number);

Divisor divisor(std::int64_t value);
Window pack(const sdk::Window& window);
Broadcast pack(const sdk::Broadcast& broadcast);

// "-DT=f32"
std::string define_type(ElementType type);

Activation pack(const sdk::Epilogue& epilogue);

// A tensor, which may be absent, a number or a struct of kernels/parameters.h.
class Argument {
 public:
  // NOLINTBEGIN(google-explicit-constructor): a launch lists its arguments in braces.
  Argument(const Value* value)
      : memory_(value == nullptr || !value->buffer ? nullptr : memory_of(*value)) {}
  Argument(const Value& value) : Argument(&value) {}
  Argument(std::int64_t number) : number_(to_int(number)), kind_(Kind::number) {}
  Argument(ElementType type) : Argument(static_cast<std::int64_t>(type)) {}
  template <class Struct>
    requires std::is_class_v<Struct> && std::is_trivially_copyable_v<Struct>
  Argument(const Struct& value) : bytes_(std::as_bytes(std::span(&value, 1))), kind_(Kind::bytes) {}
  // NOLINTEND(google-explicit-constructor)

  void set(cl_kernel kernel, cl_uint index) const;

 private:
  enum class Kind : std::uint8_t { memory, number, bytes };

  cl_mem memory_ = nullptr;
  int number_ = 0;
  std::span<const std::byte> bytes_;
  Kind kind_ = Kind::memory;
};

using Arguments = std::vector<Argument>;

// Queues at least `items` work-items.
void enqueue_kernel(Gpu& gpu, cl_kernel kernel, int group_size, std::int64_t items,
                    const Arguments& arguments);

// The same for a node. The host knows the kernel by `name`, or else by its entry.
void launch(const Call& call, const KernelSource& source, std::int64_t items,
            const Arguments& arguments, const std::string& name = {});

}  // namespace plumb::gpu
