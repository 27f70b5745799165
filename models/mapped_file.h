#pragma once

#include <filesystem>
#include <memory>
#include <string_view>

namespace plumb {

// A file of any size as one piece of text. It stays as it is if the file is replaced.
class MappedFile {
 public:
  // Throws FileError.
  explicit MappedFile(const std::filesystem::path& path);

  [[nodiscard]] std::string_view bytes() const { return {data_.get(), size_}; }

  // Told how much was read, it gives the pages back now and then, so that memory stays bounded.
  void release_behind(std::size_t bytes_read);
  void release();

 private:
  std::shared_ptr<char> data_;
  std::size_t size_ = 0;
  std::size_t held_ = 0;
};

}  // namespace plumb
