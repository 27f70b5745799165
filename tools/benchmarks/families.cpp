// family_benchmarks [DEVICE...] [ID...] times the cases whose ids are given, or else those of
// families.txt. With devices it times InferRequest::infer, and `ratio` is the first device's time
// over each other's. Without, it times the reference with its bounds, and
// tools/peers/reference_speed.py gives a peer the same work.

#include <benchmark/benchmark.h>

#include <chrono>

#include "conformance/cases/build.h"
#include "models/files.h"
#include "models/text.h"
#include "tools/benchmarks/request.h"

namespace plumb {
namespace {

struct Work {
  std::string name;
  std::string id;
  double first_device_seconds = 0;
};

void time_reference(benchmark::State& state, const std::string& id) {
  const Case test = build_case(CaseSpec::parse(id), 0);
  while (state.KeepRunning())
    benchmark::DoNotOptimize(test.evaluate(reference::profiles().front()));
}

void time_device(benchmark::State& state, Work* work, const std::string& device,
                 bool is_first) try {
  static Core core;
  Case test = build_case(CaseSpec::parse(work->id), 0);
  test.declare_outputs(test.evaluate(reference::profiles().front()));
  InferRequest request = ready_request(core, test, device);
  const auto start = std::chrono::steady_clock::now();
  while (state.KeepRunning()) request.infer();
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  const double seconds = taken.count() / static_cast<double>(state.iterations());
  if (is_first) {
    work->first_device_seconds = seconds;
  } else if (work->first_device_seconds > 0) {
    state.counters["ratio"] = work->first_device_seconds / seconds;
  }
} catch (const std::exception& error) {
  state.SkipWithMessage(one_line(error.what()));
}

std::vector<Work> families() {
  std::vector<Work> all;
  const std::string list = read_file(PLUMB_FAMILIES);
  for (const std::string_view line : split(list, '\n')) {
    if (line.empty() || line.starts_with('#')) continue;
    const std::vector<std::string_view> words = split(line, ' ');
    const std::string id(words.at(2));
    all.emplace_back(text("{}/{}/{}", words[0], id.substr(0, id.find('-')), words[1]), id);
  }
  return all;
}

void register_work(Work& work, std::span<const std::string> devices) {
  if (devices.empty()) {
    benchmark::RegisterBenchmark(work.name, time_reference, work.id)->Unit(benchmark::kMicrosecond);
  }
  for (const std::string& device : devices) {
    benchmark::RegisterBenchmark(text("{}/{}", work.name, device), time_device, &work, device,
                                 &device == devices.data())
        ->UseRealTime()
        ->Unit(benchmark::kMicrosecond);
  }
}

}  // namespace
}  // namespace plumb

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  std::vector<std::string> devices;
  std::vector<plumb::Work> cases;
  for (const std::string word : std::span(argv + 1, argc - 1)) {
    if (word.contains('/')) {
      cases.emplace_back(word, word);
    } else {
      devices.push_back(word);
    }
  }
  if (cases.empty()) cases = plumb::families();
  for (plumb::Work& work : cases) plumb::register_work(work, devices);
  benchmark::RunSpecifiedBenchmarks();
}
