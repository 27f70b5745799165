#pragma once

// What the harness and a worker process say to each other. Tensors travel in shared memory.

#include <array>
#include <cstring>

#include "conformance/runner/guards.h"
#include "conformance/shrink/validity.h"
#include "plugins/host/device.h"
#include "reports/report.h"

namespace plumb {

// The descriptors that a worker inherits.
inline constexpr int worker_socket = 3;
inline constexpr int worker_memory = 4;

// The first argument that makes the program a worker.
inline constexpr std::string_view worker_command = "--worker";

struct DeviceSettings {
  std::string name;
  std::vector<std::string> plugins;
  Properties properties;
  int threads = 0;
  std::vector<std::string> extensions;
  bool timed = false;  // Turns on PROFILING, where the device has it.

  // Each job is done twice, on a checked heap. Only the harness's side needs to know.
  bool checks_damage = false;

  void fields(auto& visit) { visit(name, plugins, properties, threads, extensions, timed); }
};

// The answer to DeviceSettings. Where those name no device, the keys are the devices' names.
struct Opened {
  std::string error;
  Properties description;

  void fields(auto& visit) { visit(error, description); }
};

struct Placed {
  ElementType type = ElementType::undefined;
  Shape shape;
  std::size_t offset = 0;  // In the worker's memory, or else in the shared weights.
  bool shared = false;

  void fields(auto& visit) { visit(type, shape, offset, shared); }
};

struct RunOrder {
  std::vector<Placed> inputs;
  std::vector<Placed> outputs;  // As the reference expects them.

  void fields(auto& visit) { visit(inputs, outputs); }
};

// A case of the extension or api suite, which the worker carries out and judges by itself.
struct CheckOrder {
  std::string id;
  std::string profile;
  std::uint64_t seed = 0;

  void fields(auto& visit) { visit(id, profile, seed); }
};

// Query, compile once, and run. With no runs, only query.
struct Job {
  std::size_t memory_size = 0;
  std::string model;
  std::vector<Placed> weights;
  std::string shared_weights;  // See SharedWeights::path.
  std::vector<RunOrder> runs;
  bool spin = false;  // See Channel::spins.
  CheckOrder check;   // If it has an id, it is the whole job.

  // If set, the whole job is to tell whether this id is a valid case. It needs no device.
  std::string vet;
  std::uint64_t seed = 0;

  double timed_seconds = 0;  // If set, the last run is repeated for so long, without guards.

  void fields(auto& visit) {
    visit(memory_size, model, weights, shared_weights, runs, spin, check, vet, seed, timed_seconds);
  }
};

// Whether the memory starts with the tensor's bytes.
inline bool holds(const Tensor& tensor, const std::byte* memory) {
  return tensor.bytes().empty() || std::memcmp(memory, tensor.data(), tensor.bytes().size()) == 0;
}

// An output as the device stated it.
struct Produced {
  ElementType type = ElementType::undefined;
  Shape shape;
  std::string bytes;  // Only if its size is not that of the place that was set aside.

  bool operator==(const Produced&) const = default;
  void fields(auto& visit) { visit(type, shape, bytes); }
};

struct RunReply {
  std::vector<Produced> outputs;
  std::string trespass;  // What only the worker can see, since it looks between the runs.

  bool operator==(const RunReply&) const = default;
  void fields(auto& visit) { visit(outputs, trespass); }
};

struct JobReply {
  std::string declined;
  std::string error;
  std::string not_begun;  // Why the worker could not give the job to the device.
  std::string damage;     // To the checked heap.
  std::vector<RunReply> runs;
  std::vector<std::string> kernels;
  Validity validity;
  double bound_used = 0;  // Of a check.
  Timing timing;
  bool spent = false;  // The process is to be replaced.

  void fields(auto& visit) {
    visit(declined, error, not_begun, damage, runs, kernels, validity, bound_used, spent);
    visit(timing.runs, timing.seconds, timing.fastest, timing.device_seconds, timing.first_seconds);
  }
};

enum class Stage : std::uint8_t { query, compile, run, release };
inline constexpr std::array<std::string_view, 4> stage_names{"query", "compile", "run", "release"};

// In a result's place for the stage.
inline constexpr std::string_view damage_stage = "damage check";

inline bool shows_damage(const CaseResult& result) { return result.stage == damage_stage; }

// An error, a crash or a hang. Wrong values show that the device is alive.
inline bool broke(const CaseResult& result) {
  return is_failure(result.status) && !result.stage.empty();
}

// The start of the shared memory, where it survives a crash.
struct Progress {
  volatile Stage stage;
};

}  // namespace plumb
