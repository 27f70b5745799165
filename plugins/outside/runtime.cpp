#include "plugins/outside/runtime.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "models/error.h"
#include "models/files.h"

namespace plumb::outside {
namespace {

// Most refusals carry a general error code, and only their words tell a gap from a fault.
constexpr std::array<std::string_view, 15> admissions{
    "not implemented", "not yet implemented", "unimplemented",     "not supported",
    "unsupported",     "not support",         "doesn't support",   "not yet supported",
    "only support",    "supports only",       "is supported",      "are supported",
    "support only",    "no conversion rule",  "unknown activation"};

}  // namespace

std::size_t bytes_of(std::int32_t type, const Shape& shape) {
  return byte_size(type_from_plugin(type), shape);
}

void Call::deliver(std::size_t index, const Operand& output) const {
  void* data =
      reply.output(reply.context, index, output.type, output.shape.size(), output.shape.data());
  if (data == nullptr) fail("the host refused output {}", index);
  std::ranges::copy(output.bytes, static_cast<std::byte*>(data));
}

void refuse(std::string_view message, bool not_implemented) {
  const std::string line = one_line(message);
  const std::string words = lower_case(line);
  const auto admits = [&](std::string_view phrase) { return words.contains(phrase); };
  if (not_implemented || std::ranges::any_of(admissions, admits)) throw Unsupported(line);
  throw Error(line);
}

Library::Library(const OpenOptions& options, const char* name)
    // A runtime looks for its other parts beside the path by which it was loaded.
    : path_(std::filesystem::weakly_canonical(
          options.property("LIBRARY").empty()
              ? path_of_this_binary().parent_path() / "runtimes" / name
              : std::filesystem::absolute(options.property("LIBRARY")))),
      handle_(dlopen(path_.c_str(), RTLD_NOW | RTLD_LOCAL)) {
  if (handle_ == nullptr)
    fail("{}; name the runtime's library by --config LIBRARY=PATH", dlerror());
}

void* Library::find(const char* symbol) const {
  void* address = dlsym(handle_, symbol);
  if (address == nullptr) fail("{} is not this runtime's library: it has no {}", path_, symbol);
  return address;
}

}  // namespace plumb::outside
