// Times the reference, with its bounds, on each case of families.txt. The label is the
// case's id, so that tools/peers/reference_speed.py can give a peer the same work.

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
  state.SetLabel(id);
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
  plumb::register_families();
  benchmark::RunSpecifiedBenchmarks();
}
