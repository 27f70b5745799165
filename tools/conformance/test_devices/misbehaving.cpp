// The reference with one fault, which the property FAULT names. It strikes in a run whose first
// output has three channels.

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <utility>

#include "models/error.h"
#include "models/files.h"
#include "plugins/sdk/device.h"
#include "reference/evaluate.h"

namespace plumb::sdk {
namespace {

class Misbehaving : public Device {
 public:
  explicit Misbehaving(const OpenOptions& options)
      : fault_(options.property("FAULT")), tombstone_(options.property("TOMBSTONE")) {
    if (fault_ == "crash in open") std::raise(SIGSEGV);
    if (std::filesystem::exists(tombstone_)) fail("the device is gone");
  }

  ~Misbehaving() override {
    if (fault_ == "crash in close") std::raise(SIGSEGV);
  }

  [[nodiscard]] Properties describe() const override { return {}; }

  [[nodiscard]] std::string decline_reason(const Node& /*node*/,
                                           const ValueInfos& /*values*/) const override {
    return fault_ == "decline" ? "not today" : "";
  }

  std::unique_ptr<Executable> compile(Model model) override {
    struct Compiled : Executable {
      Compiled(Misbehaving& owner, Model source) : device(owner), model(std::move(source)) {}
      void run(const Run& run) override { device.run(model.graph, run, runs++); }

      ~Compiled() override { device.finish_late_work(); }

      Misbehaving& device;
      Model model;
      int runs = 0;
    };
    if (fault_ == "refuse") fail("accepted, then refused");
    ++compilations_;
    return std::make_unique<Compiled>(*this, std::move(model));
  }

 private:
  void finish_late_work() {
    for (const auto& [result, target] : std::exchange(late_work_, {})) {
      std::ranges::copy(result.bytes(), target);
    }
  }

  void run(const Graph& graph, const Run& run, int earlier_runs) {
    Tensor result = reference::evaluate(graph, run.inputs).outputs[0].rounded();
    Shape shape = result.shape();
    const auto is = [&](std::string_view fault) {
      return fault == fault_ && result.shape()[1] == 3;
    };
    if (is("crash") && !tombstone_.empty()) write_file(tombstone_, "");
    if (is("crash")) std::raise(SIGSEGV);
    if (is("exit")) _exit(0);
    if (is("hang") && !tombstone_.empty()) write_file(tombstone_, std::to_string(getpid()));
    while (is("hang")) pause();
    if (is("throw")) fail("no kernel");
    if (is("no output")) return;
    if (is("shape")) ++shape.back();

    const std::span<std::byte> y = run.output(0, result.type(), shape).bytes();
    if (is("late") || (is("late in second run") && earlier_runs > 0)) {
      late_work_.emplace_back(result, y.data());
      return;
    }
    if (is("error but ok")) run.reply.error(run.reply.context, "the launch failed");
    const std::size_t size = result.bytes().size();
    std::copy_n(result.data(), is("skip last channel") ? size / 3 * 2 : size, y.data());
    if (is("overrun")) std::fill_n(y.data() + size, 12, std::byte{0});
    if (is("underrun")) *(y.data() - 1) = std::byte{0};
    if (is("change input")) run.inputs[0].data()[0] ^= std::byte{1};
    if (is("change weights")) graph.initializers[0].tensor.data()[0] ^= std::byte{1};
    if ((is("second run") && earlier_runs > 0) || (is("second model") && compilations_ > 1)) {
      y[3] ^= std::byte{0x20};
    }
  }

  std::string fault_;
  std::string tombstone_;  // A file through which a test learns of the fault.
  int compilations_ = 0;
  std::vector<std::pair<Tensor, std::byte*>> late_work_;
};

}  // namespace

std::unique_ptr<Device> open_device(const OpenOptions& options) {
  return std::make_unique<Misbehaving>(options);
}

}  // namespace plumb::sdk

PLUMB_EXPORT_DEVICE("MISBEHAVING")
