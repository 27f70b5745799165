// The reference with one fault, which the property FAULT names. It strikes in a run whose first
// output has three channels.

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>
#include <xmmintrin.h>

#include <algorithm>
#include <cfenv>
#include <csignal>
#include <filesystem>
#include <utility>

#include "models/error.h"
#include "models/files.h"
#include "plugins/sdk/device.h"
#include "reference/evaluate.h"

namespace plumb::sdk {
namespace {

constexpr std::size_t mebibyte = std::size_t{1} << 20;

void leak_threads(int count) {
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, mebibyte);
  const auto sleep = [](void*) -> void* {
    while (true) pause();
  };
  for (pthread_t thread{}; count > 0; --count) pthread_create(&thread, &small, sleep, nullptr);
}

// As a driver's daemon does: its parent is gone, and it has a session of its own.
void start_daemon() {
  // NOLINTNEXTLINE(bugprone-command-processor): a fixed command.
  if (std::system("setsid sleep 100 & echo $! >daemon") != 0) fail("no daemon");
}

class Misbehaving : public Device {
 public:
  explicit Misbehaving(const OpenOptions& options)
      : fault_(options.property("FAULT")), tombstone_(options.property("TOMBSTONE")) {
    if (fault_ == "crash in open") std::raise(SIGSEGV);
    if (const std::string checked = options.property("WHEN_CHECKED");
        dlsym(RTLD_DEFAULT, "plumb_review_heap") != nullptr) {
      if (checked == "crash") std::raise(SIGSEGV);
      if (checked == "damage") static_cast<volatile char*>(scratch_.data())[33] = 1;
      if (checked == "hang") write_file("checking", "");
      while (checked == "hang") pause();
    }
    if (options.property("DAEMON") == "YES") start_daemon();
    if (fault_ != "die" && std::filesystem::exists(tombstone_)) {
      std::puts("asked to open");
      fail("the device is gone");
    }
  }

  ~Misbehaving() override {
    if (fault_ == "crash in close") std::raise(SIGSEGV);
  }

  [[nodiscard]] Properties describe() const override { return {{"max_processes", "1"}}; }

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
    if (spoiled_) fail("an earlier case has used up or spoiled the process");
    if (crashes_later_) std::abort();
    if (fault_ == "poison in compile" && model.graph.initializers[0].tensor.shape()[0] == 3) {
      spoiled_ = true;
      fail("illegal address");
    }
    ++compilations_;
    return std::make_unique<Compiled>(*this, std::move(model));
  }

 private:
  void finish_late_work() {
    for (const auto& [result, target] : std::exchange(late_work_, {})) {
      std::ranges::copy(result.bytes(), target);
    }
  }

  // What harms the later cases of the same process.
  void leave_damage() {
    if (fault_ == "leak memory") {
      spoiled_ = mmap(nullptr, 1100 * mebibyte, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) != MAP_FAILED;
    }
    if (fault_ == "leak descriptors") {
      // A sanitizer needs a few of its own.
      for (int left = getdtablesize() - 32; left > 0; --left) open("/dev/null", O_RDONLY);
      spoiled_ = true;
    }
    if (fault_ == "leak threads") {
      leak_threads(300 + 4 * static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN)));
      spoiled_ = true;
    }
    if (fault_ == "round up") spoiled_ = std::fesetround(FE_UPWARD) == 0;
    if (fault_ == "flush to zero") {
      _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
      spoiled_ = true;
    }
    if (fault_ == "flood") {
      const std::string line = std::string(mebibyte, 'x') + '\n';
      for (int i = 0; i < 40; ++i) std::fputs(line.c_str(), i % 2 == 0 ? stdout : stderr);
    }
    // These go unnoticed until the next case.
    if (fault_ == "poison quietly") spoiled_ = true;
    if (fault_.starts_with("heap")) damage_heap();
  }

  // Within the slack of glibc's block, so that the later crash is the same in every run.
  void damage_heap() {
    // NOLINTBEGIN(*-no-malloc, clang-analyzer-*): the planted faults.
    char* volatile block = static_cast<char*>(std::malloc(fault_ == "heap overrun" ? 33 : 64));
    if (fault_ == "heap overrun") static_cast<volatile char*>(block)[33] = 1;
    if (fault_ == "heap overrun of scratch") static_cast<volatile char*>(scratch_.data())[33] = 1;
    if (fault_ == "heap reuse") {
      std::free(block);
      static_cast<volatile char*>(block)[40] = 1;
    }
    // NOLINTEND(*-no-malloc, clang-analyzer-*)
    crashes_later_ = true;
  }

  void run(const Graph& graph, const Run& run, int earlier_runs) {
    Tensor result = reference::evaluate(graph, run.inputs).outputs[0].rounded();
    Shape shape = result.shape();
    const auto is = [&](std::string_view fault) {
      return fault == fault_ && result.shape()[1] == 3;
    };
    if (is(fault_) && earlier_runs == 1) leave_damage();
    if (is("poison")) spoiled_ = true;
    if (is("poison")) fail("illegal address");
    // It still opens, but runs nothing from now on.
    if (is("die")) write_file(tombstone_, "");
    if (fault_ == "die" && std::filesystem::exists(tombstone_)) fail("the device does not answer");
    if (is("freeze")) write_file(tombstone_, std::to_string(getpid()));
    if (is("freeze")) std::raise(SIGSTOP);
    if (is("crash") && !tombstone_.empty()) write_file(tombstone_, "");
    if (is("crash")) std::raise(SIGSEGV);
    if (is("crash once") && !std::filesystem::exists("crashed")) {
      write_file("crashed", "");
      std::raise(SIGSEGV);
    }
    if (is("exit")) _exit(0);
    if (is("hang") && !tombstone_.empty()) write_file(tombstone_, std::to_string(getpid()));
    while (is("hang")) pause();
    if (is("throw")) fail("no kernel");
    if (fault_ == "throw from three on" && shape[1] >= 3) fail("no kernel");
    if (is("no output")) return;

    if (is("shape")) ++shape.back();

    const std::span<std::byte> y = run.output(0, result.type(), shape).bytes();
    if (is("late") || (is("late in second run") && earlier_runs > 0)) {
      late_work_.emplace_back(result, y.data());
      return;
    }
    if (is("skip fifth run") && earlier_runs == 4) return;
    if (is("error but ok")) run.reply.error(run.reply.context, "the launch failed");
    const std::size_t size = result.bytes().size();
    std::copy_n(result.data(), is("skip last channel") ? size / 3 * 2 : size, y.data());
    if (is("overrun")) std::fill_n(y.data() + size, 12, std::byte{0});
    if (is("underrun")) *(y.data() - 1) = std::byte{0};
    if (is("change input")) run.inputs[0].data()[0] ^= std::byte{1};
    if (is("change weights")) graph.initializers[0].tensor.data()[0] ^= std::byte{1};
    if (is("overrun weights")) *graph.initializers[0].tensor.bytes().end() = std::byte{0};
    if (is("last element") && earlier_runs > 0) y.back() ^= std::byte{0x20};
    if ((is("second run") && earlier_runs > 0) || (is("second model") && compilations_ > 1)) {
      y[3] ^= std::byte{0x20};
    }
  }

  std::string fault_;
  std::string tombstone_;  // A file through which a test learns of the fault.
  std::vector<char> scratch_ = std::vector<char>(33);
  int compilations_ = 0;
  bool spoiled_ = false;
  bool crashes_later_ = false;
  std::vector<std::pair<Tensor, std::byte*>> late_work_;
};

}  // namespace

std::unique_ptr<Device> open_device(const OpenOptions& options) {
  return std::make_unique<Misbehaving>(options);
}

}  // namespace plumb::sdk

PLUMB_EXPORT_DEVICE("MISBEHAVING")
