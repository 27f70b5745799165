#include "conformance/runner/worker_main.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "conformance/extensions.h"
#include "conformance/runner/channel.h"
#include "conformance/runner/health.h"
#include "conformance/runner/keeper.h"
#include "conformance/runner/protocol.h"
#include "conformance/runner/shared_weights.h"
#include "conformance/runner/stopwatch.h"
#include "conformance/runner/wire.h"
#include "conformance/suites/suites.h"
#include "plugins/host/core.h"

namespace plumb {
namespace {

std::vector<Tensor> views(const std::vector<Placed>& tensors, std::byte* memory,
                          std::byte* shared_weights = nullptr) {
  std::vector<Tensor> result;
  result.reserve(tensors.size());
  for (const auto& [type, shape, offset, shared] : tensors) {
    result.push_back(Tensor::view(type, shape, (shared ? shared_weights : memory) + offset));
  }
  return result;
}

// The harness cannot see what a device does to shared weights, so their guards are watched here.
std::vector<Placed> with_shared_guards(std::vector<Placed> weights) {
  for (Placed& place : weights) {
    if (!place.shared) continue;
    const std::size_t size = byte_size(place.type, place.shape) + 2 * guard_bytes;
    place = {ElementType::u8, {static_cast<std::int64_t>(size)}, place.offset - guard_bytes, true};
  }
  return weights;
}

std::size_t fingerprint(std::span<const Tensor> tensors) {
  std::size_t hash = 0;
  for (const Tensor& tensor : tensors) {
    const std::string_view bytes(reinterpret_cast<const char*>(tensor.data()),
                                 tensor.bytes().size());
    hash = 31 * hash + std::hash<std::string_view>()(bytes);
  }
  return hash;
}

RunReply run_once(const std::function<RunLog(const OutputAllocator&)>& run, const RunOrder& order,
                  std::byte* memory, std::vector<std::string>& kernels) {
  std::vector<Produced> produced(order.outputs.size());
  std::vector<Tensor> spare(produced.size());
  const auto allocate = [&](std::size_t index, ElementType type, const Shape& shape) {
    if (index >= produced.size()) fail("the model has {} outputs", produced.size());
    if (produced[index].type != ElementType::undefined) fail("it had done so before");
    const Placed& place = order.outputs[index];
    const std::size_t size = byte_size(type, shape);
    const std::size_t expected = byte_size(place.type, place.shape);
    if (size > 16 * expected + (std::size_t{1} << 24)) {
      fail("its shape is {}, not {}", to_string(place.shape), to_string(shape));
    }
    produced[index] = {type, shape};
    if (size == expected) return Tensor::view(type, shape, memory + place.offset);
    spare[index] = Tensor(ElementType::u8, {static_cast<std::int64_t>(size + 2 * guard_bytes)});
    std::ranges::fill(spare[index].bytes(), std::byte{0xff});
    return Tensor::view(type, shape, spare[index].data() + guard_bytes);
  };
  RunLog log = run(allocate);
  for (std::string& kernel : log.kernels) {
    if (!std::ranges::contains(kernels, kernel)) kernels.push_back(std::move(kernel));
  }
  for (std::size_t i = 0; i < produced.size(); ++i) {
    if (spare[i].data() == nullptr) continue;
    produced[i].bytes.assign(reinterpret_cast<char*>(spare[i].data() + guard_bytes),
                             spare[i].bytes().size() - 2 * guard_bytes);
  }
  return {std::move(produced), join(log.faults, "; ")};
}

JobReply perform(const Device& device, Job job, std::byte* memory) {
  JobReply reply;
  auto& progress = *reinterpret_cast<Progress*>(memory);
  const auto shared = job.shared_weights.empty() ? nullptr : map_privately(job.shared_weights);
  const std::vector<Tensor> watched = views(with_shared_guards(job.weights), memory, shared.get());
  const std::size_t constants = fingerprint(watched);
  const auto check_constants = [&] {
    if (fingerprint(watched) != constants) reply.runs.back().trespass = "changed a constant";
  };
  try {
    const EncodedModel model{std::move(job.model), views(job.weights, memory, shared.get())};
    if (const auto declined = device.query(model); !declined.empty()) {
      const std::string& reason = declined.front().reason;
      return {.declined = reason.empty() ? "the device gave no reason" : reason};
    }
    if (job.runs.empty()) return reply;
    progress.stage = Stage::compile;
    Stopwatch stopwatch(job.timed_seconds);
    auto executable = device.compile(model);
    progress.stage = Stage::run;
    std::vector<std::size_t> outputs;
    for (const RunOrder& order : job.runs) {
      const bool timed = job.timed_seconds > 0 && &order == &job.runs.back();
      const std::vector<Tensor> inputs = views(order.inputs, memory);
      const auto run = [&](const OutputAllocator& allocate) {
        return timed ? stopwatch.run(*executable, inputs, allocate)
                     : executable->run(inputs, allocate, guard_bytes);
      };
      RunReply& answer = reply.runs.emplace_back();
      do {
        answer = run_once(run, order, memory, reply.kernels);
      } while (timed && stopwatch.wants_more());
      if (outputs.empty()) stopwatch.note_first_result();
      outputs.push_back(fingerprint(views(order.outputs, memory)));
      check_constants();
    }
    reply.timing = stopwatch.timing();
    progress.stage = Stage::release;
    executable.reset();
    if (shared) check_constants();
    // The harness reads the outputs only now, which would hide a run that did not wait for them.
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (fingerprint(views(job.runs[i].outputs, memory)) == outputs[i]) continue;
      reply.runs[i].trespass = "changed an output after its run had returned";
    }
  } catch (const DeclinedLate& gap) {
    return {.declined = text("found only when it was tried: {}", gap.what())};
  } catch (const std::exception& error) {
    reply.error = error.what();
  }
  return reply;
}

JobReply vet(const Job& job) {
  // A smaller input can mean a boundless output.
  constexpr rlimit memory{4UL << 30, 4UL << 30};
  setrlimit(RLIMIT_DATA, &memory);
  return {.validity = validity_of(job.vet, job.seed)};
}

}  // namespace

int worker_main() {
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
      device = core.open_device(settings.name);
    }
  } catch (const std::exception& error) {
    opened.error = error.what();
  }
  const Health health;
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
      reply = job.vet.empty() ? perform(*device, std::move(job), memory.data()) : vet(job);
    }
    health.review(reply);
    channel.send(wire::encode(std::move(reply)));
  }
  return 0;
}

}  // namespace plumb
