#pragma once

#include <algorithm>
#include <bit>
#include <map>
#include <vector>

namespace plumb::sdk {

// Keeps the memory of values that have died, for the next of about the same size.
template <class Memory>
class BufferPool {
 public:
  BufferPool() = default;
  explicit BufferPool(std::size_t most_idle_bytes) : most_idle_bytes_(most_idle_bytes) {}

  // Calls create(capacity) if nothing idle suits.
  template <class Create>
  Memory take(std::size_t bytes, Create create) {
    const std::size_t capacity = size_class(bytes);
    std::vector<Memory>& idle = idle_[capacity];
    if (idle.empty()) return create(capacity);
    Memory memory = std::move(idle.back());
    idle.pop_back();
    idle_bytes_ -= capacity;
    return memory;
  }

  void give_back(Memory memory, std::size_t bytes) {
    if (idle_bytes_ > most_idle_bytes_) {
      idle_.clear();
      idle_bytes_ = 0;
    }
    idle_bytes_ += size_class(bytes);
    idle_[size_class(bytes)].push_back(std::move(memory));
  }

 private:
  // Powers of two while buffers are small, and then steps of an eighth.
  static std::size_t size_class(std::size_t bytes) {
    const std::size_t power = std::bit_ceil(std::max<std::size_t>(bytes, 4096));
    if (power <= 1 << 20) return power;
    const std::size_t step = power / 16;
    return (bytes + step - 1) / step * step;
  }

  std::size_t most_idle_bytes_ = std::size_t{256} << 20;
  std::size_t idle_bytes_ = 0;
  std::map<std::size_t, std::vector<Memory>> idle_;
};

}  // namespace plumb::sdk
