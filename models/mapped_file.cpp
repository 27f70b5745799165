#include "models/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "models/input_file.h"

namespace plumb {

MappedFile::MappedFile(const std::filesystem::path& path) : size_(InputFile(path).size()) {
  if (size_ == 0) return;
  const auto check = [&](bool done) {
    if (!done) fail<FileError>("cannot read {}: {}", path.string(), std::strerror(errno));
  };
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  check(file >= 0);
  size_ = lseek(file, 0, SEEK_END);
  void* data = mmap(nullptr, size_, PROT_READ, MAP_SHARED, file, 0);
  close(file);
  check(data != MAP_FAILED);
  data_.reset(static_cast<char*>(data), [size = size_](char* start) { munmap(start, size); });
}

void MappedFile::release_behind(std::size_t bytes_read) {
  constexpr std::size_t most_held_bytes = 1 << 19;
  held_ += bytes_read;
  if (held_ >= most_held_bytes) release();
}

void MappedFile::release() {
  madvise(data_.get(), size_, MADV_DONTNEED);
  held_ = 0;
}

}  // namespace plumb
