// One target as libFuzzer calls it. The program runs in a folder of its own.

#include <cstdlib>
#include <new>

#include "fuzz/target.h"
#include "models/text.h"

namespace {

// Stands in for a memory cap, under which a sanitizer cannot run.
constexpr std::size_t largest_allocation = 64 << 20;

void* allocate(std::size_t size, std::size_t alignment) {
  void* memory = nullptr;
  if (size > largest_allocation || posix_memalign(&memory, alignment, size) != 0) {
    throw std::bad_alloc();
  }
  return memory;
}

}  // namespace

void* operator new(std::size_t size) { return allocate(size, alignof(std::max_align_t)); }
void* operator new(std::size_t size, std::align_val_t alignment) {
  return allocate(size, std::max(static_cast<std::size_t>(alignment), sizeof(void*)));
}
void* operator new(std::size_t size, const std::nothrow_t&) noexcept { return std::malloc(size); }
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }
void operator delete(void* memory, std::align_val_t) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t, std::align_val_t) noexcept { std::free(memory); }

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names.
extern "C" int LLVMFuzzerInitialize(int*, char***) {
  std::filesystem::create_directory("corpus");
  std::filesystem::create_directory("scratch");
  for (const std::string& seed : plumb::fuzz::PLUMB_TARGET().seeds("scratch")) {
    plumb::fuzz::put(plumb::text("corpus/seed-{:x}", plumb::stable_hash(seed)), seed);
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  plumb::fuzz::PLUMB_TARGET().run({data, size}, "scratch");
  return 0;
}
// NOLINTEND(readability-identifier-naming)
