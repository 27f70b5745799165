#include <charconv>
#include <iostream>

#include "plugins/host/core.h"
#include "reports/console.h"
#include "tools/conformance/commands.h"

namespace plumb {
namespace {

// Returns how many instances there are. A worker opens the device, since a driver may crash.
int print_device(const RunOptions& options, const std::string& name, bool configured) {
  int instances = 1;
  std::string description;
  try {
    const Worker worker(
        {name, options.device.plugins, configured ? options.device.properties : Properties{}},
        options.timeout);
    DeviceRecord record = device_record(name, worker.description());
    description = describe(record);
    const std::string& count = record.properties["instances"];
    std::from_chars(count.data(), count.data() + count.size(), instances);
  } catch (const DeviceUnavailable& error) {
    if (configured) throw;
    description = "unavailable: " + one_line(error.what());
  }
  std::cout << text("{:<10} {}\n", name, description);
  return instances;
}

}  // namespace

void list_devices(const Arguments& arguments) {
  const DeviceSettings& settings = arguments.run.device;
  const bool one_device = !settings.name.empty();
  if (!one_device && !settings.properties.empty()) fail("--config needs a --device to apply to");
  Core core;
  for (const std::string& plugin : settings.plugins) core.add_plugin(plugin);
  for (const std::string& name :
       one_device ? std::vector{upper_case(settings.name)} : core.available_devices()) {
    const int instances = print_device(arguments.run, name, one_device);
    for (int i = 1; i < instances && !name.contains('.'); ++i) {
      print_device(arguments.run, text("{}.{}", name, i), one_device);
    }
  }
}

}  // namespace plumb
