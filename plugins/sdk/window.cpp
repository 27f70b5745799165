#include "plugins/sdk/window.h"

#include <algorithm>

#include "models/error.h"

namespace plumb::sdk {
namespace {

// Keeps every product of two attributes far from overflow.
constexpr std::int64_t attribute_limit = std::int64_t{1} << 24;

Integers attribute(const Node& node, std::string_view name, std::size_t count,
                   std::int64_t minimum) {
  Integers values = node.integers_or(name, Integers(count, minimum));
  if (values.size() != count || std::ranges::min(values) < minimum ||
      std::ranges::max(values) > attribute_limit) {
    fail("{} cannot be {}", name, to_string(values));
  }
  return values;
}

std::string auto_pad(const Node& node) {
  return node.has("auto_pad") ? node.word("auto_pad") : "NOTSET";
}

Window declared(const Node& node, const Shape& input, std::span<const std::int64_t> kernel) {
  const std::size_t rank = kernel.size();
  if (rank < 1 || rank > Window::max_rank || input.size() != rank + 2 ||
      std::ranges::min(kernel) < 1 || std::ranges::max(kernel) > attribute_limit) {
    fail("the kernel {} does not suit the input {}", to_string(kernel), to_string(input));
  }
  const Integers strides = attribute(node, "strides", rank, 1);
  const Integers dilations = attribute(node, "dilations", rank, 1);
  const Integers pads = attribute(node, "pads", 2 * rank, 0);
  Window window{.rank = rank};
  for (std::size_t i = 0; i < rank; ++i) {
    window.axes[Window::max_rank - rank + i] = {.input = input[2 + i],
                                                .kernel = kernel[i],
                                                .stride = strides[i],
                                                .dilation = dilations[i],
                                                .pad_begin = pads[i],
                                                .pad_end = pads[rank + i]};
  }
  return window;
}

void split_padding(WindowAxis& axis, std::int64_t total, std::string_view mode) {
  const std::int64_t padding = std::max<std::int64_t>(total, 0);
  axis.pad_begin = mode == "SAME_UPPER" ? padding / 2 : (padding + 1) / 2;
  axis.pad_end = padding - axis.pad_begin;
}

}  // namespace

Window Window::sliding(const Node& node, const Shape& input, std::span<const std::int64_t> kernel) {
  Window window = declared(node, input, kernel);
  const std::string mode = auto_pad(node);
  const bool ceil_mode = node.integer_or("ceil_mode", 0) != 0;
  for (WindowAxis& axis : std::span(window.axes).last(window.rank)) {
    if (mode.starts_with("SAME")) {
      axis.output = (axis.input + axis.stride - 1) / axis.stride;
      split_padding(axis, (axis.output - 1) * axis.stride + axis.extent() - axis.input, mode);
      continue;
    }
    const std::int64_t room = axis.pad_begin + axis.input + axis.pad_end - axis.extent();
    if (room < -axis.stride) fail("the kernel exceeds the padded input");
    axis.output = (room + axis.stride + (ceil_mode ? axis.stride - 1 : 0)) / axis.stride;
    if (ceil_mode && (axis.output - 1) * axis.stride >= axis.pad_begin + axis.input) --axis.output;
  }
  return window;
}

Window Window::transposed(const Node& node, const Shape& input,
                          std::span<const std::int64_t> kernel) {
  Window window = declared(node, input, kernel);
  const std::string mode = auto_pad(node);
  const Integers output_padding = attribute(node, "output_padding", window.rank, 0);
  const Integers requested = node.integers_or("output_shape", {});
  if (node.has("output_shape") && requested.size() < window.rank) fail("output_shape is too short");
  for (std::size_t i = 0; i < window.rank; ++i) {
    WindowAxis& axis = window.axes[max_rank - window.rank + i];
    const std::int64_t reach = (axis.input - 1) * axis.stride + axis.extent();
    const std::int64_t full = reach + output_padding[i];
    if (!requested.empty() || mode.starts_with("SAME")) {
      axis.output = requested.empty() ? axis.input * axis.stride
                                      : requested[requested.size() - window.rank + i];
      split_padding(axis, full - axis.output, mode);
    } else {
      axis.output = full - axis.pad_begin - axis.pad_end;
    }
    axis.pad_end = reach - axis.pad_begin - axis.output;
  }
  return window;
}

Shape Window::list(std::int64_t WindowAxis::* member) const {
  Shape values;
  for (const WindowAxis& axis : own_axes()) values.push_back(axis.*member);
  return values;
}

Shape Window::output_shape(std::int64_t batch, std::int64_t channels) const {
  Shape shape = list(&WindowAxis::output);
  shape.insert(shape.begin(), {batch, channels});
  return shape;
}

}  // namespace plumb::sdk
