#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "plugins/cpu/primitive.h"
#include "plugins/cpu/recording.h"
#include "plugins/cpu/taps.h"
#include "plugins/cpu/threads.h"

namespace plumb::cpu {
namespace {

using sdk::Window;
using sdk::WindowAxis;

// Calls visit(output, input) for each element of each window, as positions in whole tensors.
template <class Visit>
void for_each_pooled(const Window& window, std::int64_t planes, Visit visit) {
  const std::int64_t inputs = window.product(&WindowAxis::input);
  const std::int64_t outputs = window.product(&WindowAxis::output);
  const std::int64_t taps = window.product(&WindowAxis::kernel);
  share_out(planes, 4 * planes * outputs * taps, [&](std::int64_t first, std::int64_t end) {
    for (std::int64_t plane = first; plane < end; ++plane) {
      for (std::int64_t tap = 0; tap < taps; ++tap) {
        for_each_meeting(window, false, tap, [&](std::int64_t o, std::int64_t i) {
          visit(plane * outputs + o, plane * inputs + i);
        });
      }
    }
  });
}

void max_pool(const Window& window, bool column_major, const Value& x, const Value& y,
              const Value& indices) {
  const std::span best(data<std::int64_t>(indices), y.size());
  std::ranges::fill(best, -1);
  std::fill_n(data(y), byte_size(y.type, y.shape), std::byte{0});
  visit_type(x.type, [&]<class T>(T) {
    const T* in = data<T>(x);
    T* out = data<T>(y);
    for_each_pooled(window, x.shape[0] * x.shape[1], [&](std::int64_t o, std::int64_t i) {
      if (best[o] >= 0 && in[i] <= out[o]) return;
      best[o] = i;
      out[o] = in[i];
    });
  });
  if (!column_major || x.size() == 0) return;
  const auto& [depth, height, width] = window.axes;
  for (std::int64_t& index : best) {
    const std::int64_t at = index % window.product(&WindowAxis::input);
    const std::int64_t row = at / width.input;
    index += (at % width.input * height.input + row % height.input) * depth.input +
             row / height.input - at;
  }
}

template <class T>
void average_pool(const Window& window, bool count_padding, const Value& x, const Value& y) {
  const T* in = data<T>(x);
  auto* out = data<T>(y);
  std::fill_n(out, y.size(), T{0});
  for_each_pooled(window, x.shape[0] * x.shape[1],
                  [&](std::int64_t o, std::int64_t i) { out[o] += in[i]; });

  // Padding that counts is like more input.
  Window counted = window;
  for (WindowAxis& axis : counted.axes) {
    if (count_padding) axis.input += std::exchange(axis.pad_begin, 0) + axis.pad_end;
  }
  std::vector<T> divisors(window.product(&WindowAxis::output));
  for_each_pooled(counted, 1, [&](std::int64_t o, std::int64_t /*i*/) { ++divisors[o]; });
  for (std::int64_t o = 0; o < y.size(); ++o) out[o] /= divisors[o % divisors.size()];
}

// Returns false, having done nothing, where oneDNN's pooling is not ONNX's.
bool run_primitive(Call& call, const Window& window, dnnl::algorithm algorithm) {
  const Value& input = call.input(0);
  if (working_type(input.type) != ElementType::f32 || input.size() == 0 || call.node.has_output(1))
    return false;
  // It has no ceil_mode, so an overhang is more padding, which it would count.
  Shape pads_end;
  for (const WindowAxis& axis : window.own_axes()) {
    const std::int64_t needed =
        (axis.output - 1) * axis.stride + axis.extent() - axis.pad_begin - axis.input;
    if (needed > axis.pad_end && algorithm == dnnl::algorithm::pooling_avg_include_padding) {
      return false;
    }
    pads_end.push_back(std::max<std::int64_t>(needed, 0));
  }
  const auto describe = [](dnnl::algorithm kind, const Layout& x, const Layout& y,
                           const Shape& strides, const Shape& kernel, Shape gaps,
                           const Shape& before, const Shape& after) {
    for (std::int64_t& gap : gaps) --gap;
    return optimized(dnnl::pooling_forward::primitive_desc(engine(), inference, kind, described(x),
                                                           described(y), strides, kernel, gaps,
                                                           before, after, {}, or_empty));
  };
  const Layout from = channels_last(ElementType::f32, input.shape);
  const Layout to =
      channels_last(ElementType::f32, window.output_shape(input.shape[0], input.shape[1]));
  Primitive& primitive =
      prepared(&call, describe, algorithm, from, to, window.list(&WindowAxis::stride),
               window.list(&WindowAxis::kernel), window.list(&WindowAxis::dilation),
               window.list(&WindowAxis::pad_begin), pads_end);
  if (!primitive) return false;
  const View x = arranged(call, input, from);
  const View y = temporary(to);
  primitive.run({{DNNL_ARG_SRC, address_of(x)}, {DNNL_ARG_DST, address_of(y)}});
  // Its maximum starts from the lowest finite number, which may then stand for minus infinity.
  using Limits = std::numeric_limits<float>;
  if (algorithm == dnnl::algorithm::pooling_max &&
      !is_within(y, std::nextafter(Limits::lowest(), 0.0F), Limits::infinity()))
    return false;
  call.name_kernel(primitive.name());
  deliver(call, input.type, y);
  return true;
}

}  // namespace

void pool(Call& call) {
  const Value& input = call.input(0);
  const Window window = Window::sliding(call.node, input.shape, call.node.integers("kernel_shape"));
  const Shape shape = window.output_shape(input.shape[0], input.shape[1]);
  const bool maximum = call.node.op == "MaxPool";
  const bool count_padding = call.node.integer_or("count_include_pad", 0) != 0;
  const auto average = count_padding ? dnnl::algorithm::pooling_avg_include_padding
                                     : dnnl::algorithm::pooling_avg_exclude_padding;
  if (element_count(shape) > 0 &&
      run_primitive(call, window, maximum ? dnnl::algorithm::pooling_max : average))
    return;

  const Value x = as_type(input, working_type(input.type));
  const Value& output = call.output(0, input.type, shape);
  if (call.node.has_output(1)) call.output(1, ElementType::i64, shape);
  if (output.size() == 0) return;
  compute_as(x.type, output, [&](const Value& y) {
    call.name_kernel("direct_pool");
    if (maximum) {
      return launch(
          std::bind_front(max_pool, window, call.node.integer_or("storage_order", 0) != 0), x, y,
          call.node.has_output(1) ? call.outputs[1] : temporary(ElementType::i64, shape));
    }
    launch(std::bind_front(x.type == ElementType::f64 ? average_pool<double> : average_pool<float>,
                           window, count_padding),
           x, y);
  });
}

}  // namespace plumb::cpu
