#include "models/files.h"

#include <dlfcn.h>
#include <link.h>

#include <system_error>

#include "models/input_file.h"
#include "models/output_file.h"

namespace plumb {
namespace fs = std::filesystem;

std::string read_file(const fs::path& path) {
  const InputFile file(path);
  return file.read(0, file.size());
}

void write_file(const fs::path& path, std::string_view bytes) {
  OutputFile file(path);
  file << bytes;
  file.commit();
}

void expect_writable(const fs::path& path) {
  // To open a pipe would wait for its reader.
  if (std::error_code error; fs::is_other(path, error)) return;
  const OutputFile never_committed(path);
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
