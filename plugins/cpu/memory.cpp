#include "plugins/cpu/memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "models/round_up.h"
#include "plugins/cpu/recording.h"
#include "plugins/cpu/threads.h"
#include "plugins/sdk/buffer_pool.h"
#include "plugins/sdk/layouts.h"
#include "plugins/sdk/lowering.h"

namespace plumb::cpu {
namespace {

using Memory = std::shared_ptr<std::byte>;

constexpr std::size_t line = 64;
constexpr std::size_t huge_page = std::size_t{2} << 20;
constexpr std::size_t least_mapped = 65536;

// Hands out parts of huge pages, which cost far fewer faults and misses than small ones. A mapping
// goes back to the system with its last part.
class Arena {
 public:
  Memory take(std::size_t wanted) {
    const std::size_t bytes = round_up(wanted, line);
    const std::scoped_lock lock(mutex_);
    if (Memory open = open_.lock(); open && bytes <= left_) {
      left_ -= bytes;
      return {std::move(open), end_ - left_ - bytes};
    }
    const std::size_t length = round_up(std::max(bytes, 4 * huge_page), huge_page);
    void* start = mmap(nullptr, length + huge_page, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) fail("there is no memory for {} bytes", wanted);
    const auto address = reinterpret_cast<std::size_t>(start);
    Memory mapping(static_cast<std::byte*>(start) + (round_up(address, huge_page) - address),
                   [=](std::byte* /*aligned*/) { munmap(start, length + huge_page); });
    madvise(mapping.get(), length, MADV_HUGEPAGE);
    open_ = mapping;
    end_ = mapping.get() + length;
    left_ = length - bytes;
    return mapping;
  }

 private:
  std::mutex mutex_;
  std::weak_ptr<std::byte> open_;
  std::byte* end_ = nullptr;
  std::size_t left_ = 0;
};

// Memory that was just used is still in the cache. All CPU devices of a process share it.
class Pool {
 public:
  Memory take(std::size_t bytes) {
    const std::scoped_lock lock(mutex_);
    return idle_.take(bytes, [&](std::size_t capacity) { return arena_.take(capacity); });
  }

  void give_back(Memory memory, std::size_t bytes) {
    const std::scoped_lock lock(mutex_);
    idle_.give_back(std::move(memory), bytes);
  }

 private:
  std::mutex mutex_;
  Arena arena_;
  sdk::BufferPool<Memory> idle_{std::size_t{64} << 20};
};

class SmallBuffer : public HostBuffer {
 public:
  explicit SmallBuffer(std::size_t size)
      : memory_(std::make_unique_for_overwrite<std::byte[]>(size + line)) {  // NOLINT(*-c-arrays)
    bytes = memory_.get() + (line - reinterpret_cast<std::size_t>(memory_.get()) % line);
    is_scratch = true;
  }

 private:
  std::unique_ptr<std::byte[]> memory_;  // NOLINT(*-c-arrays)
};

class MappedBuffer : public HostBuffer {
 public:
  // The memory goes back to the pool, if there is one.
  MappedBuffer(Memory memory, std::shared_ptr<Pool> pool, std::size_t size)
      : memory_(std::move(memory)), pool_(std::move(pool)), size_(size) {
    bytes = memory_.get();
    is_scratch = true;
  }
  MappedBuffer(const MappedBuffer&) = delete;
  MappedBuffer& operator=(const MappedBuffer&) = delete;
  ~MappedBuffer() override {
    if (pool_) pool_->give_back(std::move(memory_), size_);
  }

 private:
  Memory memory_;
  std::shared_ptr<Pool> pool_;
  std::size_t size_;
};

class BorrowedBuffer : public HostBuffer {
 public:
  explicit BorrowedBuffer(Tensor host) : host_(std::move(host)) { bytes = host_.data(); }

 private:
  Tensor host_;
};

class AliasBuffer : public HostBuffer {
 public:
  explicit AliasBuffer(View view) : view_(std::move(view)) {}

  [[nodiscard]] const View* view() const override { return &view_; }

  std::byte* plain_data() override { return static_cast<HostBuffer&>(*backing()).plain_data(); }

  std::shared_ptr<sdk::Buffer> backing() override {
    if (!copy_.buffer) {
      const Value made = temporary(view_.value.type, view_.shape);
      copy(nullptr, view_, made);
      copy_ = made;
    }
    return copy_.buffer;
  }

 private:
  View view_;
  Value copy_;
};

}  // namespace

std::shared_ptr<HostBuffer> borrowed(const Tensor& host) {
  return std::make_shared<BorrowedBuffer>(host);
}

std::shared_ptr<sdk::Buffer> alias_of(const View& view) {
  return std::make_shared<AliasBuffer>(view);
}

std::byte* bytes_in(sdk::Buffer& buffer) {
  if (Recording* recording = Recording::active()) recording->give_up();
  return static_cast<HostBuffer&>(buffer).plain_data();
}

Address::Address(const Value& value, std::int64_t element)
    : buffer(value.buffer), offset(element * info(value.type).bits / 8) {
  // An alias is copied now, since that may take the very primitive that is about to read it.
  static_cast<HostBuffer&>(*buffer).plain_data();
}

std::size_t capacity_for(std::size_t bytes) {
  return bytes < 8 * huge_page ? std::bit_ceil(bytes) : bytes;
}

std::shared_ptr<HostBuffer> scratch(std::size_t bytes) {
  static const auto pool = std::make_shared<Pool>();
  if (bytes < least_mapped) return std::make_shared<SmallBuffer>(bytes);
  const std::size_t capacity = capacity_for(bytes);
  return std::make_shared<MappedBuffer>(pool->take(capacity), pool, capacity);
}

Value temporary(ElementType type, const Shape& shape) {
  const std::size_t bytes = byte_size(type, shape);
  Recording* recording = Recording::active();
  return {type, shape, recording == nullptr ? scratch(bytes) : recording->allocate(bytes)};
}

Value filled(ElementType type, const Shape& shape, std::uint8_t byte) {
  Value value = temporary(type, shape);
  launch([=, size = byte_size(type, shape)](const Value& y) { std::memset(data(y), byte, size); },
         value);
  return value;
}

Value lasting(std::size_t bytes) {
  static Arena arena;
  const Shape shape{static_cast<std::int64_t>(bytes)};
  if (bytes < least_mapped) return temporary(ElementType::u8, shape);
  const Memory memory = arena.take(bytes);
  // Threads that fill it together would wait for the same page to be cleared.
  share_out(shape[0] / static_cast<std::int64_t>(huge_page), shape[0],
            [&](std::int64_t first, std::int64_t end) {
              for (std::int64_t i = first; i < end; ++i) memory.get()[(i + 1) * huge_page - 1] = {};
            });
  return {ElementType::u8, shape, std::make_shared<MappedBuffer>(memory, nullptr, bytes)};
}

void copy(const Call* call, const View& from, const View& to) {
  if (element_count(to.shape) > 0) evaluate(call, sdk::store_formula(to, from));
}

void convert(const Value& from, const Value& to) {
  const View* view = from.buffer->view();
  if (view != nullptr && view->value.type == from.type)
    return copy(nullptr, *view, to.reshaped(view->shape));
  if (from.type != to.type) return copy(nullptr, from, to.reshaped(from.shape));
  launch(
      [size = static_cast<std::int64_t>(byte_size(from.type, from.shape))](const Value& x,
                                                                           const Value& y) {
        const std::byte* in = data(x);
        std::byte* out = data(y);
        share_out(size, size / 8, [=](std::int64_t first, std::int64_t end) {
          std::copy(in + first, in + end, out + first);
        });
      },
      from, to);
}

Value as_type(const Value& value, ElementType type) {
  if (value.type == type) return value;
  Value converted = temporary(type, value.shape);
  convert(value, converted);
  return converted;
}

}  // namespace plumb::cpu
