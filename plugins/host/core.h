#pragma once

#include <mutex>

#include "plugins/host/compiled_model.h"

namespace plumb {

// Finds devices and compiles models for them. A device is named in any letter case, with an
// instance where there are several: "gpu.1". Safe to use from several threads.
class Core {
 public:
  // Knows the devices that ship in lib/plumbline beside the program's folder.
  Core();

  // Returns the device's name. It takes the place of any other device of that name.
  std::string add_plugin(const std::filesystem::path& library);

  [[nodiscard]] std::vector<std::string> available_devices() const;

  // Applies to what is compiled afterwards. Throws, and changes nothing, if the device refuses.
  void set_properties(std::string_view device, const Properties& properties);

  // What the device says of itself, and what has been set.
  Properties properties(std::string_view device);

  // Caps the processor threads of the devices opened afterwards.
  void limit_threads(int threads);

  static Model read_model(const std::filesystem::path& path) { return plumb::read_model(path); }

  // Empty when the device can run the whole model.
  std::vector<Declined> query_model(const Model& model, std::string_view device);

  // Throws Unsupported if the device declines a node.
  CompiledModel compile_model(const Model& model, std::string_view device,
                              const Properties& properties = {});

  // For a caller that places tensors in memory of its own.
  std::shared_ptr<Device> open_device(std::string_view device);

 private:
  using Address = std::pair<std::string, int>;
  struct Opened {
    Properties properties;
    std::shared_ptr<Device> device;
  };

  [[nodiscard]] Address resolve(std::string_view device) const;
  Opened open(std::string_view device, const Properties& changes);

  mutable std::recursive_mutex mutex_;
  int threads_ = 0;
  std::map<std::string, std::filesystem::path> libraries_;
  std::map<Address, Opened> opened_;
};

}  // namespace plumb
