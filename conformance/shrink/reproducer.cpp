#include "conformance/shrink/reproducer.h"

#include <algorithm>
#include <cmath>

#include "conformance/cases/folder.h"
#include "conformance/runner/trial.h"
#include "models/files.h"
#include "models/ir/ir.h"
#include "models/onnx_io.h"
#include "reports/json.h"

namespace plumb {
namespace fs = std::filesystem;
namespace {

using reference::Value;

// The lowest right answer for a side of -1, and the highest for 1. Where anything is right, they
// are in the wrong order, which every type can express.
Value limit(Value value, int side) {
  for (Value& item : value.items) item = limit(item, side);
  for (std::size_t i = 0; i < value.size(); ++i) {
    const double bound = value.bound_at(i);
    if (!is_real(value.type)) {
      std::int64_t& integer = value.integers[i];
      if (bound == infinity) {
        integer = side < 0 ? 1 : 0;
      } else if (bound > 0) {
        const auto [least, most] = range_of(value.type);
        const WideInteger moved =
            number_of(value.type, integer) + side * static_cast<WideInteger>(bound);
        integer = static_cast<std::int64_t>(std::clamp(moved, least, most));
      }
      continue;
    }
    double& real = value.reals[i];
    const bool flushes =
        !value.verbatim && std::abs(real) - bound < reference::flush_limit(value.type);
    real = std::clamp(bound > 0 ? real + side * bound : real, value.lowest, value.highest);
    // Only a copy must keep the sign of a zero.
    if ((flushes && side * real < 0) || (real == 0 && !value.verbatim)) real = side * 0.0;
    if (bound == infinity) real = side < 0 ? 2 : 1;
  }
  return value;
}

std::string describe_fault(const Evidence& evidence, const CaseResult& failure,
                           const RunOptions& options) {
  std::vector<std::string> config;
  config.reserve(options.device.properties.size());
  for (const auto& [key, value] : options.device.properties) {
    config.push_back(json_string(key) + ": " + json_string(value));
  }
  return text(R"({{"device": {}, "hardware": {}, "driver": {}, "threads": {}, "config": {{{}}},)"
              "\n \"case\": {}}}\n",
              json_string(evidence.device.name), json_string(evidence.device.hardware),
              json_string(evidence.device.driver), options.device.threads, join(config, ", "),
              to_json(failure));
}

// Returns why IR cannot express the model, if it cannot.
std::string write_ir(const Model& model, const fs::path& file) try {
  serialize(model, file);
  return {};
} catch (const Error& error) {
  return error.what();
}

}  // namespace

Evidence gather_evidence(const CaseRef& ref, const CaseResult& failure, const RunOptions& options) {
  DeviceSettings settings = options.device;
  if (!failure.instance.empty()) settings.name = failure.instance;
  WorkerPool fresh(settings, options.timeout, 1);
  Evidence evidence{.result = failure,
                    .test = ref.load(options.seed),
                    .device = device_record(settings.name, fresh.description())};
  evidence.truth = evidence.test.evaluate(*options.profile);
  evidence.test.declare_outputs(evidence.truth);
  if (failure.status != Status::timed_out) {
    evidence.result = Trial{fresh, *options.profile, options.seed, &evidence.outputs}.run(ref);
  }
  return evidence;
}

void write_reproducer(const fs::path& folder, const Evidence& evidence, const CaseResult& failure,
                      const RunOptions& options) {
  write_case_folder(folder, failure.id, evidence.test, evidence.truth);
  for (std::size_t set = 0; set < evidence.truth.size(); ++set) {
    for (std::size_t i = 0; i < evidence.truth[set].outputs.size(); ++i) {
      const auto file = [&](std::string_view role) {
        return folder / text("test_data_set_{}/{}_{}.pb", set, role, i);
      };
      const std::string& name = evidence.test.model.graph.outputs[i].name;
      const Value& expected = evidence.truth[set].outputs[i];
      write_tensor(limit(expected, -1).rounded(), name, file("lowest"));
      write_tensor(limit(expected, 1).rounded(), name, file("highest"));
      if (set < evidence.outputs.size() &&
          evidence.outputs[set][i].type() != ElementType::undefined) {
        write_tensor(evidence.outputs[set][i], name, file("actual"));
      } else {
        fs::remove(file("actual"));
      }
    }
  }
  write_file(folder / "fault.json", describe_fault(evidence, failure, options));
  write_file(folder / "replay.txt", failure.replay + "\n");
  if (const std::string why = write_ir(evidence.test.model, folder / "ir/model.xml");
      !why.empty()) {
    write_file(folder / "ir/absent.txt", why + "\n");
  }
}

}  // namespace plumb
