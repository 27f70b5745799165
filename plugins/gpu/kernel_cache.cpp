#include "plugins/gpu/kernel_cache.h"

#include <cstdlib>

#include "kernels/sources.h"
#include "models/files.h"

namespace plumb::gpu {
namespace fs = std::filesystem;
namespace {

constexpr std::size_t digest_size = 16;

std::string digest(std::string_view bytes) { return text("{:016x}", stable_hash(bytes)); }

std::string assemble(const KernelSource& source) {
  std::vector<std::string_view> files{"parameters.h", "common/prelude.cl"};
  files.append_range(source.files);
  std::string code;
  for (const std::string_view file : files) {
    code += text("#line 1 \"kernels/{}\"\n{}", file, kernels::source(file));
  }
  return code;
}

// The binary follows its digest, since a driver may crash on a damaged one.
void save(cl_program program, const fs::path& file) {
  std::size_t size = 0;
  check(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof(size), &size, nullptr),
        "clGetProgramInfo");
  std::string binary(size, '\0');
  char* target = binary.data();
  check(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof(target), static_cast<void*>(&target),
                         nullptr),
        "clGetProgramInfo");
  write_file(file, digest(binary) + binary);
}

}  // namespace

KernelCache::KernelCache(cl_context context, FoundDevice device, fs::path folder,
                         fs::path dump_folder)
    : context_(context),
      device_(std::move(device)),
      folder_(std::move(folder)),
      dump_folder_(std::move(dump_folder)) {
  if (!dump_folder_.empty()) expect_writable(dump_folder_ / "program.cl");
}

void KernelCache::dump(std::string_view entry, std::string_view options,
                       std::string_view code) const {
  if (dump_folder_.empty()) return;
  const std::string whole = text("// Build options: {}\n{}", options, code);
  write_file(dump_folder_ / fs::path(text("{}-{}.cl", entry, digest(whole))).filename(), whole);
}

fs::path KernelCache::default_folder() {
  const char* cache = std::getenv("XDG_CACHE_HOME");
  if (cache != nullptr && *cache != '\0') return fs::path(cache) / "plumbline/kernels";
  const char* home = std::getenv("HOME");
  return home == nullptr ? fs::path() : fs::path(home) / ".cache/plumbline/kernels";
}

cl_kernel KernelCache::get(const KernelSource& source) {
  if (const auto found = kernels_.find(source); found != kernels_.end()) return found->second.get();

  const std::string code = assemble(source);
  // Drivers print the number of warnings among the results.
  const std::string options = text("-w -DGROUP_SIZE={} {}", source.group_size, source.defines);
  dump(source.entry, options, code);
  const fs::path file = folder_ / digest(text("{}\n{}\n{}\n{}\n{}", device_.platform, device_.name,
                                              device_.driver, options, code));
  Program program = folder_.empty() ? nullptr : load(file);
  if (!program) {
    program = build(code, options);
    try {
      if (!folder_.empty()) save(program.get(), file);
    } catch (const Error&) {
      folder_.clear();
    }
  }
  auto kernel =
      create<Kernel>("clCreateKernel", clCreateKernel, program.get(), source.entry.c_str());
  return (kernels_[source] = std::move(kernel)).get();
}

Program KernelCache::load(const fs::path& file) const {
  try {
    const std::string stored = read_file(file);
    const auto binary = std::string_view(stored).substr(std::min(digest_size, stored.size()));
    if (!stored.starts_with(digest(binary))) return nullptr;
    const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
    const std::size_t size = binary.size();
    auto program = create<Program>("clCreateProgramWithBinary", clCreateProgramWithBinary, context_,
                                   1, &device_.id, &size, &bytes, nullptr);
    check(clBuildProgram(program.get(), 1, &device_.id, "", nullptr, nullptr), "clBuildProgram");
    return program;
  } catch (const Error&) {
    return nullptr;
  }
}

Program KernelCache::build(const std::string& code, const std::string& options) const {
  const char* start = code.c_str();
  auto program = create<Program>("clCreateProgramWithSource", clCreateProgramWithSource, context_,
                                 1, &start, nullptr);
  if (clBuildProgram(program.get(), 1, &device_.id, options.c_str(), nullptr, nullptr) !=
      CL_SUCCESS) {
    fail("a kernel does not build with {}: {}", options,
         info_text(clGetProgramBuildInfo, program.get(), device_.id, CL_PROGRAM_BUILD_LOG));
  }
  return program;
}

}  // namespace plumb::gpu
