#include "plugins/gpu/gpu.h"

#include <algorithm>
#include <array>
#include <utility>

#include "plugins/gpu/custom/oclgrind.h"
#include "plugins/gpu/operators.h"
#include "plugins/sdk/flag_property.h"

namespace plumb::gpu {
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
    Operator{"Det", determinant},
    Operator{"Softmax", softmax},
    Operator{"TopK", top_k},
    Operator{"NonMaxSuppression", suppress_non_maxima},
    Operator{"RNN", recurrent},
    Operator{"GRU", recurrent},
    Operator{"LSTM", recurrent},
};

void expect_indexable(const Shape& shape) {
  if (element_count(shape) > most_elements) {
    fail("the shape {} is too large for 32-bit indices", to_string(shape));
  }
}

bool is_too_large(const ValueInfo& value) {
  double count = 1;
  for (const Dimension& dimension : value.dimensions.value_or({})) {
    if (dimension.extent != Dimension::dynamic) count *= static_cast<double>(dimension.extent);
  }
  return count > most_elements;
}

// In the order of Products.
constexpr std::array<std::string_view, 4> product_words{"serial", "tiled", "tensor",
                                                        "emulated-tensor"};

Products products_of(const sdk::OpenOptions& options, const FoundDevice& device) {
  if (!options.properties.contains("PRODUCTS")) {
    if (device.has_tensor_cores) return Products::tensor;
    return device.emulated && !device.is_oclgrind() ? Products::serial : Products::tiled;
  }
  const std::string given = options.property("PRODUCTS");
  const auto* word = std::ranges::find(product_words, given);
  if (word == product_words.end()) {
    fail("PRODUCTS must be serial, tiled, tensor or emulated-tensor, not '{}'", given);
  }
  if (given == "tensor" && !device.has_tensor_cores) {
    fail("PRODUCTS=tensor needs an NVIDIA card of compute capability 8.0 or more, not {}",
         device.name);
  }
  return static_cast<Products>(word - product_words.begin());
}

class TimedProgram : public sdk::Executable {
 public:
  TimedProgram(std::unique_ptr<sdk::Executable> program, Stopwatch& stopwatch)
      : program_(std::move(program)), stopwatch_(stopwatch) {}

  void run(const sdk::Run& run) override {
    const double seconds = stopwatch_.time([&] { program_->run(run); });
    run.reply.property(run.reply.context, "seconds", text("{}", seconds).c_str());
  }

 private:
  std::unique_ptr<sdk::Executable> program_;
  Stopwatch& stopwatch_;
};

// Oclgrind's log is ours to read, so what it finds in the device's own kernels must fail the run.
class SimulatedProgram : public sdk::Executable {
 public:
  explicit SimulatedProgram(std::unique_ptr<sdk::Executable> program)
      : program_(std::move(program)) {}

  void run(const sdk::Run& run) override {
    program_->run(run);
    const std::string found = custom::take_oclgrind_findings();
    if (!found.empty()) run.report_fault(found);
  }

 private:
  std::unique_ptr<sdk::Executable> program_;
};

}  // namespace

Gpu::Gpu(const sdk::OpenOptions& options)
    : Backend(options),
      device_(find_device(options)),
      cache_folder_(options.properties.contains("CACHE_DIR")
                        ? std::filesystem::path(options.property("CACHE_DIR"))
                        : KernelCache::default_folder()),
      context_(shared_context(device_.id)),
      stopwatch_(sdk::flag_property(options, "PROFILING", false)),
      queue_(create<Queue>("clCreateCommandQueue", clCreateCommandQueue, context_.get(), device_.id,
                           stopwatch_.is_on() ? CL_QUEUE_PROFILING_ENABLE : 0)),
      kernels_(context_.get(), device_, cache_folder_, options.property("DUMP_DIR")),
      pool_{context_.get()},
      // Oclgrind keeps tens of bytes for each one, and goes through them after every kernel.
      mirror_(context_.get(), device_.id, queue_.get(), device_.is_oclgrind() ? 1 << 12 : 1 << 24),
      tasks_(*this),
      layers_(*this, options),
      products_(products_of(options, device_)),
      has_f64_(device_info<cl_device_fp_config>(device_.id, CL_DEVICE_DOUBLE_FP_CONFIG) != 0),
      rounds_division_((device_info<cl_device_fp_config>(device_.id, CL_DEVICE_SINGLE_FP_CONFIG) &
                        CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0),
      compile_after_(sdk::number_property(options, "COMPILE_AFTER", 0, INT64_MAX)
                         .value_or(device_.emulated ? 100'000'000 : 10'000'000'000)) {}

sdk::Properties Gpu::describe() const {
  sdk::Properties properties{
      {"hardware", device_.name},
      {"driver", device_.driver},
      {"emulated", device_.emulated ? "true" : "false"},
      {"instances", std::to_string(device_.instances)},
      {"OPENCL_PLATFORM", device_.platform},
      {"OPTIMIZE", optimizes() ? "true" : "false"},
      {"PRODUCTS", std::string(product_words.at(std::to_underlying(products_)))},
      {"PROFILING", stopwatch_.is_on() ? "true" : "false"},
      {"COMPILE_AFTER", std::to_string(compile_after_)},
      {"CACHE_DIR", cache_folder_.string()},
  };
  // A GPU serves one process at a time, and switching costs more than a small case does.
  if (!device_.emulated) properties["max_processes"] = "1";
  layers_.describe(properties);
  return properties;
}

std::string Gpu::decline_reason(const Node& node, const sdk::ValueInfos& values) const {
  for (const auto* names : {&node.inputs, &node.outputs}) {
    for (const std::string& name : *names) {
      const auto value = values.find(name);
      if (value != values.end() && is_too_large(value->second)) {
        return text("{}: '{}' is too large for 32-bit indices", node.label(), name);
      }
    }
  }
  return Backend::decline_reason(node, values);
}

std::span<const Operator> Gpu::operators() const { return table; }

std::unique_ptr<sdk::Executable> Gpu::compile(Model model) {
  auto program = Backend::compile(std::move(model));
  if (device_.is_oclgrind()) program = std::make_unique<SimulatedProgram>(std::move(program));
  if (!stopwatch_.is_on()) return program;
  return std::make_unique<TimedProgram>(std::move(program), stopwatch_);
}

std::shared_ptr<sdk::Buffer> Gpu::allocate(ElementType type, const Shape& shape) {
  expect_indexable(shape);
  return std::make_shared<PooledBuffer>(pool_, byte_size(type, shape));
}

std::shared_ptr<sdk::Buffer> Gpu::attach(const Tensor& host, Role role, std::size_t guard_bytes) {
  expect_indexable(host.shape());
  if (role == Role::constant) return std::make_shared<ConstantBuffer>(pool_, queue_.get(), host);
  return std::make_shared<MirroredBuffer>(mirror_, host, role == Role::output, guard_bytes);
}

Tensor Gpu::read(const sdk::Value& value) {
  if (std::byte* known = static_cast<DeviceBuffer&>(*value.buffer).known_data()) {
    return Tensor::view(value.type, value.shape, known);
  }
  Tensor tensor(value.type, value.shape);
  if (tensor.size() == 0) return tensor;
  cl_mem source = memory_of(value);
  check(clEnqueueReadBuffer(queue(), source, CL_TRUE, 0, tensor.bytes().size(), tensor.data(), 0,
                            nullptr, nullptr),
        "clEnqueueReadBuffer");
  if (value.buffer->reused) static_cast<DeviceBuffer&>(*value.buffer).remembered = tensor;
  return tensor;
}

void Gpu::copy(const sdk::Value& from, const sdk::Value& to) {
  if (from.size() == 0) return;
  cl_mem source = memory_of(from);
  cl_mem target = memory_of(to);
  check(enqueue(clEnqueueCopyBuffer, source, target, 0, 0, byte_size(from.type, from.shape)),
        "clEnqueueCopyBuffer");
}

void Gpu::finish() {
  tasks_.flush();
  mirror_.download();
  pool_.uploading.clear();
  mirror_.clear();
}

void Gpu::abandon() {
  tasks_.clear();
  clFinish(queue_.get());
  pool_.uploading.clear();
  mirror_.clear();
}

const sdk::Value& Gpu::counters() {
  if (!counters_.buffer) {
    const Tensor zeros =
        Tensor::from_integers(ElementType::i32, {counter_count}, Integers(counter_count));
    counters_ = {zeros.type(), zeros.shape(), attach(zeros, Role::constant, 0)};
  }
  return counters_;
}

cl_command_queue Gpu::queue() {
  tasks_.flush();
  mirror_.upload();
  return queue_.get();
}

}  // namespace plumb::gpu

std::unique_ptr<plumb::sdk::Device> plumb::sdk::open_device(const OpenOptions& options) {
  options.allow_only({"OPENCL_PLATFORM", "OPTIMIZE", "COMPILE_AFTER", "CACHE_DIR", "CONFIG_FILE",
                      "PADDED_BUFFERS", "DUMP_DIR", "PROFILING", "PRODUCTS"});
  return std::make_unique<gpu::Gpu>(options);
}

PLUMB_EXPORT_DEVICE("GPU")
