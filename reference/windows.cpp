#include "reference/windows.h"

#include <algorithm>

#include "reference/vectors.h"

namespace plumb::reference {
namespace {

constexpr Reading keeps_window_in_padding{
    "before opset 22, ceil_mode may keep a last window that starts in the padding", true};
constexpr Reading negative_same_padding{
    "SAME padding is left negative where the stride exceeds the kernel", false};
constexpr Reading swapped_odd_trim{
    "ConvTranspose-1 may trim the odd unit of padding from the other side", true};

// Sliding takes a step for each unit, and no real model comes near this.
constexpr std::int64_t largest_attribute = std::int64_t{1} << 24;

Integers per_axis(const Node& node, std::string_view name, std::size_t count, std::int64_t least) {
  Integers values = node.integers_or(name, Integers(count, least));
  if (values.size() != count) fail("{} needs {} values, not {}", name, count, values.size());
  for (const std::int64_t value : values) {
    if (value < least || value > largest_attribute) {
      fail("{} must lie between {} and {}, not {}", name, least, largest_attribute, value);
    }
  }
  return values;
}

std::string_view auto_pad(const Node& node) {
  if (!node.has("auto_pad")) return "NOTSET";
  const std::string& mode = node.word("auto_pad");
  if (mode != "NOTSET" && mode != "VALID" && mode != "SAME_UPPER" && mode != "SAME_LOWER") {
    fail("auto_pad cannot be '{}'", mode);
  }
  return mode;
}

std::vector<WindowAxis> declared_axes(const Call& call, const Shape& input, const Shape& kernel) {
  const Node& node = call.node;
  const std::size_t rank = input.size();
  if (kernel.size() != rank || std::ranges::min(kernel) < 1) {
    fail("the kernel {} does not suit {} spatial axes", to_string(kernel), rank);
  }
  if (node.has("kernel_shape") && per_axis(node, "kernel_shape", rank, 1) != kernel) {
    fail("kernel_shape differs from the weights' {}", to_string(kernel));
  }
  const Integers strides = per_axis(node, "strides", rank, 1);
  const Integers dilations = per_axis(node, "dilations", rank, 1);
  const Integers pads = per_axis(node, "pads", 2 * rank, 0);
  if (auto_pad(node) != "NOTSET" && std::ranges::max(pads) > 0) {
    fail("pads cannot be used together with auto_pad");
  }
  std::vector<WindowAxis> axes;
  axes.reserve(rank);
  for (std::size_t i = 0; i < rank; ++i) {
    axes.push_back({input[i], kernel[i], strides[i], dilations[i], pads[i], pads[rank + i]});
  }
  return axes;
}

// Gives one more unit of padding to the side whose turn it is.
void add_pad_unit(WindowAxis& axis, bool end_first) {
  const bool level = axis.pad_begin == axis.pad_end;
  ++(level == end_first ? axis.pad_end : axis.pad_begin);
}

void slide_same(const Call& call, WindowAxis& axis, bool upper) {
  while (axis.count * axis.stride < axis.length) ++axis.count;
  if (axis.count == 0) return;
  const std::int64_t unused = axis.length - axis.end(axis.count - 1);
  if (unused > 0 && call.follows(negative_same_padding)) {
    axis.pad_begin = (upper ? -unused : 1 - unused) / 2;
  }
  while (axis.end(axis.count - 1) > axis.length + axis.pad_end) add_pad_unit(axis, upper);
}

void slide_explicit(const Call& call, WindowAxis& axis) {
  const bool ceil_mode = call.node.integer_or("ceil_mode", 0) != 0;
  const std::int64_t padded_end = axis.length + axis.pad_end;
  while (axis.end(axis.count) <= padded_end) ++axis.count;
  if (ceil_mode && axis.end(axis.count - 1) < padded_end) {
    if (auto_pad(call.node) == "VALID") call.undecidable("ceil_mode with auto_pad is disputed");
    ++axis.count;
  }
  if (ceil_mode && axis.count > 0 && axis.coordinate(axis.count - 1, 0) >= axis.length &&
      (call.node.version() >= 22 || !call.follows(keeps_window_in_padding))) {
    --axis.count;
  }
  if (axis.end(-1) > padded_end && axis.count == 0) fail("the kernel exceeds the padded input");
}

// Cuts the output down to `target`, one unit at a time from alternate sides.
void trim(const Call& call, WindowAxis& axis, std::int64_t target, bool upper) {
  const std::int64_t excess = axis.length - target;
  // One unit too few can only go at the end, as in ONNX's own test of output_shape.
  if (excess < -1 || (excess < 0 && auto_pad(call.node) != "NOTSET")) {
    call.undecidable("the output is longer than its windows reach, and the padding negative");
  }
  if (excess % 2 == 1 && call.node.version() == 1 && call.follows(swapped_odd_trim)) upper = !upper;
  axis.pad_begin = axis.pad_end = 0;
  for (std::int64_t unit = 0; unit < excess; ++unit) add_pad_unit(axis, upper);
  axis.length = target;
}

}  // namespace

Windows Windows::over_input(const Call& call, const Shape& input, const Shape& kernel) {
  Windows windows{declared_axes(call, input, kernel)};
  const std::string_view mode = auto_pad(call.node);
  for (WindowAxis& axis : windows.axes) {
    if (mode.starts_with("SAME")) {
      slide_same(call, axis, mode == "SAME_UPPER");
    } else {
      slide_explicit(call, axis);
    }
  }
  return windows;
}

Windows Windows::over_transposed_output(const Call& call, const Shape& input, const Shape& kernel) {
  Windows windows{declared_axes(call, input, kernel)};
  const std::size_t rank = input.size();
  const std::string_view mode = auto_pad(call.node);
  const Integers output_padding = per_axis(call.node, "output_padding", rank, 0);
  // Some exporters put batch and channels in front.
  const bool long_form = call.node.integers_or("output_shape", {}).size() == rank + 2;
  const Integers output_shape = per_axis(call.node, "output_shape", rank + (long_form ? 2 : 0), 0);

  for (std::size_t i = 0; i < rank; ++i) {
    WindowAxis& axis = windows.axes[i];
    axis.count = input[i];
    axis.length = axis.pad_begin + axis.end(axis.count - 1) + output_padding[i];
    if (call.node.has("output_shape")) {
      if (mode == "VALID") call.undecidable("VALID contradicts output_shape");
      trim(call, axis, output_shape[i + (long_form ? 2 : 0)], mode == "SAME_UPPER");
    } else if (mode.starts_with("SAME")) {
      if (output_padding[i] > 0) call.undecidable("SAME with output_padding is disputed");
      trim(call, axis, axis.count * axis.stride, mode == "SAME_UPPER");
    } else {
      axis.length -= axis.pad_begin + axis.pad_end;
    }
    if (axis.length < 0) fail("the padding exceeds the output");
  }
  return windows;
}

Shape Windows::shape_of(std::int64_t WindowAxis::* extent) const {
  Shape shape;
  shape.reserve(axes.size());
  for (const WindowAxis& axis : axes) shape.push_back(axis.*extent);
  return shape;
}

std::int64_t Windows::product_of(std::int64_t WindowAxis::* extent) const {
  std::int64_t product = 1;
  for (const WindowAxis& axis : axes) {
    product = element_count(std::array{product, axis.*extent});
  }
  return product;
}

Integers Windows::positions(std::int64_t first, std::int64_t window_count) const {
  const std::int64_t size = element_count(std::array{taps(), window_count});
  // One more row, for the coordinates of the windows' first taps.
  Integers table(size + window_count);
  std::int64_t* starts = table.data() + size;
  std::int64_t inner = count();
  std::int64_t rows = 1;
  for (const WindowAxis& axis : axes) {
    if (window_count == 0) break;
    inner /= axis.count;
    for (std::int64_t w = 0, rest = first % inner, index = first / inner % axis.count;
         w < window_count; ++w) {
      starts[w] = axis.coordinate(index, 0);
      if (++rest < inner) continue;
      rest = 0;
      if (++index == axis.count) index = 0;
    }
    // Each axis multiplies the table's rows by its taps, in place from the back.
    vectorized([=, data = table.data()] {
      for (std::int64_t row = rows; row-- > 0;) {
        for (std::int64_t tap = axis.kernel; tap-- > 0;) {
          const std::int64_t* outers = data + row * window_count;
          std::int64_t* to = data + (row * axis.kernel + tap) * window_count;
          independently(window_count, [=](std::size_t w) {
            const std::int64_t at = starts[w] + tap * axis.dilation;
            const std::int64_t outer = outers[w];
            std::int64_t position = outer < 0 ? outer : outer * axis.length + at;
            if (at < 0 || at >= axis.length) position = outer < 0 ? outer : in_padding;
            to[w] = at >= axis.length + axis.pad_end ? beyond_padding : position;
          });
        }
      }
    });
    rows *= axis.kernel;
  }
  table.resize(size);
  return table;
}

Shape spatial(const Shape& shape) {
  if (shape.size() < 3) fail("the shape {} has no spatial axis", to_string(shape));
  return {shape.begin() + 2, shape.end()};
}

Shape with_spatial(std::int64_t batch, std::int64_t channels, const Shape& spatial_shape) {
  Shape shape{batch, channels};
  shape.insert(shape.end(), spatial_shape.begin(), spatial_shape.end());
  return shape;
}

}  // namespace plumb::reference
