#include "plugins/host/core.h"

#include <algorithm>

#include "models/functions.h"
#include "models/parse_number.h"
#include "plugins/host/composite.h"
#include "plugins/host/extended_device.h"
#include "plugins/host/extension_file.h"
#include "plugins/host/installation.h"

namespace plumb {
namespace fs = std::filesystem;
namespace {

// Enough to read the operator and infer its shapes.
SharedOperator without_code(const CustomOperator& op) {
  auto bare = std::make_shared<CustomOperator>(op);
  bare->cpu = nullptr;
  bare->reference = nullptr;
  return bare;
}

Properties merged(Properties changes, const Properties& base) {
  changes.insert(base.begin(), base.end());
  return changes;
}

}  // namespace

std::string Core::Address::name() const {
  return instance.value_or(0) == 0 ? plugin : text("{}.{}", plugin, instance.value_or(0));
}

std::string Core::Target::name() const {
  std::vector<std::string> names;
  names.reserve(members.size());
  for (const Address& member : members) names.push_back(member.name());
  return (kind.empty() ? "" : kind + ":") + join(names, ",");
}

Core::Core() {
  std::error_code absent;
  for (const fs::path& file : fs::directory_iterator(device_folder(), absent)) {
    if (file.extension() == ".so") libraries_[upper_case(file.stem().string())] = file;
  }
}

std::string Core::add_plugin(const fs::path& library) {
  std::string name = upper_case(load_plugin(library).name);
  const std::scoped_lock lock(mutex_);
  libraries_[name] = fs::absolute(library);
  std::erase_if(opened_, [&](const auto& entry) {
    return entry.first == name || entry.first.starts_with(name + ".");
  });
  close_composites();
  return name;
}

void Core::add_extension(const Extension& extension, std::string_view device) {
  offer(define_operators(extension, operators()), device);
}

void Core::add_extension(const fs::path& file, std::string_view device) {
  offer(load_extension(file, operators()), device);
}

void Core::offer(const CustomOperators& operators, std::string_view device) {
  const std::scoped_lock lock(mutex_);
  const std::vector<Address> devices =
      device.empty() ? std::vector<Address>() : resolve(device).members;
  for (const SharedOperator& op : operators.all()) offers_.emplace_back(op, devices);
}

CustomOperators Core::operators() const {
  const std::scoped_lock lock(mutex_);
  CustomOperators all;
  for (const Offer& entry : offers_) all.add(entry.op);
  return all;
}

// A model carries its operators' definitions, but their code comes from this Core alone.
CustomOperators Core::operators_for(const Address& device, const CustomOperators& carried) const {
  const auto names_device = [&](const Address& named) {
    return named.instance ? named.name() == device.name() : named.plugin == device.plugin;
  };
  CustomOperators chosen;
  for (const Offer& entry : offers_) chosen.add(without_code(*entry.op));
  for (const SharedOperator& op : carried.all()) chosen.add(without_code(*op));
  for (const auto& [op, devices] : offers_) {
    if (devices.empty() || std::ranges::any_of(devices, names_device)) chosen.add(op);
  }
  return chosen;
}

std::vector<std::string> Core::available_devices() const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::string> names;
  names.reserve(libraries_.size());
  for (const auto& [name, library] : libraries_) names.push_back(name);
  return names;
}

void Core::set_properties(std::string_view device, const Properties& properties) {
  const std::scoped_lock lock(mutex_);
  const Target target = resolve(device);
  Opened opened = open(target, properties);
  if (target.kind.empty() && !properties.empty()) close_composites();
  opened_[target.name()] = std::move(opened);
}

Properties Core::properties(std::string_view device) {
  const std::scoped_lock lock(mutex_);
  return merged(open_device(device)->describe(), opened_[resolve(device).name()].properties);
}

void Core::limit_threads(int threads) {
  const std::scoped_lock lock(mutex_);
  threads_ = threads;
}

Model Core::read_model(const fs::path& path) const {
  const CustomOperators known = operators();
  Model model = read_with_operators(path, known);
  expect_defined(model, known, path);
  return model;
}

std::vector<Declined> Core::query_model(const Model& model, std::string_view device,
                                        const Properties& properties) {
  return assemble(device, properties, CustomOperators::of(model))->query(encode_model(model));
}

CompiledModel Core::compile_model(const Model& model, std::string_view device,
                                  const Properties& properties) {
  const std::shared_ptr<Device> opened = assemble(device, properties, CustomOperators::of(model));
  const EncodedModel encoded = encode_model(model);
  if (const auto declined = opened->query(encoded); !declined.empty()) {
    fail<Unsupported>("{} cannot run the model: {}", upper_case(device), declined.front().reason);
  }
  return {opened->compile(encoded), model.graph.inputs, model.graph.outputs};
}

std::shared_ptr<Device> Core::open_device(std::string_view device) {
  return assemble(device, {}, {});
}

Core::Address Core::resolve_member(std::string_view device) const {
  const std::size_t dot = device.find('.');
  Address address{upper_case(device.substr(0, dot))};
  bool known = libraries_.contains(address.plugin);
  if (dot != std::string_view::npos) {
    address.instance = parse_number<int>(device.substr(dot + 1));
    known = known && address.instance.value_or(-1) >= 0;
  }
  if (!known) {
    const std::vector<std::string> names = available_devices();
    fail("unknown device '{}'{}; the devices are {}", device, suggestion(device, names),
         join(names, ", "));
  }
  return address;
}

Core::Target Core::resolve(std::string_view device) const {
  const std::size_t colon = std::min(device.find(':'), device.size());
  Target target{upper_case(device.substr(0, colon))};
  if (target.kind != "MULTI" && target.kind != "HETERO") return {"", {resolve_member(device)}};
  for (const auto part : split(device.substr(std::min(colon + 1, device.size())), ',')) {
    const Address member = resolve_member(one_line(part));
    if (std::ranges::contains(target.members, member.name(), &Address::name)) {
      fail("{} names {} twice", device, member.name());
    }
    target.members.push_back(member);
  }
  if (target.members.empty()) fail("{0} needs its devices, as in {0}:GPU,CPU", target.kind);
  return target;
}

Core::Opened Core::open_plugin(const Address& address, const Properties& changes) {
  Opened& current = opened_[address.name()];
  if (!current.members.empty() && changes.empty()) return current;
  Opened fresh{merged(changes, current.properties)};
  try {
    fresh.members = {std::make_shared<PluginDevice>(load_plugin(libraries_.at(address.plugin)),
                                                    address.instance.value_or(0), threads_,
                                                    fresh.properties)};
  } catch (const Error& error) {
    fail("cannot open {}: {}", address.name(), error.what());
  }
  if (changes.empty()) current = fresh;
  return fresh;
}

// Leaves in `properties` those that the device took.
std::shared_ptr<const PluginDevice> Core::open_member(const Address& address,
                                                      Properties& properties) {
  while (true) {
    Properties own;
    std::erase_if(properties, [&](const auto& entry) {
      const std::size_t colon = entry.first.find(':');
      if (colon == std::string::npos) {
        own.insert(entry);
      } else if (resolve_member(entry.first.substr(0, colon)).name() == address.name()) {
        own[entry.first.substr(colon + 1)] = entry.second;
      } else {
        return true;
      }
      return false;
    });
    try {
      return open_plugin(address, own).members.front();
    } catch (const Error& error) {
      const auto unknown = [&](const auto& entry) {
        return std::string_view(error.what()).contains(text("unknown property '{}'", entry.first));
      };
      if (std::erase_if(properties, unknown) == 0) throw;
    }
  }
}

Core::Opened Core::open(const Target& target, const Properties& changes) {
  if (target.kind.empty()) return open_plugin(target.members.front(), changes);
  Opened& current = opened_[target.name()];
  if (!current.members.empty() && changes.empty()) return current;
  Opened fresh{merged(changes, current.properties)};
  Properties unused = fresh.properties;
  for (const Address& member : target.members) {
    Properties taken = fresh.properties;
    fresh.members.push_back(open_member(member, taken));
    for (const auto& [key, value] : taken) unused.erase(key);
  }
  if (!unused.empty()) {
    fail("cannot open {}: unknown property '{}'; none of its devices has it", target.name(),
         unused.begin()->first);
  }
  if (changes.empty()) current = fresh;
  return fresh;
}

// They are opened again when next used, with what has been set on their members since.
void Core::close_composites() {
  for (auto& [name, opened] : opened_) {
    if (name.contains(':')) opened.members.clear();
  }
}

std::shared_ptr<Device> Core::assemble(std::string_view device, const Properties& changes,
                                       const CustomOperators& carried) {
  const std::scoped_lock lock(mutex_);
  const Target target = resolve(device);
  const Opened opened = open(target, changes);
  std::vector<Member> members;
  for (const Address& address : target.members) {
    auto member = std::make_shared<ExtendedDevice>(address.name(), opened.members[members.size()],
                                                   operators_for(address, carried));
    if (target.kind.empty()) return member;
    members.emplace_back(address.name(), std::move(member));
  }
  Trace trace = start_trace(target.kind, opened.properties);
  if (target.kind == "MULTI")
    return std::make_shared<MultiDevice>(std::move(members), std::move(trace));
  return std::make_shared<HeteroDevice>(std::move(members), std::move(trace),
                                        operators_for(target.members.front(), carried));
}

}  // namespace plumb
