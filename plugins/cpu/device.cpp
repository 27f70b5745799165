#include <omp.h>
#include <oneapi/dnnl/dnnl.h>

#include <array>
#include <charconv>

#include "plugins/cpu/memory.h"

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
    Operator{"Add", add},
    Operator{"Relu", relu},
    Operator{"Cast", cast},
    Operator{"Softmax", softmax},
    Operator{"TopK", top_k},
    Operator{"NonZero", non_zero},
};

int thread_count(const sdk::OpenOptions& options) {
  if (!options.properties.contains("THREADS")) {
    return options.threads > 0 ? options.threads : omp_get_max_threads();
  }
  const std::string given = options.property("THREADS");
  int threads = 0;
  const char* end = given.data() + given.size();
  if (std::from_chars(given.data(), end, threads).ptr != end || threads < 1 || threads > 1024) {
    fail("THREADS must be a number from 1 to 1024, not '{}'", given);
  }
  return threads;
}

class Cpu : public sdk::Backend {
 public:
  explicit Cpu(int threads) : threads_(threads) {}

  [[nodiscard]] sdk::Properties describe() const override {
    const dnnl_version_t& version = *dnnl_version();
    return {{"hardware", sdk::processor_name()},
            {"driver", text("oneDNN {}.{}.{}", version.major, version.minor, version.patch)},
            {"THREADS", std::to_string(threads_)}};
  }

  [[nodiscard]] std::span<const Operator> operators() const override { return table; }

  std::shared_ptr<sdk::Buffer> allocate(ElementType type, const Shape& shape) override {
    return temporary(type, shape).buffer;
  }

  std::shared_ptr<sdk::Buffer> attach(const Tensor& host, Role /*role*/,
                                      std::size_t /*guard_bytes*/) override {
    return std::make_shared<HostBuffer>(host);
  }

  Tensor read(const Value& value) override {
    return Tensor::view(value.type, value.shape, data(value));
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
  int host_threads_ = 1;
};

}  // namespace
}  // namespace plumb::cpu

std::unique_ptr<plumb::sdk::Device> plumb::sdk::open_device(const OpenOptions& options) {
  options.allow_only({"THREADS"});
  options.expect_instances(1);
  return std::make_unique<cpu::Cpu>(cpu::thread_count(options));
}

PLUMB_EXPORT_DEVICE("CPU")
