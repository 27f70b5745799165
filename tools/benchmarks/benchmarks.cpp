// Times the reference and each device on layers of real networks, and the devices on each model
// file that is named. A device's time is that of
// InferRequest::infer, so for the GPU it includes the transfers.

#include <benchmark/benchmark.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <utility>

#include "conformance/cases/build.h"
#include "models/text.h"
#include "tools/benchmarks/request.h"

namespace plumb {
namespace {

struct Layer {
  std::string_view name;
  std::string_view id;
  double terms;  // Products for each output.
};

constexpr std::array layers{
    Layer{"tiny", "Conv-22/X=f32:1x2x7/W=f32:3x2x3:const", 6},
    Layer{"stem_7x7", "Conv-22/X=f32:1x3x224x224/W=f32:64x3x7x7:const/pads=3_3_3_3/strides=2_2",
          147},
    Layer{"dense_3x3", "Conv-22/X=f32:1x64x56x56/W=f32:64x64x3x3:const/pads=1_1_1_1", 576},
    Layer{"dense_3x3_f16", "Conv-22/X=f16:1x64x56x56/W=f16:64x64x3x3:const/pads=1_1_1_1", 576},
    Layer{"dense_3x3_batch", "Conv-22/X=f32:32x256x14x14/W=f32:256x256x3x3:const/pads=1_1_1_1",
          2304},
    Layer{"dense_1x1", "Conv-22/X=f32:1x256x56x56/W=f32:64x256x1x1:const", 256},
    Layer{"depthwise_3x3", "Conv-22/X=f32:1x144x56x56/W=f32:144x1x3x3:const/group=144/pads=1_1_1_1",
          9},
    Layer{"transposed_4x4",
          "ConvTranspose-22/X=f32:1x128x16x16/W=f32:128x64x4x4:const/pads=1_1_1_1/strides=2_2",
          512},
    Layer{"integer_3x3", "ConvInteger-10/x=u8:1x64x56x56/w=i8:64x64x3x3:const/pads=1_1_1_1", 576},
    Layer{"matmul_1024", "MatMul-13/A=f32:1024x1024/B=f32:1024x1024:const", 1024},
};

Case case_of(const Layer& layer) {
  return build_case(CaseSpec::parse(text("{}/fill=random", layer.id)), 0);
}

void report_rate(benchmark::State& state, const Layer& layer, const Shape& output) {
  state.counters["flops"] = {2 * layer.terms * static_cast<double>(element_count(output)),
                             benchmark::Counter::kIsIterationInvariantRate};
}

// Values and bounds, as the judge asks for them.
void time_reference(benchmark::State& state, const Layer& layer) {
  const Case test = case_of(layer);
  Shape output;
  while (state.KeepRunning()) {
    output = test.evaluate(reference::profiles().front())[0].outputs[0].shape;
  }
  report_rate(state, layer, output);
}

void time_device(benchmark::State& state, const Layer& layer, const char* device) try {
  static Core core;
  InferRequest request = ready_request(core, case_of(layer), device);
  while (state.KeepRunning()) request.infer();
  report_rate(state, layer, request.output(0).shape());
  state.SetLabel(join(request.kernels(), ", ") +
                 (core.properties(device)["emulated"] == "true" ? " (emulated)" : ""));
} catch (const std::exception& error) {
  state.SkipWithError(error.what());
}

// Reals are random and integers 1, which suits token ids and masks. An open length is 1.
Tensor input_for(const ValueInfo& input) {
  Shape shape;
  for (const Dimension& dimension : input.dimensions.value_or({}))
    shape.push_back(std::abs(dimension.extent));
  if (!is_real(input.type))
    return Tensor::from_integers(input.type, shape, Integers(element_count(shape), 1));
  std::vector<double> reals(element_count(shape));
  std::uint32_t state = 1;
  for (double& real : reals) real = (state = state * 747796405 + 1) * 0x1p-32;
  return Tensor::from_reals(input.type, shape, reals);
}

// first_ms is the time from the file to the first result, and median_ms that of the later runs.
void time_model(benchmark::State& state, const char* file, const char* device,
                const char* optimize) try {
  using Clock = std::chrono::steady_clock;
  Core core;
  core.set_properties(device, {{"OPTIMIZE", optimize}});
  // One tiny case first loads the libraries and starts the threads.
  ready_request(core, case_of(layers.front()), device);
  Clock::time_point last = Clock::now();
  const auto lap = [&] {
    const Clock::time_point start = std::exchange(last, Clock::now());
    return std::chrono::duration<double, std::milli>(last - start).count();
  };
  const CompiledModel model = core.compile_model(core.read_model(file), device);
  InferRequest request = model.create_infer_request();
  const double compiling = lap();
  for (const ValueInfo& input : model.inputs) request.set_input(input.name, input_for(input));
  lap();
  request.infer();
  state.counters["first_ms"] = compiling + lap();
  std::vector<double> times;
  times.reserve(state.max_iterations);
  while (state.KeepRunning()) {
    request.infer();
    times.push_back(lap());
  }
  std::ranges::sort(times);
  state.counters["median_ms"] = times.at(times.size() / 2);
} catch (const std::exception& error) {
  state.SkipWithError(error.what());
}

}  // namespace
}  // namespace plumb

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  const std::span files(argv + 1, argc - 1);
  if (std::ranges::any_of(files, [](const char* file) { return *file == '-'; })) {
    benchmark::ReportUnrecognizedArguments(argc, argv);
    return 2;
  }
  const auto add = [](const char* who, const plumb::Layer& layer, auto function, auto... more) {
    benchmark::RegisterBenchmark(plumb::text("{}/{}", who, layer.name), function, layer, more...)
        ->UseRealTime()
        ->Unit(benchmark::kMicrosecond);
  };
  for (const plumb::Layer& layer : plumb::layers) add("reference", layer, plumb::time_reference);
  for (const char* device : {"CPU", "GPU"}) {
    for (const plumb::Layer& layer : plumb::layers) add(device, layer, plumb::time_device, device);
    for (const char* file : files) {
      for (const char* optimize : {"true", "false"}) {
        benchmark::RegisterBenchmark(
            plumb::text("{}/{}/OPTIMIZE={}", device, std::filesystem::path(file).stem().string(),
                        optimize),
            plumb::time_model, file, device, optimize)
            ->UseRealTime()
            ->Unit(benchmark::kMillisecond);
      }
    }
  }
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
