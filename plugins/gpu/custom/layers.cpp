#include "plugins/gpu/custom/layers.h"

#include <algorithm>
#include <ranges>

#include "models/custom_operator.h"
#include "models/files.h"
#include "models/ir/names.h"
#include "models/schema.h"
#include "plugins/gpu/custom/argument_buffer.h"
#include "plugins/gpu/custom/builder.h"
#include "plugins/gpu/custom/contract/parameters.h"
#include "plugins/gpu/custom/oclgrind.h"

namespace plumb::gpu::custom {
namespace fs = std::filesystem;
namespace {

// Releases of OpenVINO before 2023 take a list here, parted by spaces.
std::vector<fs::path> layer_files(const std::string& setting) {
  std::vector<fs::path> files;
  const fs::path global = path_of_this_binary().parent_path() /
                          "cldnn_global_custom_kernels/cldnn_global_custom_kernels.xml";
  std::error_code absent;
  if (fs::exists(global, absent)) files.push_back(global);
  const std::string list = one_line(setting);
  const std::vector<std::string_view> parts = split(list, ' ');
  if (parts.empty() || (!fs::exists(setting, absent) && fs::is_regular_file(parts[0], absent))) {
    files.append_range(parts);
  } else {
    files.emplace_back(setting);
  }
  return files;
}

// IR and OpenVINO's classes differ in letter case: ReLU and Relu.
bool serves(const Layer& layer, const Node& node) {
  if (!node.domain.empty()) return layer.name == node.op;
  const auto names_layer = [&](const std::string& type) {
    return lower_case(type) == lower_case(layer.name);
  };
  // IR's MatMul also does the work of Gemm, but a layer of that name is meant for ONNX's MatMul.
  return names_layer(node.op) ||
         (std::ranges::any_of(ir_types(node.op), names_layer) &&
          std::ranges::none_of(std::views::keys(schema_versions()), names_layer));
}

// A kernel sees neither the rank nor the opset, so it gets an axis counted from the front, and is
// spared the versions of Softmax that mean several axes by one.
void settle_axis(Node& node, const Shape& input) {
  if (!node.domain.empty() || node.schema == nullptr || node.op == "OneHot" || input.empty())
    return;
  if (!node.has("axis") && !node.schema->defaults.contains("axis")) return;
  std::int64_t axis = node.integer("axis");
  if (axis < 0) node.attributes["axis"] = axis += std::ssize(input);
  const bool flattens = node.op == "Softmax" || node.op == "LogSoftmax" || node.op == "Hardmax";
  if (flattens && node.version() < 13 && axis + 1 < std::ssize(input)) {
    fail<Unsupported>("before opset 13 the operator flattens axes, which a kernel cannot tell");
  }
}

bool is_empty(const TensorType& tensor) {
  return tensor.type == ElementType::undefined || tensor.size() == 0;
}

// One layer in the place of one node.
class Instance {
 public:
  Instance(const Layer& layer, Builder& builder, Node node, bool padded, const ValueInfos& values)
      : layer_(layer),
        builder_(builder),
        node_(std::move(node)),
        parameters_(parameter_ports(layer, node_)),
        wiring_(layer, with_any_parameters(values)),
        padded_(padded) {
    // The types are checked on a stand-in where the shapes are open or empty.
    bool known = true;
    bool launches = true;
    const auto stand_in = [&](const ValueInfo& value) {
      TensorType tensor = tensor_type(value);
      known = known && (value.name.empty() || is_static(tensor));
      for (std::int64_t& extent : tensor.shape) {
        launches = launches && (extent > 0 || value.name.empty());
        if (extent <= 0) extent = 8;
      }
      return tensor;
    };
    std::vector<Operand> operands;
    for (const ValueInfo& input : look_up(node_.inputs, values))
      operands.push_back({stand_in(input)});
    if (!operands.empty()) settle_axis(node_, operands[0].shape);
    const std::vector<ValueInfo> outputs = look_up(node_.outputs, values);
    const auto results = std::ranges::to<std::vector>(std::views::transform(outputs, stand_in));
    if (known)
      static_results_ = std::ranges::to<std::vector>(std::views::transform(outputs, declared));

    Plan plan(wiring_, node_, operands, results, padded_);
    if (launches) {
      plan.set_work_sizes(layer_, operands);
    } else {
      plan.global.assign(std::max<std::size_t>(layer_.global.size(), 1), 8);
      plan.local.assign(layer_.local.size(), 8);
    }
    builder_.expect_suitable(layer_, with_any_parameters(values), wiring_, plan);
  }

  void operator()(sdk::Call& call) const try {
    std::vector<Operand> operands;
    operands.reserve(call.inputs.size());
    for (const sdk::Value* input : call.inputs) {
      operands.push_back(input == nullptr ? Operand()
                                          : Operand{{input->type, input->shape}, input->constant});
    }
    const std::vector<TensorType> results = static_results_.empty() ? infer(call) : static_results_;
    Plan plan(wiring_, node_, operands, results, padded_);
    std::vector<sdk::Value> outputs(results.size());
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (node_.has_output(i)) outputs[i] = call.output(i, results[i].type, results[i].shape);
    }
    if (std::ranges::all_of(results, is_empty)) return;
    plan.set_work_sizes(layer_, operands);
    launch(call, plan, outputs);
  } catch (const Error& error) {
    fail("{}: {}", layer_.label(), error.what());
  }

 private:
  // Before a run only their types and ranks are known, which is enough to try a build.
  [[nodiscard]] Node with_any_parameters(const ValueInfos& values) const {
    Node node = node_;
    const std::vector<ValueInfo> inputs = look_up(node_.inputs, values);
    for (const std::size_t port : parameters_) {
      const auto [type, shape] = tensor_type(inputs[port], 1);
      const Tensor zeros(type, shape);
      std::ranges::fill(zeros.bytes(), std::byte{0});
      take_as_attribute(node, port, zeros);
    }
    return node;
  }

  static TensorType declared(const ValueInfo& value) { return tensor_type(value, 0); }

  [[nodiscard]] std::vector<TensorType> infer(const sdk::Call& call) const {
    constexpr std::int64_t largest_shape_operand = 64;
    std::vector<ValueInfo> inputs(call.inputs.size());
    std::vector<Initializer> known;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const sdk::Value* input = call.optional_input(i);
      if (input == nullptr) continue;
      inputs[i] = ValueInfo::of(node_.inputs[i], input->type, input->shape);
      if (!node_.custom && input->shape.size() <= 1 && input->size() <= largest_shape_operand) {
        known.emplace_back(node_.inputs[i], call.host_input(i));
      }
    }
    std::vector<TensorType> results;
    for (const ValueInfo& output : infer_outputs(node_, inputs, known)) {
      if (!output.name.empty() && !is_static(tensor_type(output))) {
        fail("the shape of output {} does not follow from the inputs' shapes", results.size());
      }
      results.push_back(declared(output));
    }
    return results;
  }

  void launch(const sdk::Call& call, const Plan& plan, std::span<const sdk::Value> outputs) const {
    auto& gpu = static_cast<Gpu&>(call.backend);
    Node node = node_;
    for (const std::size_t port : parameters_) take_as_attribute(node, port, call.host_input(port));
    const std::shared_ptr<const Kernel> kernel = builder_.kernel(layer_, node, wiring_, plan);
    const bool simulated = gpu.device().is_oclgrind();
    const Watch watch = simulated                  ? Watch::simulator
                        : call.run.guard_bytes > 0 ? Watch::guards
                                                   : Watch::none;
    std::vector<sdk::Value> blobs(wiring_.inputs.size());
    // A port that is bound twice has one buffer.
    std::map<std::pair<Binding::Kind, std::size_t>, ArgumentBuffer> buffers;
    for (cl_uint index = 0; index < wiring_.arguments.size(); ++index) {
      const Binding& binding = wiring_.arguments[index];
      const std::size_t port = binding.port;
      const auto set = [&](std::string_view role, const sdk::Value* plain,
                           const TensorLayout& layout) {
        cl_mem memory = buffers
                            .try_emplace({binding.kind, port}, call, text("{} {}", role, port),
                                         plain, layout, binding.kind != Binding::Kind::input, watch)
                            .first->second.memory();
        check(clSetKernelArg(kernel->get(), index, sizeof(cl_mem), static_cast<void*>(&memory)),
              "clSetKernelArg");
      };
      if (binding.size) {
        const sdk::Value& first = call.input(0);
        const std::int64_t count = binding.size->evaluate(plan.outputs[0].extents, first.shape);
        set("internal buffer", nullptr, {first.type, {1, 1, 1, count}});
      } else if (binding.kind == Binding::Kind::output) {
        set("output", &outputs[port], plan.outputs[port]);
      } else if (wiring_.inputs[port].port) {
        set("input", &call.input(port), plan.inputs[port]);
      } else {
        const Tensor& blob = wiring_.inputs[port].blob;
        if (!blobs[port].buffer) {
          blobs[port] = {blob.type(), blob.shape(), gpu.attach(blob, Gpu::Role::constant, 0)};
        }
        set("input", &blobs[port], plan.inputs[port]);
      }
    }

    call.name_kernel(text("custom {}: {}, {}, layer {}{}", layer_.entry, plan.types(),
                          plan.work_sizes(), layer_.name, padded_ ? ", padded buffers" : ""));
    enqueue(gpu, kernel->get(), plan);
    for (const auto& [port, buffer] : buffers) buffer.finish();
    if (const std::string found = simulated ? take_oclgrind_findings() : ""; !found.empty()) {
      call.run.report_fault(found);
    }
  }

  static void enqueue(Gpu& gpu, cl_kernel kernel, const Plan& plan) {
    const std::vector<std::size_t> global(plan.global.begin(), plan.global.end());
    const std::vector<std::size_t> local(plan.local.begin(), plan.local.end());
    const cl_int status = gpu.enqueue(clEnqueueNDRangeKernel, kernel, global.size(), nullptr,
                                      global.data(), local.empty() ? nullptr : local.data());
    if (status == CL_INVALID_WORK_GROUP_SIZE || status == CL_INVALID_WORK_ITEM_SIZE) {
      fail("the device or the kernel does not allow the work sizes {}", plan.work_sizes());
    }
    check(status, "clEnqueueNDRangeKernel");
  }

  const Layer& layer_;
  Builder& builder_;
  Node node_;
  std::vector<std::size_t> parameters_;
  Wiring wiring_;
  bool padded_;
  std::vector<TensorType> static_results_;  // Empty unless every shape is known before the run.
};

}  // namespace

Layers::Layers(const Gpu& gpu, const sdk::OpenOptions& options)
    : config_file_(options.property("CONFIG_FILE")),
      padded_(is_on(options.properties, "PADDED_BUFFERS")),
      builder_(std::make_unique<Builder>(gpu)) {
  for (const fs::path& file : layer_files(config_file_)) layers_.append_range(read_layers(file));
}

Layers::~Layers() = default;

void Layers::describe(sdk::Properties& properties) const {
  properties["CONFIG_FILE"] = config_file_;
  std::vector<std::string> names;
  std::uint64_t digest = 0;
  for (const Layer& layer : layers_) {
    if (!std::ranges::contains(names, layer.name)) names.push_back(layer.name);
    digest = digest * 31 + layer.digest;
  }
  if (names.empty()) return;
  properties["custom_layers"] = join(names, ",");
  properties["code_digest"] = text("{:016x}", digest);
}

std::optional<sdk::CustomNode> Layers::implement(const Node& node, const ValueInfos& values) const {
  if (layers_.empty()) return std::nullopt;
  for (const Layer& layer : std::views::reverse(layers_)) {
    if (!serves(layer, node)) continue;
    try {
      return sdk::CustomNode{text("kernel {} of {}", layer.entry, layer.file.string()),
                             Instance(layer, *builder_, node, padded_, values)};
    } catch (const Unsupported& error) {
      fail<Unsupported>("{}: {}", layer.label(), error.what());
    } catch (const Error& error) {
      fail("{}: {}", layer.label(), error.what());
    }
  }
  return std::nullopt;
}

}  // namespace plumb::gpu::custom
