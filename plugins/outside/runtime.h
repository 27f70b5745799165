#pragma once

// Somebody else's runtime, which takes whole ONNX models. PLUMB_EXPORT_RUNTIME puts it behind the
// C interface. Its calls throw Unsupported where it says that it lacks something, and Error for
// any other refusal.

#include <span>

#include "plugins/sdk/device.h"

namespace plumb::outside {

using sdk::OpenOptions;
using sdk::Properties;

struct OnnxModel {
  std::string bytes;  // With its weights inside, as in a reproducer's file.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;

  // As in a plumb_tensor: of its outputs, and then of its inputs and initializers.
  std::vector<std::int32_t> types;
};

OnnxModel self_contained(const plumb_model& model);

// A tensor in the terms of the C interface, in memory that somebody else owns.
struct Operand {
  std::int32_t type;
  Shape shape;
  std::span<std::byte> bytes;
};

struct Call {
  std::vector<Operand> inputs;
  const plumb_reply& reply;

  // Copies an output to the host.
  void deliver(std::size_t index, const Operand& output) const;
};

// The size of a tensor's data in the C interface.
std::size_t bytes_of(std::int32_t type, const Shape& shape);

class Session {
 public:
  virtual ~Session() = default;
  virtual void run(const Call& call) = 0;
};

// It gets one call at a time, counting those of its sessions.
class Runtime {
 public:
  virtual ~Runtime() = default;
  [[nodiscard]] virtual Properties describe() const = 0;
  virtual std::unique_ptr<Session> load(const OnnxModel& model) = 0;
};

// The device library defines this.
std::unique_ptr<Runtime> open_runtime(const OpenOptions& options);

// Throws the runtime's message: as Unsupported if it says, in words or by `not_implemented`, that
// the runtime lacks something.
[[noreturn]] void refuse(std::string_view message, bool not_implemented);

// A shared library that stays loaded, since runtimes leave threads running in it.
class Library {
 public:
  // The one that the property LIBRARY names, or else the link runtimes/NAME beside the device.
  Library(const OpenOptions& options, const char* name);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] void* find(const char* symbol) const;

 private:
  std::string path_;
  void* handle_;
};

plumb_plugin make_plugin(const char* name);

}  // namespace plumb::outside

#define PLUMB_FUNCTION(library, name) reinterpret_cast<decltype(&::name)>((library).find(#name))

#define PLUMB_EXPORT_RUNTIME(name)                                        \
  const plumb_plugin* plumb_get_plugin() {                                \
    static const plumb_plugin plugin = plumb::outside::make_plugin(name); \
    return &plugin;                                                       \
  }
