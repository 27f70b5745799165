#include "tools/conformance/raw_options.h"

#include <cmath>

#include "conformance/extensions.h"
#include "conformance/suites/suites.h"
#include "models/parse_number.h"

namespace plumb {
namespace {

Shard parse_shard(std::string_view words) {
  const auto number = [](std::string_view digits) { return parse_number<int>(digits).value_or(0); };
  const std::vector<std::string_view> parts = split(words, '/');
  const Shard shard = parts.size() == 2 ? Shard{number(parts[0]), number(parts[1])} : Shard{0, 0};
  if (shard.index < 1 || shard.index > shard.count || shard.count > 10000) {
    fail("--shard takes I/N, with I from 1 to N and N at most 10000, not '{}'", words);
  }
  return shard;
}

void configure(DeviceSettings& device, std::span<const std::string> settings) {
  // PYTHON:module is short for a property, which unlike a device's name keeps its letter case.
  constexpr std::string_view python = "PYTHON:";
  if (upper_case(device.name).starts_with(python)) {
    device.properties["MODULE"] = device.name.substr(python.size());
    device.name.resize(python.size() - 1);
  }
  for (const std::string& setting : settings) {
    const std::size_t equals = setting.find('=');
    if (equals == std::string::npos) fail("--config takes KEY=VALUE, not '{}'", setting);
    device.properties[setting.substr(0, equals)] = setting.substr(equals + 1);
  }
}

}  // namespace

void RawOptions::apply(Arguments& arguments) const {
  arguments.selection.level = level_named(level).value_or(Level::standard);
  arguments.selftest.modes_level = level_named(modes_level).value_or(Level::smoke);
  arguments.selection.shard = parse_shard(shard);
  load_extensions(arguments.run.device.extensions);
  if (arguments.model.file.empty()) {
    arguments.selection.sources.emplace_back(
        std::bind_front(suite_cases, arguments.selection.level));
  } else {
    arguments.selection.sources = {
        std::bind_front(model_cases, arguments.model, arguments.run.seed)};
    arguments.selection.sources_only = true;
  }
  arguments.run.profile = &reference::profile_named(profile);
  if (!std::isfinite(timeout)) fail("--timeout must be a number of seconds");
  arguments.run.timeout = Worker::Seconds(timeout);
  if (!std::isfinite(shrink)) fail("--shrink must be a number of seconds");
  arguments.run.shrink_budget = Worker::Seconds(shrink);
  configure(arguments.run.device, config);
}

void RawOptions::apply_bench(bool jobs_given, RunOptions& run) const {
  if (!(time <= run.timeout.count() / 2)) fail("--time must be at most half of --timeout");
  run.timed_seconds = time;
  // Cases that run side by side would slow each other down.
  if (!jobs_given) run.jobs = 1;
  run.against.plugins = run.device.plugins;
  run.against.extensions = run.device.extensions;
  configure(run.against, against_config);
}

}  // namespace plumb
