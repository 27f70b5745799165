#include "models/files.h"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <random>
#include <system_error>

#include "models/error.h"

namespace plumb {
namespace fs = std::filesystem;
namespace {

std::error_code last_error() { return {errno, std::generic_category()}; }

std::error_code write_in_place(const fs::path& path, std::string_view bytes) {
  std::ofstream file(path, std::ios::binary);
  file << bytes;
  file.close();
  return file ? std::error_code() : last_error();
}

fs::path draft_beside(const fs::path& path) {
  return path.parent_path() / text(".draft-{:x}", std::random_device()());
}

std::error_code replace(const fs::path& path, std::string_view bytes) {
  std::error_code error;
  fs::create_directories(path.parent_path(), error);
  if (error) return error;
  const fs::path draft = draft_beside(path);
  error = write_in_place(draft, bytes);
  if (!error) fs::rename(draft, path, error);
  if (error) unlink(draft.c_str());
  return error;
}

}  // namespace

std::string read_file(const fs::path& path) {
  std::error_code error;
  const std::uintmax_t size = fs::file_size(path, error);
  std::string bytes(error ? 0 : size, '\0');
  if (!error && !std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes))) {
    error = last_error();
  }
  if (error) fail<FileError>("cannot read {}: {}", path.string(), error.message());
  return bytes;
}

void write_file(const fs::path& path, std::string_view bytes) {
  std::error_code error;
  // A rename would replace a link, a pipe or /dev/null itself.
  if (fs::is_other(path, error)) {
    error = write_in_place(path, bytes);
  } else if (const fs::path target = fs::weakly_canonical(fs::absolute(path), error); !error) {
    error = replace(target, bytes);
  }
  if (error) fail<FileError>("cannot write {}: {}", path.string(), error.message());
}

void expect_writable(const fs::path& path) {
  std::error_code error;
  if (fs::is_other(path, error)) return;
  if (fs::is_directory(path, error) || !path.has_filename()) {
    error = std::make_error_code(std::errc::is_a_directory);
  } else if (const fs::path target = fs::weakly_canonical(fs::absolute(path), error); !error) {
    const fs::path probe = draft_beside(target);
    error = replace(probe, "");
    unlink(probe.c_str());
  }
  if (error) fail<FileError>("cannot write {}: {}", path.string(), error.message());
}

fs::path path_of_this_binary() {
  Dl_info info;
  link_map* binary = nullptr;
  dladdr1(reinterpret_cast<void*>(&path_of_this_binary), &info, reinterpret_cast<void**>(&binary),
          RTLD_DL_LINKMAP);
  // The loader leaves the main program's name empty.
  return fs::canonical(*binary->l_name == '\0' ? "/proc/self/exe" : binary->l_name);
}

}  // namespace plumb
