#pragma once

#include "plugins/gpu/custom/layers.h"
#include "plugins/gpu/kernel_cache.h"
#include "plugins/gpu/memory.h"
#include "plugins/gpu/stopwatch.h"
#include "plugins/gpu/task_queue.h"

namespace plumb::gpu {

// Kernels index with 32 bits, and add a little to an index before they compare it.
inline constexpr std::int64_t most_elements = (std::int64_t{1} << 31) - 65536;

// Which kernels compute products. Tensor cores leave the short and the rare ones to `tiled`.
enum class Products : std::uint8_t { serial, tiled, tensor, emulated_tensor };

class Gpu : public sdk::Backend {
 public:
  explicit Gpu(const sdk::OpenOptions& options);

  [[nodiscard]] sdk::Properties describe() const override;
  [[nodiscard]] std::string decline_reason(const Node& node,
                                           const sdk::ValueInfos& values) const override;
  [[nodiscard]] std::span<const sdk::Operator> operators() const override;
  [[nodiscard]] std::optional<sdk::CustomNode> custom_node(
      const Node& node, const ValueInfos& values) const override {
    return layers_.implement(node, values);
  }
  [[nodiscard]] bool has_f64() const override { return has_f64_; }

  std::unique_ptr<sdk::Executable> compile(Model model) override;

  void evaluate(const sdk::Call& call, const sdk::Formula& formula) override;
  void accumulate(const sdk::Call& call, const sdk::Accumulation& accumulation) override;

  std::shared_ptr<sdk::Buffer> allocate(ElementType type, const Shape& shape) override;
  std::shared_ptr<sdk::Buffer> attach(const Tensor& host, Role role,
                                      std::size_t guard_bytes) override;
  Tensor read(const sdk::Value& value) override;
  void copy(const sdk::Value& from, const sdk::Value& to) override;
  void finish() override;
  void abandon() override;

  cl_kernel kernel(const KernelSource& source) { return kernels_.get(source); }

  [[nodiscard]] const KernelCache& kernels() const { return kernels_; }
  [[nodiscard]] const FoundDevice& device() const { return device_; }
  [[nodiscard]] cl_context context() const { return context_.get(); }
  [[nodiscard]] Products products() const { return products_; }

  // What products are planned for. An emulator takes the decisions of an H100. Emulated tensor
  // cores are so slow that a small case must fill them.
  [[nodiscard]] int compute_units() const {
    if (products_ == Products::emulated_tensor) return 4;
    return device_.emulated ? 132 : device_.compute_units;
  }

  // The size of a work-group that has a long job to itself. An emulator gains nothing by width.
  [[nodiscard]] int wide_group() const { return device_.emulated ? 64 : 256; }

  // The build option that rounds divisions and roots correctly, if the device has it.
  [[nodiscard]] std::string exact_division() const {
    return rounds_division_ ? "-cl-fp32-correctly-rounded-divide-sqrt" : "";
  }

  // Integers for work-groups to count each other in. They are 0 between kernels.
  static constexpr std::int64_t counter_count = 4096;
  const sdk::Value& counters();

  // With the uploads and tasks queued that a command may need, so resolve its buffers first.
  cl_command_queue queue();

  // Queues work that counts as the device's own: a clEnqueue... function, and its arguments
  // between the queue and the events.
  template <class Function, class... Arguments>
  cl_int enqueue(Function function, Arguments... arguments) {
    return stopwatch_.enqueue(function, queue(), arguments...);
  }

 private:
  FoundDevice device_;
  std::filesystem::path cache_folder_;
  SharedContext context_;
  Stopwatch stopwatch_;
  Queue queue_;
  KernelCache kernels_;
  BufferPool pool_;
  Mirror mirror_;
  TaskQueue tasks_;
  custom::Layers layers_;
  Products products_;
  sdk::Value counters_;
  bool has_f64_;
  bool rounds_division_;

  // Instructions times elements: what a formula may cost before it is compiled, and each has.
  std::int64_t compile_after_;
  std::map<std::string, std::int64_t> interpreted_work_;
};

inline cl_mem memory_of(const sdk::Value& value) {
  return static_cast<DeviceBuffer&>(*value.buffer).memory();
}

}  // namespace plumb::gpu
