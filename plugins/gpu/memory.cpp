#include "plugins/gpu/memory.h"

#include <algorithm>
#include <bit>

namespace plumb::gpu {
namespace {

constexpr std::size_t most_idle_bytes = std::size_t{256} << 20;

// Powers of two while buffers are small, and then steps of an eighth.
std::size_t size_class(std::size_t bytes) {
  const std::size_t power = std::bit_ceil(std::max<std::size_t>(bytes, 4096));
  if (power <= 1 << 20) return power;
  const std::size_t step = power / 16;
  return (bytes + step - 1) / step * step;
}

}  // namespace

Memory BufferPool::take(std::size_t bytes) {
  const std::size_t capacity = size_class(bytes);
  std::vector<Memory>& idle = idle_[capacity];
  if (idle.empty()) return create_buffer(context_, capacity);
  Memory memory = std::move(idle.back());
  idle.pop_back();
  idle_bytes_ -= capacity;
  return memory;
}

void BufferPool::give_back(Memory memory, std::size_t bytes) {
  if (idle_bytes_ > most_idle_bytes) {
    idle_.clear();
    idle_bytes_ = 0;
  }
  idle_bytes_ += size_class(bytes);
  idle_[size_class(bytes)].push_back(std::move(memory));
}

PooledBuffer::~PooledBuffer() {
  if (memory_) pool_.give_back(std::move(memory_), bytes_);
}

cl_mem PooledBuffer::memory() {
  if (!memory_) memory_ = pool_.take(bytes_);
  return memory_.get();
}

cl_mem ConstantBuffer::memory() {
  cl_mem memory = PooledBuffer::memory();
  if (!uploaded_ && host_.size() > 0) {
    check(clEnqueueWriteBuffer(queue_, memory, CL_FALSE, 0, host_.bytes().size(), host_.data(), 0,
                               nullptr, nullptr),
          "clEnqueueWriteBuffer");
    uploaded_ = true;
  }
  return memory;
}

cl_mem MirroredBuffer::memory() {
  if (memory_ == nullptr) {
    const bool guarded = guard_bytes_ > 0;
    memory_ = mirror_.place({host_.bytes(), guard_bytes_, guarded || !output_, guarded || output_});
  }
  return memory_;
}

}  // namespace plumb::gpu
