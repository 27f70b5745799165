// Times the reference, with its bounds, on the cases whose ids are given, or else on those of
// families.txt. tools/peers/reference_speed.py gives a peer the same work.

#include <benchmark/benchmark.h>

#include "conformance/cases/build.h"
#include "models/files.h"
#include "models/text.h"

namespace plumb {
namespace {

void time_family(benchmark::State& state, const std::string& id) {
  const Case test = build_case(CaseSpec::parse(id), 0);
  while (state.KeepRunning())
    benchmark::DoNotOptimize(test.evaluate(reference::profiles().front()));
}

void register_families() {
  const std::string list = read_file(PLUMB_FAMILIES);
  for (const std::string_view line : split(list, '\n')) {
    if (line.empty() || line.starts_with('#')) continue;
    const std::vector<std::string_view> words = split(line, ' ');
    const std::string id(words.at(2));
    benchmark::RegisterBenchmark(text("{}/{}/{}", words[0], id.substr(0, id.find('-')), words[1]),
                                 time_family, id)
        ->Unit(benchmark::kMicrosecond);
  }
}

}  // namespace
}  // namespace plumb

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (argc == 1) plumb::register_families();
  for (const char* id : std::span(argv + 1, argc - 1)) {
    benchmark::RegisterBenchmark(id, plumb::time_family, id)->Unit(benchmark::kMicrosecond);
  }
  benchmark::RunSpecifiedBenchmarks();
}
