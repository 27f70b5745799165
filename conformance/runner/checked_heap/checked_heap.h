#pragma once

namespace plumb {

// The loader finds it by the program's own search path. LD_PRELOAD could not hold a path with
// spaces.
inline constexpr const char* checked_heap_library = "libplumb_checked_heap.so";

// The first damage to the heap, or null.
extern "C" [[gnu::visibility("default")]] const char* plumb_review_heap();

// A sanitizer brings its own allocator, and takes more memory than any limit allows.
#if defined(__SANITIZE_ADDRESS__) || defined(_GLIBCXX_TSAN)
inline constexpr bool sanitized = true;
#else
inline constexpr bool sanitized = false;
#endif

}  // namespace plumb
