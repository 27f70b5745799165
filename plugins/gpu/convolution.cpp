#include "plugins/sdk/convolution.h"

#include <algorithm>

#include "plugins/gpu/product.h"

namespace plumb::gpu {
namespace {

int flip_of(const Value& bytes) { return is_signed(bytes.type) ? 128 : 0; }

int step_of(const Value* per_channel) {
  return per_channel != nullptr && per_channel->size() > 1 ? 1 : 0;
}

ConvolutionParameters parameters_of(const sdk::Convolution& conv) {
  return {.window = pack(conv.window),
          .groups = to_int(conv.groups),
          .group_inputs = to_int(conv.group_inputs),
          .group_outputs = to_int(conv.group_outputs),
          .kernel_size = divisor(conv.taps()),
          .offset_groups = to_int(conv.offset_groups),
          .offset_group_inputs = divisor(conv.x.shape[1] / conv.offset_groups),
          .x_flip = flip_of(conv.x),
          .w_flip = flip_of(conv.w),
          .x_zero_point = to_int(conv.x_zero_point + flip_of(conv.x)),
          .y_zero_point = to_int(conv.y_zero_point),
          .y_lowest = is_signed(conv.output_type) ? -128 : 0,
          .w_zero_point_step = step_of(conv.w_zero_point),
          .w_scale_step = step_of(conv.w_scale),
          .scale_ratio = conv.scale_ratio};
}

// The share of one work-item of convolution/direct.cl.
struct Patch {
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t channels;
  bool square;           // In a build for the window's side and stride.
  bool aligned = false;  // Over vectors of the input.
};

bool is_square(const sdk::Window& window, std::int64_t side, std::int64_t stride) {
  return std::ranges::all_of(std::span(window.axes).last(2), [&](const sdk::WindowAxis& axis) {
    return axis.kernel == side && axis.stride == stride && axis.dilation == 1;
  });
}

// Each square costs a build, so only the windows and types of common networks have one.
Patch choose_patch(const sdk::Convolution& conv) {
  const Patch general{4, 1, 1, false};
  if (conv.x.type != ElementType::f32 && conv.x.type != ElementType::f16) return general;
  const auto has_side = [&](std::int64_t side) {
    return is_square(conv.window, side, 1) || is_square(conv.window, side, 2);
  };
  const sdk::WindowAxis& x = conv.window.axes.back();
  if (conv.groups > 1 && is_square(conv.window, x.kernel, 1) && x.input % 4 == 0 &&
      x.output == x.input && 2 * x.pad_begin + 1 == x.kernel) {
    const std::int64_t rows = conv.x.type == ElementType::f32 ? 2 : 4;
    if (x.kernel == 3 && conv.group_outputs % 4 == 0) return {rows, 4, 4, true, true};
    if (x.kernel >= 3 && x.kernel <= 7) return {4, 4, 1, true, true};
  }
  if (conv.group_outputs % 8 == 0 && has_side(3)) return {4, 1, 8, true};
  if (conv.group_outputs % 4 == 0 && is_square(conv.window, 3, 1)) return {4, 2, 4, true};
  if (has_side(3) || has_side(5) || is_square(conv.window, 7, 1)) return {7, 2, 1, true};
  return general;
}

// Small groups, and the first layer of an image network.
bool has_few_channels(const sdk::Convolution& conv) {
  if (conv.groups > 1) return conv.group_inputs == 1 || conv.group_outputs <= 8;
  return conv.group_inputs <= 4 && choose_patch(conv).channels == 8;
}

void launch_direct(const Call& call, const sdk::Convolution& conv, Product product) {
  const Patch patch = choose_patch(conv);
  const auto& [z, y, x] = conv.window.axes;
  const Divisor across = divisor(divide_up(x.output, patch.columns));
  const Divisor down = divisor(divide_up(y.output, patch.rows));
  const Divisor group_blocks = divisor(conv.group_outputs / patch.channels);
  const Divisor groups = divisor(conv.groups);
  const std::int64_t count =
      conv.batch * conv.groups * group_blocks.value * z.output * down.value * across.value;
  KernelSource& source = product.source;
  source.files.emplace_back("convolution/direct.cl");
  source.entry = "direct";
  source.group_size = 128;
  source.defines +=
      text(" -DROWS={} -DCOLUMNS={} -DCHANNELS={}", patch.rows, patch.columns, patch.channels);
  std::string name = "direct";
  if (patch.square) {
    source.defines += text(" -DSIDE={} -DSTRIDE={}", y.kernel, y.stride);
    name += text("_{0}x{0}_stride{1}_channels{2}", y.kernel, y.stride, patch.channels);
  }
  if (patch.aligned) {
    source.defines += " -DALIGNED";
    name += "_aligned";
  }
  product.operands.insert(product.operands.begin(), {count, across, down, group_blocks, groups});
  launch(call, source, count, product.operands, name);
}

}  // namespace

void convolution(Call& call) {
  sdk::Convolution conv(call);
  const sdk::Epilogue epilogue = absorb_followers(call, conv.x.type, conv.output_shape, 1);
  const Value& y = call.output(0, conv.output_type, conv.output_shape);
  if (y.size() == 0) return;

  const bool forward = !conv.transposed && conv.offset == nullptr;
  const bool direct = forward && has_few_channels(conv);
  // Patches run down the height, so a line is stood on end.
  if (direct && conv.window.rank == 1) std::swap(conv.window.axes[1], conv.window.axes[2]);

  const bool real = is_real(conv.x.type);
  const ConvolutionParameters parameters = parameters_of(conv);
  Product product{
      "convolution",
      {.files = {"common/window.cl", real ? "convolution/real.cl" : "convolution/integer.cl"},
       .defines = real ? define_type(y.type) : ""},
      {parameters.group_outputs, to_int(conv.group_inputs * conv.taps()),
       to_int(conv.batch * parameters.window.output_plane)},
      conv.groups,
      {parameters, conv.x, conv.w, conv.bias, real ? conv.offset : conv.w_zero_point,
       real ? conv.mask : conv.w_scale, y}};
  KernelSource& source = product.source;
  const Activation activation = pack(epilogue);
  if (real) {
    source.files.insert(source.files.begin(), "common/epilogue.cl");
    if (!epilogue.is_empty()) source.defines += " -DEPILOGUE";
    product.operands.insert(product.operands.end(),
                            {activation, epilogue.scale, epilogue.shift, epilogue.residual});
  }
  if (direct) return launch_direct(call, conv, product);

  std::string_view gather = "convolution/forward.cl";
  if (conv.transposed) {
    product.name = "transposed_convolution";
    gather = "convolution/transposed.cl";
    source.defines += " -DTRANSPOSED";
    product.has_one_tile = conv.x.type != ElementType::f32;
  } else if (conv.offset != nullptr) {
    product.name = "deformable_convolution";
    gather = "convolution/deformable.cl";
    product.has_one_tile = true;
  }
  source.files.insert(source.files.end(), {"convolution/implicit_gemm.cl", gather});
  if (!forward || !has_tensor_cores_for(call, conv.x.type)) return launch_tiled(call, product);
  const std::int64_t plane = parameters.window.input_plane;
  launch_on_tensor_cores(call, product,
                         {"convolution/tensor.cl", conv.w, conv.window, conv.group_inputs, plane,
                          conv.x.shape[1] * plane, parameters.window.output_plane});
}

}  // namespace plumb::gpu
