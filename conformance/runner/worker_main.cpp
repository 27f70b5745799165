#include "conformance/runner/worker_main.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstdio>

#include "conformance/extensions.h"
#include "conformance/runner/channel.h"
#include "conformance/runner/checked_heap/checked_heap.h"
#include "conformance/runner/execution.h"
#include "conformance/runner/health.h"
#include "conformance/runner/keeper.h"
#include "conformance/runner/protocol.h"
#include "conformance/runner/wire.h"
#include "conformance/suites/suites.h"
#include "plugins/host/core.h"

namespace plumb {
namespace {

JobReply vet(const Job& job) {
  // A smaller input can mean a boundless output.
  constexpr rlimit memory{4UL << 30, 4UL << 30};
  if (!sanitized) setrlimit(RLIMIT_DATA, &memory);
  return {.validity = validity_of(job.vet, job.seed)};
}

}  // namespace

int worker_main() {
  // The programs that a device starts would not find that library.
  if (const char* preloaded = std::getenv("LD_PRELOAD");
      preloaded != nullptr && std::string_view(preloaded).ends_with(checked_heap_library)) {
    unsetenv("LD_PRELOAD");
  }
  fork_from_keeper();
  Channel channel{Descriptor(worker_socket)};
  SharedMemory memory{Descriptor(worker_memory)};
  // A compiler that the device starts must not keep the socket open after a crash.
  for (const int descriptor : {worker_socket, worker_memory}) {
    fcntl(descriptor, F_SETFD, FD_CLOEXEC);
  }
  const auto first = channel.receive();
  if (!first) return 2;
  std::setvbuf(stdout, nullptr, _IOLBF, 0);

  std::shared_ptr<Device> device;
  DeviceSettings settings;
  Opened opened;
  try {
    settings = wire::decode<DeviceSettings>(*first);
    Core core;
    for (const std::string& plugin : settings.plugins) core.add_plugin(plugin);
    for (const std::string& file : settings.extensions) core.add_extension(file);
    load_extensions(settings.extensions);
    core.limit_threads(settings.threads);
    if (settings.name.empty()) {
      for (const std::string& name : core.available_devices()) opened.description[name] = "";
    } else {
      core.set_properties(settings.name, settings.properties);
      opened.description = core.properties(settings.name);
      if (settings.timed && opened.description.contains("PROFILING")) {
        settings.properties.emplace("PROFILING", "true");
        core.set_properties(settings.name, settings.properties);
        opened.description = core.properties(settings.name);
      }
      device = core.open_device(settings.name);
    }
  } catch (const std::exception& error) {
    opened.error = error.what();
  }
  const Health health;
  if (const char* damage = health.heap_damage())
    opened.error = text("as it opened, {} {}", upper_case(settings.name), damage);
  channel.send(wire::encode(opened));

  while (const auto message = channel.receive()) {
    auto job = wire::decode<Job>(*message);
    channel.spins = job.spin;
    memory.reserve(job.memory_size);
    JobReply reply;
    if (!job.check.id.empty()) {
      reinterpret_cast<Progress*>(memory.data())->stage = Stage::run;
      reply = perform_check(settings, job.check);
    } else {
      reply = job.vet.empty() ? execute(*device, std::move(job), memory.data()) : vet(job);
    }
    health.review(reply);
    channel.send(wire::encode(std::move(reply)));
  }
  return 0;
}

}  // namespace plumb
