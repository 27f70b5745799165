// An allocator that a worker preloads in order to check for damage. It puts a guard behind each
// block, and holds freed blocks back until the next review. It sees only writes.

#include "conformance/runner/checked_heap/checked_heap.h"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <mutex>
#include <span>

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): glibc's own names.
extern "C" void* __libc_memalign(std::size_t alignment, std::size_t size);
extern "C" void __libc_free(void* data);
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace plumb {
namespace {

constexpr std::size_t guard_bytes = 256;
constexpr std::byte pattern{0xd7};

constexpr std::size_t most_held_back = 64 << 20;

// Stands right before the data, in a ring of its like.
struct Block {
  Block* previous = this;
  Block* next = this;
  void* start = nullptr;
  std::size_t size = 0;
  bool freed = false;
  std::uintptr_t seal = 0;

  static Block* of(void* data) { return static_cast<Block*>(data) - 1; }
  std::byte* data() { return reinterpret_cast<std::byte*>(this + 1); }

  [[nodiscard]] std::uintptr_t right_seal() const {
    return ~(reinterpret_cast<std::uintptr_t>(this) + 31 * size);
  }

  void move_to(Block& ring) {
    leave_ring();
    previous = ring.previous;
    next = &ring;
    previous->next = ring.previous = this;
  }

  void leave_ring() {
    previous->next = next;
    next->previous = previous;
    previous = next = this;
  }
};

constinit std::mutex mutex;
constinit Block watched;
constinit Block held_back;
constinit std::size_t bytes_held_back = 0;
// From the first one on, no ring can be trusted, and nothing is given back.
constinit const char* finding = nullptr;

bool holds_pattern(std::span<const std::byte> zone) {
  return zone.empty() ||
         (zone[0] == pattern && std::memcmp(zone.data(), zone.data() + 1, zone.size() - 1) == 0);
}

const char* damage_to(Block& block) {
  if (block.seal != block.right_seal())
    return "wrote just before a block of the heap, or far past one";
  if (!holds_pattern({block.data() + block.size, guard_bytes}))
    return "wrote past the end of a block of the heap";
  if (block.freed && !holds_pattern({block.data(), block.size}))
    return "wrote to a block of the heap after freeing it";
  return nullptr;
}

void give_back_oldest() {
  Block& block = *held_back.next;
  finding = damage_to(block);
  if (finding != nullptr) return;
  bytes_held_back -= block.size + guard_bytes;
  block.leave_ring();
  __libc_free(block.start);
}

void* allocate(std::size_t alignment, std::size_t size) {
  alignment = std::bit_ceil(std::max(alignment, alignof(std::max_align_t)));
  const std::size_t front = std::max(alignment, std::bit_ceil(sizeof(Block)));
  void* start = __libc_memalign(alignment, size > PTRDIFF_MAX ? size : front + size + guard_bytes);
  if (start == nullptr) return nullptr;
  Block& block = *new (Block::of(static_cast<std::byte*>(start) + front)) Block;
  block.start = start;
  block.size = size;
  block.seal = block.right_seal();
  std::fill_n(block.data() + size, guard_bytes, pattern);
  const std::scoped_lock lock(mutex);
  if (finding == nullptr) block.move_to(watched);
  return block.data();
}

void release(Block& block) {
  // It may be glibc's, from a library that binds to that directly. A review finds one of ours.
  if (block.seal != block.right_seal()) return;
  const std::scoped_lock lock(mutex);
  if (finding == nullptr) finding = damage_to(block);
  if (finding == nullptr && block.freed) finding = "freed a block of the heap twice";
  if (finding != nullptr) return;
  if (block.size > most_held_back) {
    block.leave_ring();
    return __libc_free(block.start);
  }
  block.freed = true;
  std::fill_n(block.data(), block.size, pattern);
  block.move_to(held_back);
  bytes_held_back += block.size + guard_bytes;
  while (finding == nullptr && bytes_held_back > most_held_back) give_back_oldest();
}

// A driver may fork while another of its threads allocates.
[[gnu::constructor]] void survive_forks() {
  const auto unlock = [] { mutex.unlock(); };
  pthread_atfork([] { mutex.lock(); }, unlock, unlock);
}

}  // namespace

const char* plumb_review_heap() {
  const std::scoped_lock lock(mutex);
  for (Block* block = watched.next; finding == nullptr && block != &watched; block = block->next)
    finding = damage_to(*block);
  while (finding == nullptr && held_back.next != &held_back) give_back_oldest();
  return finding;
}

}  // namespace plumb

// The functions that glibc's manual asks of an allocator that takes the place of its own.
#pragma GCC visibility push(default)
extern "C" {

void* memalign(std::size_t alignment, std::size_t size) noexcept {
  return plumb::allocate(alignment, size);
}

void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
  return plumb::allocate(alignment, size);
}

int posix_memalign(void** data, std::size_t alignment, std::size_t size) noexcept {
  *data = plumb::allocate(alignment, size);
  return *data == nullptr ? ENOMEM : 0;
}

void* valloc(std::size_t size) noexcept { return plumb::allocate(getpagesize(), size); }

void* pvalloc(std::size_t size) noexcept { return valloc(size + -size % getpagesize()); }

void* malloc(std::size_t size) noexcept { return plumb::allocate(1, size); }

void* calloc(std::size_t count, std::size_t size) noexcept {
  if (__builtin_mul_overflow(count, size, &size)) size = SIZE_MAX;
  void* data = plumb::allocate(1, size);
  return data == nullptr ? nullptr : std::memset(data, 0, size);
}

void free(void* data) noexcept {
  if (data != nullptr) plumb::release(*plumb::Block::of(data));
}

std::size_t malloc_usable_size(void* data) noexcept {
  return data == nullptr ? 0 : plumb::Block::of(data)->size;
}

void* realloc(void* data, std::size_t size) noexcept {
  void* moved = plumb::allocate(1, size);
  if (moved == nullptr || data == nullptr) return moved;
  std::memcpy(moved, data, std::min(size, malloc_usable_size(data)));
  free(data);
  return moved;
}
}
#pragma GCC visibility pop
