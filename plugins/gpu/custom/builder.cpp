#include "plugins/gpu/custom/builder.h"

#include <algorithm>

namespace plumb::gpu::custom {
namespace {

constexpr std::size_t most_kernels = 512;

// "float" of "float4*". Empty for a name of the kernel's own, which could be anything.
std::string element_of(std::string type) {
  if (type.starts_with("unsigned ")) type.replace(0, 9, "u");
  type.erase(type.find_last_not_of("* 0123456789") + 1);
  constexpr std::string_view known =
      " char uchar short ushort int uint long ulong half float double ";
  return known.contains(" " + type + " ") ? type : "";
}

void check_argument(cl_kernel kernel, cl_uint index, const Binding& binding, const Plan& plan) {
  cl_kernel_arg_address_qualifier space = 0;
  check(clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER, sizeof(space), &space,
                           nullptr),
        "clGetKernelArgInfo");
  const std::string declared =
      info_text(clGetKernelArgInfo, kernel, index, CL_KERNEL_ARG_TYPE_NAME);
  if (!declared.ends_with('*') || space == CL_KERNEL_ARG_ADDRESS_LOCAL) {
    fail("argument {} of the kernel is {}, but each must be a pointer to global memory", index,
         space == CL_KERNEL_ARG_ADDRESS_LOCAL ? "local" : declared);
  }
  if (binding.kind == Binding::Kind::internal) return;
  const bool input = binding.kind == Binding::Kind::input;
  const ElementType type = (input ? plan.inputs : plan.outputs)[binding.port].type;
  const std::string element = element_of(declared);
  const bool bits_of_half = type == ElementType::f16 && element == "ushort";
  if (element.empty() || element == opencl_type(type) || bits_of_half) return;
  fail<Unsupported>("argument {} of the kernel is {}, but {} {} is {}: declare it as {}{}_TYPE*",
                    index, declared, input ? "input" : "output", binding.port, name_of(type),
                    input ? "INPUT" : "OUTPUT", binding.port);
}

Kernel checked_kernel(cl_program program, const Layer& layer, const Wiring& wiring,
                      const Plan& plan) {
  cl_int status = CL_SUCCESS;
  Kernel kernel(clCreateKernel(program, layer.entry.c_str(), &status));
  if (status == CL_INVALID_KERNEL_NAME) {
    fail("its sources have no kernel {} (they have: {})", layer.entry,
         info_text(clGetProgramInfo, program, CL_PROGRAM_KERNEL_NAMES));
  }
  check(status, "clCreateKernel");
  cl_uint count = 0;
  check(clGetKernelInfo(kernel.get(), CL_KERNEL_NUM_ARGS, sizeof(count), &count, nullptr),
        "clGetKernelInfo");
  if (count != wiring.arguments.size()) {
    fail("the kernel {} takes {} arguments, but Buffers lists {}", layer.entry, count,
         wiring.arguments.size());
  }
  for (cl_uint i = 0; i < count; ++i) check_argument(kernel.get(), i, wiring.arguments[i], plan);
  return kernel;
}

// The first errors, without the quoted lines. A call of an unknown function may be a mere warning,
// until the linker fails without naming a line.
std::string errors_in(const std::string& log) {
  constexpr std::size_t most_errors = 3;
  std::vector<std::string> errors;
  for (const std::string_view line : split(log, '\n')) {
    const bool fatal =
        line.contains("error") || line.contains("fatal") || line.contains("implicit declaration");
    if (fatal && errors.size() < most_errors) errors.push_back(one_line(line));
  }
  return errors.empty() ? one_line(log) : join(errors, "; ");
}

}  // namespace

Builder::Builder(const Gpu& gpu)
    : gpu_(gpu),
      form_(gpu.device().platform.contains("NVIDIA") ? ArrayForm::named : ArrayForm::literal) {}

Builder::Attempt Builder::build(const Layer& layer, const std::string& code) const {
  const std::string options = "-cl-kernel-arg-info" + layer.options;
  gpu_.kernels().dump(layer.entry, options, code);
  const char* start = code.c_str();
  auto program = create<Program>("clCreateProgramWithSource", clCreateProgramWithSource,
                                 gpu_.context(), 1, &start, nullptr);
  cl_device_id device = gpu_.device().id;
  const cl_int status =
      clBuildProgram(program.get(), 1, &device, options.c_str(), nullptr, nullptr);
  if (status == CL_SUCCESS) return {std::move(program)};
  if (status == CL_INVALID_BUILD_OPTIONS) fail("the compiler refuses the options{}", layer.options);
  return {.log = with_origins(
              info_text(clGetProgramBuildInfo, program.get(), device, CL_PROGRAM_BUILD_LOG), code,
              gpu_.device().is_oclgrind() ? "input.cl:" : "<kernel>:")};
}

// A kernel that builds for float was not written for integers, or needs the cl_khr_fp16 that this
// device lacks. Neither makes it wrong.
bool Builder::fails_only_for_types(const Layer& layer, const Node& node, Plan plan) const {
  const bool computes_half =
      info_text(clGetDeviceInfo, gpu_.device().id, CL_DEVICE_EXTENSIONS).contains("cl_khr_fp16");
  const ElementType type = plan.inputs.empty() ? plan.outputs[0].type : plan.inputs[0].type;
  if (type == ElementType::f32 || (type == ElementType::f16 && computes_half)) return false;
  for (auto* layouts : {&plan.inputs, &plan.outputs}) {
    for (TensorLayout& layout : *layouts) {
      if (layout.type == type) layout.type = ElementType::f32;
    }
  }
  return build(layer, program_text(layer, node, plan, form_)).program != nullptr;
}

std::shared_ptr<const Kernel> Builder::kernel(const Layer& layer, const Node& node,
                                              const Wiring& wiring, const Plan& plan) {
  std::pair key(&layer, program_text(layer, node, plan, form_));
  const std::scoped_lock lock(mutex_);
  if (const auto found = kernels_.find(key); found != kernels_.end()) return found->second;
  Attempt attempt = build(layer, key.second);
  if (!attempt.program && form_ == ArrayForm::named) {
    // The kernel may point to an array from private memory, which only a literal allows.
    attempt = build(layer, program_text(layer, node, plan, ArrayForm::literal));
  }
  if (!attempt.program && fails_only_for_types(layer, node, plan)) {
    const bool half = plan.types().starts_with("f16");
    fail<Unsupported>(
        "it builds for float, but not for {}{}: {}", plan.types(),
        half ? " (the device lacks cl_khr_fp16; vload_half and vstore_half work everywhere)" : "",
        errors_in(attempt.log));
  }
  if (!attempt.program) {
    fail("it does not build: {}{}", errors_in(attempt.log), missing_params(layer, node));
  }
  auto made =
      std::make_shared<const Kernel>(checked_kernel(attempt.program.get(), layer, wiring, plan));
  if (kernels_.size() >= most_kernels) kernels_.clear();
  return kernels_[std::move(key)] = made;
}

void Builder::expect_suitable(const Layer& layer, const Node& node, const Wiring& wiring,
                              const Plan& plan) {
  const std::pair key(&layer, plan.types());
  const std::scoped_lock lock(mutex_);
  if (!objections_.contains(key)) {
    try {
      kernel(layer, node, wiring, plan);
      objections_[key] = "";
    } catch (const Unsupported& objection) {
      objections_[key] = objection.what();
    }
  }
  if (!objections_[key].empty()) throw Unsupported(objections_[key]);
}

}  // namespace plumb::gpu::custom
