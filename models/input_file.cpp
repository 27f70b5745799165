#include "models/input_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <memory>
#include <utility>

namespace plumb {
namespace {

// Or most of the time of a large read would go to page faults.
void prefer_huge_pages(std::span<std::byte> memory) {
  constexpr std::size_t huge_page = 2 << 20;
  void* start = memory.data();
  std::size_t size = memory.size();
  if (std::align(huge_page, huge_page, start, size) != nullptr) {
    madvise(start, size / huge_page * huge_page, MADV_HUGEPAGE);
  }
}

}  // namespace

// Delegates, so that the destructor closes a file that is refused.
InputFile::InputFile(std::filesystem::path path) : InputFile() {
  path_ = std::move(path);
  // Without blocking, or a pipe would wait for its writer.
  descriptor_ = open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  struct stat status{};
  if (descriptor_ < 0 || fstat(descriptor_, &status) != 0) refuse(std::strerror(errno));
  if (S_ISDIR(status.st_mode)) refuse(std::strerror(EISDIR));
  if (!S_ISREG(status.st_mode)) refuse("it is not a regular file");
  size_ = status.st_size;

  constexpr std::string_view pointer = "version https://git-lfs.github.com/spec/";
  if (holds(0, pointer.size()) && read(0, pointer.size()) == pointer) {
    refuse("it is a Git LFS pointer; `git lfs pull` fetches the file itself");
  }
}

InputFile::~InputFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

void InputFile::read(std::size_t offset, std::span<std::byte> into) const {
  prefer_huge_pages(into);
  while (!into.empty()) {
    const ssize_t count = pread(descriptor_, into.data(), into.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) refuse(std::strerror(errno));
    if (count == 0) refuse(text("it ends at byte {}", offset));
    offset += count;
    into = into.subspan(count);
  }
}

std::string InputFile::read(std::size_t offset, std::size_t count) const {
  std::string bytes(count, '\0');
  read(offset, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

void InputFile::refuse(std::string_view cause) const {
  fail<FileError>("cannot read {}: {}", path_.string(), cause);
}

}  // namespace plumb
