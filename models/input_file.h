#pragma once

#include <cstddef>
#include <filesystem>
#include <span>

#include "models/error.h"

namespace plumb {

// A regular file that is read piece by piece. Every step throws FileError, and a Git LFS pointer
// counts as a missing file.
class InputFile {
 public:
  explicit InputFile(std::filesystem::path path);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::size_t size() const { return size_; }

  [[nodiscard]] bool holds(std::size_t offset, std::size_t count) const {
    return offset <= size_ && count <= size_ - offset;
  }

  void read(std::size_t offset, std::span<std::byte> into) const;
  [[nodiscard]] std::string read(std::size_t offset, std::size_t count) const;

 private:
  InputFile() = default;
  [[noreturn]] void refuse(std::string_view cause) const;

  std::filesystem::path path_;
  int descriptor_ = -1;
  std::size_t size_ = 0;
};

// Returns read(the file), and names the file in whatever goes wrong.
auto read_naming(const std::filesystem::path& path, const auto& read) {
  const InputFile file(path);
  try {
    return read(file);
  } catch (const std::bad_alloc&) {
    fail<FileError>("cannot read {}: there is not enough memory", path.string());
  } catch (const Unsupported& error) {
    fail<Unsupported>("cannot read {}: {}", path.string(), error.what());
  } catch (const std::exception& error) {
    fail<FileError>("cannot read {}: {}", path.string(), one_line(error.what()));
  }
}

}  // namespace plumb
