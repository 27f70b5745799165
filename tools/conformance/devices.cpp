#include <iostream>

#include "models/parse_number.h"
#include "reports/wording.h"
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
    instances = leading_number(record.properties["instances"], 1);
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
  const Properties names = one_device ? Properties{{upper_case(settings.name), ""}}
                                      : Worker(settings, arguments.run.timeout).description();
  for (const auto& [name, unused] : names) {
    const int instances = print_device(arguments.run, name, one_device);
    for (int i = 1; i < instances && !name.contains('.'); ++i) {
      print_device(arguments.run, text("{}.{}", name, i), one_device);
    }
  }
}

}  // namespace plumb
