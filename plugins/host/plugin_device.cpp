#include "plugins/host/plugin_device.h"

#include <dlfcn.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "models/error.h"
#include "models/parse_number.h"

namespace plumb {
namespace {

struct ModelView {
  TensorList weights;
  plumb_model model;

  ModelView(const EncodedModel& source, PluginDevice::CustomNodes custom)
      : weights(source.weights), model{sizeof(plumb_model),
                                       source.bytes.data(),
                                       source.bytes.size(),
                                       weights.pointers.size(),
                                       weights.pointers.data(),
                                       custom.size(),
                                       custom.data()} {}
};

struct PropertyList {
  std::vector<const char*> keys;
  std::vector<const char*> values;
  plumb_properties list{};

  explicit PropertyList(const Properties& source) {
    for (const auto& [key, value] : source) {
      keys.push_back(key.c_str());
      values.push_back(value.c_str());
    }
    list = {sizeof(plumb_properties), source.size(), keys.data(), values.data()};
  }
};

double parse_seconds(const std::string& given) {
  const double seconds = parse_number<double>(given).value_or(-1);
  if (!std::isfinite(seconds) || seconds < 0) {
    fail("the device says that its run took '{}' seconds", given);
  }
  return seconds;
}

}  // namespace

const plumb_plugin& load_plugin(const std::filesystem::path& library) {
  // An absolute path keeps dlopen from searching the system's folders for a bare name.
  void* handle = dlopen(std::filesystem::absolute(library).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) fail<FileError>("cannot load a plugin: {}", dlerror());
  const auto get = reinterpret_cast<decltype(&plumb_get_plugin)>(dlsym(handle, "plumb_get_plugin"));
  const plumb_plugin* plugin = get == nullptr ? nullptr : get();
  if (plugin == nullptr) {
    fail<FileError>("{} is not a plugin: it has no plumb_get_plugin", library.string());
  }
  if (plugin->abi_major != PLUMB_ABI_MAJOR) {
    fail("{} was built for version {} of the plugin interface, but this is version {}",
         library.string(), plugin->abi_major, PLUMB_ABI_MAJOR);
  }
  if (plugin->struct_size < offsetof(plumb_plugin, release) + sizeof(plugin->release) ||
      plugin->name == nullptr || plugin->open == nullptr || plugin->close == nullptr ||
      plugin->describe == nullptr || plugin->query == nullptr || plugin->compile == nullptr ||
      plugin->run == nullptr || plugin->release == nullptr) {
    fail("{} leaves a field of its plumb_plugin unset", library.string());
  }
  if (const std::string_view name = plugin->name;
      name.empty() || name.find_first_of("./:,") != std::string_view::npos) {
    fail("{} cannot call its device '{}': a name has no dot or slash, and no colon or comma",
         library.string(), name);
  }
  return *plugin;
}

PluginDevice::PluginDevice(const plumb_plugin& plugin, int instance, int threads,
                           const Properties& properties)
    : plugin_(plugin) {
  const PropertyList list(properties);
  const plumb_open_options options{sizeof(plumb_open_options), instance, threads, &list.list};
  Reply reply;

  reply.check(plugin.open(&options, reply.get(), &handle_));
}

PluginDevice::~PluginDevice() { plugin_.close(handle_); }

Properties PluginDevice::describe() const {
  Reply reply;
  reply.check(plugin_.describe(handle_, reply.get()));
  return {reply.properties.begin(), reply.properties.end()};
}

std::vector<Declined> PluginDevice::query(const EncodedModel& model, CustomNodes custom) const {
  Reply reply;
  const ModelView view(model, custom);
  const plumb_status status = plugin_.query(handle_, &view.model, reply.get());
  std::vector<Declined> declined = std::exchange(reply.declined, {});
  reply.check(declined.empty() ? status : PLUMB_OK);
  return declined;
}

class PluginDevice::Compiled : public Executable {
 public:
  Compiled(std::shared_ptr<const PluginDevice> device, const EncodedModel& model,
           CustomNodes custom)
      : device_(std::move(device)), weights_(model.weights) {
    Reply reply;
    const ModelView view(model, custom);
    const PropertyList none({});
    reply.check(
        device_->plugin_.compile(device_->handle_, &view.model, &none.list, reply.get(), &handle_));
  }
  Compiled(const Compiled&) = delete;
  Compiled& operator=(const Compiled&) = delete;
  ~Compiled() override { device_->plugin_.release(handle_); }

  RunLog run(std::span<const Tensor> inputs, const OutputAllocator& allocate,
             std::size_t guard_bytes) override {
    const TensorList list(inputs);
    const plumb_run_arguments arguments{sizeof(plumb_run_arguments), inputs.size(),
                                        list.pointers.data(), guard_bytes};
    Reply reply(&allocate);
    reply.check(device_->plugin_.run(handle_, &arguments, reply.get()));
    RunLog log;
    for (auto& [key, value] : reply.properties) {
      if (key == "seconds") log.seconds = parse_seconds(value);
      if (key != "kernel" && key != "fault") continue;
      std::vector<std::string>& lines = key == "kernel" ? log.kernels : log.faults;
      if (!std::ranges::contains(lines, value)) lines.push_back(std::move(value));
    }
    return log;
  }

 private:
  std::shared_ptr<const PluginDevice> device_;
  std::vector<Tensor> weights_;
  plumb_executable* handle_ = nullptr;
};

std::shared_ptr<Executable> PluginDevice::compile(const EncodedModel& model,
                                                  CustomNodes custom) const {
  return std::make_shared<Compiled>(shared_from_this(), model, custom);
}

}  // namespace plumb
