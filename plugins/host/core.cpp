#include "plugins/host/core.h"

#include <charconv>

#include "models/error.h"
#include "models/files.h"

namespace plumb {
namespace fs = std::filesystem;

Core::Core() {
  const fs::path folder = path_of_this_binary().parent_path().parent_path() / "lib/plumbline";
  std::error_code absent;
  for (const fs::path& file : fs::directory_iterator(folder, absent)) {
    if (file.extension() == ".so") libraries_[upper_case(file.stem().string())] = file;
  }
}

std::string Core::add_plugin(const fs::path& library) {
  std::string name = upper_case(load_plugin(library).name);
  const std::scoped_lock lock(mutex_);
  libraries_[name] = fs::absolute(library);
  std::erase_if(opened_, [&](const auto& entry) { return entry.first.first == name; });
  return name;
}

std::vector<std::string> Core::available_devices() const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::string> names;
  names.reserve(libraries_.size());
  for (const auto& [name, library] : libraries_) names.push_back(name);
  return names;
}

void Core::set_properties(std::string_view device, const Properties& properties) {
  open(device, properties);
}

Properties Core::properties(std::string_view device) {
  Opened opened = open(device, {});
  Properties all = opened.device->describe();
  all.merge(opened.properties);
  return all;
}

void Core::limit_threads(int threads) {
  const std::scoped_lock lock(mutex_);
  threads_ = threads;
}

std::vector<Declined> Core::query_model(const Model& model, std::string_view device) {
  return open_device(device)->query(encode_model(model));
}

CompiledModel Core::compile_model(const Model& model, std::string_view device,
                                  const Properties& properties) {
  const std::shared_ptr<Device> opened = open_device(device);
  const EncodedModel encoded = encode_model(model);
  if (const auto declined = opened->query(encoded); !declined.empty()) {
    fail<Unsupported>("{} cannot run the model: {}", upper_case(device), declined.front().reason);
  }
  return {opened->compile(encoded, properties), model.graph.inputs, model.graph.outputs};
}

std::shared_ptr<Device> Core::open_device(std::string_view device) {
  return open(device, {}).device;
}

Core::Address Core::resolve(std::string_view device) const {
  const std::size_t dot = device.find('.');
  Address address{upper_case(device.substr(0, dot)), 0};
  bool known = libraries_.contains(address.first);
  if (dot != std::string_view::npos) {
    const auto [end, error] = std::from_chars(&device[dot] + 1, device.end(), address.second);
    known = known && error == std::errc() && end == device.end() && address.second >= 0;
  }
  if (!known) {
    const std::vector<std::string> names = available_devices();
    fail("unknown device '{}'{}; the devices are {}", device, suggestion(device, names),
         join(names, ", "));
  }
  return address;
}

Core::Opened Core::open(std::string_view device, const Properties& changes) {
  const std::scoped_lock lock(mutex_);
  const Address address = resolve(device);
  Opened& current = opened_[address];
  if (current.device && changes.empty()) return current;

  Properties properties = changes;
  properties.insert(current.properties.begin(), current.properties.end());
  try {
    current = {properties, std::make_shared<Device>(load_plugin(libraries_.at(address.first)),
                                                    address.second, threads_, properties)};
  } catch (const Error& error) {
    fail("cannot open {}: {}", upper_case(device), error.what());
  }
  return current;
}

}  // namespace plumb
