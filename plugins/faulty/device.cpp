// The reference with planted faults, or with kernels that are right in another way.

#include <algorithm>
#include <thread>

#include "plugins/faulty/faults.h"
#include "plugins/faulty/kernels.h"
#include "reference/interception.h"

namespace plumb::faulty {
namespace {

std::vector<Fault> all_faults() {
  std::vector<Fault> faults;
  for (const auto table : {convolution_faults, indexing_faults, arithmetic_faults, system_faults}) {
    faults.append_range(table());
  }
  return faults;
}

template <class Row>
Row chosen(std::span<const Row> rows, const char* key, const std::string& name) {
  const auto found = std::ranges::find(rows, lower_case(name), &Row::name);
  if (found != rows.end()) return *found;
  std::vector<std::string> names(rows.size());
  std::ranges::transform(rows, names.begin(), &Row::name);
  fail("there is no {} '{}'{}; 'conformance selftest --list' names them", key, name,
       suggestion(name, names));
}

struct Behaviour {
  std::vector<Fault> faults;
  std::optional<Mode> mode;
  Memory memory;

  reference::Outputs run(const reference::Call& call, Surroundings& around) const {
    if (mode) {
      Step step(call, around);
      compute(step, mode->arithmetic);
      reference::Outputs outputs = step.finish();
      if (mode->arithmetic.keeps_wide) return outputs;
      for (Value& output : outputs) {
        if (!output.reals.empty()) output = Value::of(output.rounded());
      }
      return outputs;
    }
    const auto applies = [&](const Fault& fault) {
      return std::ranges::contains(split(fault.operators, ','), call.node.full_op());
    };
    if (std::ranges::any_of(faults, applies)) {
      try {
        Step step(call, around);
        for (const Fault& fault : faults) {
          if (applies(fault)) fault.plant(step);
        }
        return step.finish();
      } catch (const Error&) {
        // Or the case would fail by an error that the fault does not describe.
        around.deliveries.clear();
      }
    }
    return reference::find_operator(call.node)->evaluate(call);
  }
};

class FaultyExecutable : public sdk::Executable {
 public:
  FaultyExecutable(Model model, Behaviour& behaviour)
      : model_(std::move(model)), behaviour_(behaviour) {}

  void run(const sdk::Run& run) override {
    writers_.clear();
    const Graph& graph = model_.graph;
    Surroundings around{graph, run, memory_, behaviour_.memory};
    const auto node = [&](const reference::Call& call) { return behaviour_.run(call, around); };
    const auto outputs = reference::evaluate_through(node, graph, run.inputs).outputs;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const Tensor result = outputs[i].rounded();
      const auto delivery = around.deliveries.find(graph.outputs[i].name);
      if (delivery == around.deliveries.end() || !is_numeric(result.type())) {
        run.give_output(i, result);
      } else {
        deliver(result, run.output(i, result.type(), result.shape()), delivery->second,
                run.guard_bytes);
      }
    }
  }

 private:
  void deliver(const Tensor& result, const Tensor& to, const Delivery& delivery,
               std::size_t guard_bytes) {
    const std::size_t size = info(result.type()).bits / 8;
    for (const std::int64_t i : delivery.unwritten) {
      std::copy_n(to.data() + i * size, size, result.data() + i * size);
    }
    std::fill_n(to.data() + to.bytes().size(), std::min(delivery.overrun, guard_bytes),
                std::byte{});
    if (!delivery.late) {
      std::ranges::copy(result.bytes(), to.data());
      return;
    }
    writers_.emplace_back([result, to] {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      std::ranges::copy(result.bytes(), to.data());
    });
  }

  Model model_;
  Behaviour& behaviour_;
  Memory memory_;
  std::vector<std::jthread> writers_;
};

class FaultyDevice : public sdk::Device {
 public:
  explicit FaultyDevice(const sdk::OpenOptions& options)
      : lists_(is_on(options.properties, "CATALOG")) {
    const std::string faults = options.property("FAULT");
    const std::string mode = options.property("MODE");
    if (!faults.empty() && !mode.empty()) fail("give FAULT or MODE, not both");
    if (!mode.empty()) behaviour_.mode = chosen(modes(), "MODE", mode);
    for (const std::string_view name : split(faults, ',')) {
      behaviour_.faults.push_back(chosen<Fault>(all_faults(), "FAULT", std::string(name)));
    }
  }

  [[nodiscard]] Properties describe() const override {
    Properties description{{"hardware", sdk::processor_name()},
                           {"driver", "the reference, with a planted fault or another arithmetic"},
                           {"extension_code", "reference"}};
    if (!lists_) return description;
    for (const Fault& fault : all_faults()) {
      description[text("FAULT={}", fault.name)] =
          text("K{:02}|{}|{}", fault.kind, fault.operators, fault.description);
    }
    for (const Mode& mode : modes()) {
      description[text("MODE={}", mode.name)] =
          text("right|{}|{}", kernel_operators(), mode.description);
    }
    return description;
  }

  [[nodiscard]] std::string decline_reason(const Node& node,
                                           const ValueInfos& /*values*/) const override {
    return reference::decline_reason(node);
  }

  std::unique_ptr<sdk::Executable> compile(Model model) override {
    return std::make_unique<FaultyExecutable>(std::move(model), behaviour_);
  }

 private:
  Behaviour behaviour_;
  bool lists_;
};

}  // namespace
}  // namespace plumb::faulty

std::unique_ptr<plumb::sdk::Device> plumb::sdk::open_device(const OpenOptions& options) {
  options.allow_only({"FAULT", "MODE", "CATALOG"});
  options.expect_instances(1);
  return std::make_unique<faulty::FaultyDevice>(options);
}

PLUMB_EXPORT_DEVICE("FAULTY")
