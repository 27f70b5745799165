#include <omp.h>
#include <oneapi/dnnl/dnnl.h>

#include <array>
#include <utility>

#include "plugins/cpu/extension.h"
#include "plugins/cpu/memory.h"
#include "plugins/cpu/recording.h"
#include "plugins/cpu/replayer.h"
#include "plugins/sdk/expression.h"

namespace plumb::cpu {
namespace {

using sdk::Operator;

constexpr std::array table{
    Operator{"Conv", convolution},
    Operator{"ConvTranspose", convolution},
    Operator{"ConvInteger", convolution},
    Operator{"QLinearConv", convolution},
    Operator{"DeformConv", convolution},
    Operator{"MaxPool", pool},
    Operator{"AveragePool", pool},
    Operator{"MatMul", matrix_product},
    Operator{"Gemm", matrix_product},
    Operator{"TopK", top_k},
    Operator{"ArgMax", arg_extreme},
    Operator{"ArgMin", arg_extreme},
    Operator{"GatherElements", gather_elements},
    Operator{"MatMulInteger", integer_product},
    Operator{"Det", determinant},
    Operator{"NonMaxSuppression", suppress_non_maxima},
};

int thread_count(const sdk::OpenOptions& options) {
  return static_cast<int>(
      sdk::number_property(options, "THREADS", 1, 1024)
          .value_or(options.threads > 0 ? options.threads : omp_get_max_threads()));
}

class Cpu : public sdk::Backend {
 public:
  explicit Cpu(const sdk::OpenOptions& options)
      : Backend(options), threads_(thread_count(options)), operators_(std::from_range, table) {
    operators_.append_range(layer_operators());
    operators_.append_range(normalization_operators());
    operators_.append_range(pointwise_operators());
  }

  [[nodiscard]] sdk::Properties describe() const override {
    const dnnl_version_t& version = *dnnl_version();
    return {{"hardware", sdk::processor_name()},
            {"driver", text("oneDNN {}.{}.{}", version.major, version.minor, version.patch)},
            {"OPTIMIZE", optimizes() ? "true" : "false"},
            {"extension_code", "cpu"},
            {"THREADS", std::to_string(threads_)}};
  }

  [[nodiscard]] std::span<const Operator> operators() const override { return operators_; }

  std::unique_ptr<sdk::Executable> compile(Model model) override {
    std::unique_ptr<sdk::Executable> program = Backend::compile(std::move(model));
    return optimizes() ? with_replays(*this, std::move(program)) : std::move(program);
  }

  void evaluate(const Call& call, const sdk::Formula& formula) override {
    call.name_kernel(cpu::evaluate(&call, formula));
  }

  void accumulate(const Call& call, const sdk::Accumulation& accumulation) override {
    call.name_kernel("accumulate");
    cpu::accumulate(accumulation);
  }

  bool combine_at(const Call& call, const sdk::Combination& combination) override {
    call.name_kernel("combine_at");
    cpu::combine_at(combination);
    return true;
  }

  sdk::Expression advance(const std::shared_ptr<std::uint64_t>& counter,
                          std::int64_t count) override {
    if (Recording* recording = Recording::active()) recording->add_counter(counter);
    const Value before = temporary(ElementType::i64, Shape{});
    launch(
        [=](const Value& y) {
          *data<std::uint64_t>(y) = std::exchange(*counter, *counter + count);
        },
        before);
    return before;
  }

  [[nodiscard]] bool keeps_layouts() const override { return optimizes(); }
  std::shared_ptr<sdk::Buffer> alias(const View& view) override { return alias_of(view); }

  [[nodiscard]] std::optional<sdk::CustomNode> custom_node(
      const Node& node, const ValueInfos& /*values*/) const override {
    return extension_node(node);
  }

  std::shared_ptr<sdk::Buffer> allocate(ElementType type, const Shape& shape) override {
    return temporary(type, shape).buffer;
  }

  std::shared_ptr<sdk::Buffer> attach(const Tensor& host, Role role,
                                      std::size_t /*guard_bytes*/) override {
    std::shared_ptr<HostBuffer> buffer = borrowed(host);
    if (Recording* recording = Recording::active()) recording->attach(buffer, host, role);
    return buffer;
  }

  Tensor read(const Value& value) override {
    std::byte* bytes = static_cast<HostBuffer&>(*value.buffer).plain_data();
    if (Recording* recording = Recording::active()) recording->expect(value);
    return Tensor::view(value.type, value.shape, bytes);
  }

  void copy(const Value& from, const Value& to) override { convert(from, to); }

  // OpenMP keeps the count for each calling thread, which belongs to the host.
  void start() override {
    host_threads_ = omp_get_max_threads();
    omp_set_num_threads(threads_);
  }
  void finish() override { omp_set_num_threads(host_threads_); }
  void abandon() override { finish(); }

 private:
  int threads_;
  std::vector<Operator> operators_;
  int host_threads_ = 1;
};

}  // namespace
}  // namespace plumb::cpu

std::unique_ptr<plumb::sdk::Device> plumb::sdk::open_device(const OpenOptions& options) {
  options.allow_only({"OPTIMIZE", "THREADS"});
  options.expect_instances(1);
  return std::make_unique<cpu::Cpu>(options);
}

PLUMB_EXPORT_DEVICE("CPU")
