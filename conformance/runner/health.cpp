#include "conformance/runner/health.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <malloc.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cfenv>
#include <cstdio>
#include <numeric>

#include "conformance/parallel.h"

namespace plumb {
namespace {

// Far above what caches and thread pools take, and far below what a machine runs out of.
constexpr std::int64_t spare_bytes = std::int64_t{1} << 30;
constexpr int spare_threads = 256;
constexpr int spare_threads_per_core = 4;

// Rounding, flushing to zero and traps, without the flags that arithmetic raises.
std::uint64_t float_mode() {
  femode_t mode;
  fegetmode(&mode);
  return std::uint64_t{mode.__control_word} << 32 | (mode.__mxcsr & ~0x3fU);
}

// The lowest free number, which leaked ones push up. Counting would take too long for each case.
int descriptors() {
  const int number = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
  if (number < 0) return std::numeric_limits<int>::max();
  close(number);
  return number;
}

}  // namespace

Health::Health()
    : memory_file_(open("/proc/self/statm", O_RDONLY | O_CLOEXEC)),
      thread_folder_(open("/proc/self/task", O_RDONLY | O_CLOEXEC)),
      float_mode_(float_mode()),
      most_bytes_(private_bytes() + spare_bytes),
      most_threads_(threads() + spare_threads +
                    std::int64_t{spare_threads_per_core} * core_count()),
      most_descriptors_(std::midpoint(descriptors(), std::min(getdtablesize(), 4096))),
      review_heap_(
          reinterpret_cast<decltype(review_heap_)>(dlsym(RTLD_DEFAULT, "plumb_review_heap"))) {}

// Resident, less what is shared with the harness or backed by files.
std::int64_t Health::private_bytes() const {
  std::array<char, 128> line{};
  if (pread(memory_file_.get(), line.data(), line.size() - 1, 0) <= 0) return 0;
  std::array<std::int64_t, 3> pages{};
  char* next = line.data();
  for (std::int64_t& count : pages) count = std::strtoll(next, &next, 10);
  return (pages[1] - pages[2]) * getpagesize();
}

std::int64_t Health::threads() const {
  struct stat folder{};
  fstat(thread_folder_.get(), &folder);
  return static_cast<std::int64_t>(folder.st_nlink) - 2;
}

std::string Health::growth() const {
  if (descriptors() > most_descriptors_) return text("over {} open files", most_descriptors_);
  if (threads() > most_threads_) return text("over {} threads", most_threads_);
  if (private_bytes() <= most_bytes_) return {};
  malloc_trim(0);
  return private_bytes() > most_bytes_ ? text("over {} MiB", most_bytes_ >> 20) : "";
}

void Health::review(JobReply& reply) const {
  if (const char* damage = heap_damage()) {
    reply.damage = damage;
  } else if (float_mode() != float_mode_) {
    reply.spent = true;
    reply.declined.clear();
    std::string& complaint = reply.runs.empty() ? reply.error : reply.runs.front().trespass;
    if (complaint.empty()) {
      complaint = "left the floating-point mode changed (rounding, flush to zero or traps)";
    }
  } else if (const std::string held = growth(); !held.empty()) {
    reply.spent = true;
    const std::string notice =
        text("conformance: the device's process holds {} between cases, and is replaced\n", held);
    std::fputs(notice.c_str(), stderr);
  }
}

}  // namespace plumb
