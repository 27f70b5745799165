#include "plugins/gpu/launch.h"

#include <bit>
#include <utility>

namespace plumb::gpu {
namespace {

WindowAxis pack(const sdk::WindowAxis& axis) {
  // Checks that every coordinate a kernel works out fits, a few windows past the end included.
  to_int(std::max(axis.input, axis.output) + axis.pad_begin + std::abs(axis.pad_end) +
         axis.extent() + 4 * axis.stride);
  return {to_int(axis.input),    divisor(axis.output),   divisor(axis.kernel), divisor(axis.stride),
          to_int(axis.dilation), to_int(axis.pad_begin), to_int(axis.pad_end)};
}

}  // namespace

int to_int(std::int64_t number) {
  if (!std::in_range<int>(number)) fail("{} is too large for 32-bit indices", number);
  return static_cast<int>(number);
}

// Granlund and Montgomery, "Division by invariant integers using multiplication".
Divisor divisor(std::int64_t value) {
  const std::uint64_t d = std::max(to_int(value), 1);
  const int shift = std::bit_width(d - 1);
  return {static_cast<int>(d), static_cast<unsigned>((((1ULL << shift) - d) << 32) / d + 1), shift};
}

Window pack(const sdk::Window& window) {
  return {pack(window.axes[0]),
          pack(window.axes[1]),
          pack(window.axes[2]),
          to_int(window.product(&sdk::WindowAxis::input)),
          to_int(window.product(&sdk::WindowAxis::output)),
          to_int(window.product(&sdk::WindowAxis::kernel)),
          static_cast<int>(window.rank)};
}

Broadcast pack(const sdk::Broadcast& broadcast) {
  static_assert(sdk::Broadcast::max_axes == MAX_BROADCAST_AXES);
  if (broadcast.axes.size() > MAX_BROADCAST_AXES) {
    fail("operands may alternate over at most {} axes", MAX_BROADCAST_AXES);
  }
  Broadcast packed{};
  for (const auto& axis : broadcast.axes) {
    packed.extents[packed.axes] = divisor(axis.extent);
    packed.a_strides[packed.axes] = to_int(axis.a_stride);
    packed.b_strides[packed.axes++] = to_int(axis.b_stride);
  }
  return packed;
}

Activation pack(const sdk::Epilogue& epilogue) {
  return {std::to_underlying(epilogue.curve), epilogue.slope, epilogue.lowest, epilogue.highest};
}

std::string define_type(ElementType type) {
  return text("-DT={}{}", name_of(type), type == ElementType::f64 ? " -DDOUBLES" : "");
}

void Argument::set(cl_kernel kernel, cl_uint index) const {
  const auto bytes = kind_ == Kind::bytes ? bytes_
                     : kind_ == Kind::number
                         ? std::span<const std::byte>(std::as_bytes(std::span(&number_, 1)))
                         : std::as_bytes(std::span(&memory_, 1));
  check(clSetKernelArg(kernel, index, bytes.size(), bytes.data()), "clSetKernelArg");
}

void enqueue_kernel(Gpu& gpu, cl_kernel kernel, int group_size, std::int64_t items,
                    const Arguments& arguments) {
  for (cl_uint i = 0; i < arguments.size(); ++i) arguments[i].set(kernel, i);
  const std::size_t local = group_size;
  const std::size_t global = divide_up(items, group_size) * local;
  check(gpu.enqueue(clEnqueueNDRangeKernel, kernel, 1, nullptr, &global, &local),
        "clEnqueueNDRangeKernel");
}

void launch(const Call& call, const KernelSource& source, std::int64_t items,
            const Arguments& arguments, const std::string& name) {
  if (items == 0) return;
  Gpu& gpu = gpu_of(call);
  enqueue_kernel(gpu, gpu.kernel(source), source.group_size, items, arguments);
  call.name_kernel(name.empty() ? source.entry : name);
}

}  // namespace plumb::gpu
