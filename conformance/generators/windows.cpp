#include "conformance/generators/windows.h"

#include <algorithm>
#include <ranges>
#include <utility>

namespace plumb {
namespace {

// Different values on the axes, so that an attribute on the wrong one shows.
Integers distinct(Random& random, Integers values, std::int64_t rank) {
  random.shuffle(values);
  values.resize(rank);
  return values;
}

Shape draw_kernel(Random& random, const WindowStyle& style) {
  switch (style.kernel) {
    case Kernel::ones: return Shape(style.rank, 1);
    case Kernel::threes: return Shape(style.rank, 3);
    case Kernel::even: return distinct(random, {2, 2, 4}, style.rank);
    case Kernel::mixed: return distinct(random, {1, 2, 3, 4}, style.rank);
    case Kernel::large: return distinct(random, {5, style.rank == 3 ? 2 : 7, 5}, style.rank);
  }
  std::unreachable();
}

Integers draw_steps(Random& random, Step step, const Shape& kernel) {
  switch (step) {
    case Step::omitted: return {};
    case Step::ones: return Integers(kernel.size(), 1);
    case Step::twos: return Integers(kernel.size(), 2);
    case Step::mixed: return distinct(random, {1, 2, 3}, std::ssize(kernel));
    case Step::above_kernel: {
      Integers steps = kernel;
      for (std::int64_t& size : steps) size += random.between(1, 2);
      return steps;
    }
  }
  std::unreachable();
}

std::string auto_pad_of(Random& random, Padding padding) {
  if (padding == Padding::valid) return "VALID";
  if (padding == Padding::same_upper || padding == Padding::output_shape_upper) return "SAME_UPPER";
  if (padding == Padding::same_lower || padding == Padding::output_shape_lower) return "SAME_LOWER";
  return random.one_in(8) ? "NOTSET" : "";
}

Integers draw_pads(Random& random, Padding padding, const Shape& kernel) {
  if (padding == Padding::omitted || padding >= Padding::valid) return {};
  Integers pads(2 * kernel.size());
  for (std::size_t axis = 0; padding != Padding::zeros && axis < kernel.size(); ++axis) {
    std::int64_t& begin = pads[axis];
    std::int64_t& end = pads[kernel.size() + axis];
    const std::int64_t amount = random.between(1, std::clamp<std::int64_t>(kernel[axis] - 1, 1, 3));
    begin = padding == Padding::end_only ? 0 : amount;
    end = padding == Padding::begin_only ? 0 : amount;
    if (padding == Padding::beyond_kernel) begin = kernel[axis] + random.between(0, 2);
    if (padding == Padding::asymmetric) begin = random.between(0, amount - 1);
    if (padding >= Padding::asymmetric && random.one_in(2)) std::swap(begin, end);
  }
  return pads;
}

WindowSpec draw_attributes(Random& random, const WindowStyle& style) {
  WindowSpec window{.input = Shape(style.rank), .kernel = draw_kernel(random, style)};
  window.strides = draw_steps(random, style.stride, window.kernel);
  window.dilations = draw_steps(random, style.dilation, window.kernel);
  window.pads = draw_pads(random, style.padding, window.kernel);
  window.auto_pad = auto_pad_of(random, style.padding);
  return window;
}

// Enough for an interior, and in one case of four a last axis that outruns a vector.
std::int64_t draw_window_count(Random& random, std::int64_t rank, std::int64_t axis) {
  if (axis == rank - 1 && rank < 3 && random.one_in(4)) return random.between(7, 19);
  return random.between(1, rank == 3 ? 3 : 6);
}

}  // namespace

std::vector<Padding> paddings_through(Padding last) {
  std::vector<Padding> paddings;
  for (int i = 0; i <= static_cast<int>(last); ++i) paddings.push_back(static_cast<Padding>(i));
  return paddings;
}

std::int64_t WindowSpec::stride(std::size_t axis) const {
  return strides.empty() ? 1 : strides[axis];
}

std::int64_t WindowSpec::dilation(std::size_t axis) const {
  return dilations.empty() ? 1 : dilations[axis];
}

std::int64_t WindowSpec::extent(std::size_t axis) const {
  return (kernel[axis] - 1) * dilation(axis) + 1;
}

std::int64_t WindowSpec::pad_begin(std::size_t axis) const { return pads.empty() ? 0 : pads[axis]; }

std::int64_t WindowSpec::pad_total(std::size_t axis) const {
  return pads.empty() ? 0 : pads[axis] + pads[kernel.size() + axis];
}

std::int64_t WindowSpec::room(std::size_t axis) const {
  return input[axis] + pad_total(axis) - extent(axis);
}

std::int64_t WindowSpec::full_length(std::size_t axis) const {
  return (input[axis] - 1) * stride(axis) + extent(axis) +
         (output_padding.empty() ? 0 : output_padding[axis]);
}

bool WindowSpec::suits_sliding() const {
  return is_same() || std::ranges::all_of(std::views::iota(0UZ, kernel.size()),
                                          [&](std::size_t axis) { return room(axis) >= 0; });
}

bool WindowSpec::suits_transposed() const {
  return std::ranges::all_of(std::views::iota(0UZ, kernel.size()), [&](std::size_t axis) {
    // libonnx's inference, which runtimes use, breaks on an output_shape below the input's.
    if (!output_shape.empty()) {
      return output_shape[axis] >= input[axis] && output_shape[axis] <= full_length(axis);
    }
    // Implementations disagree where SAME would need negative padding, or meets output_padding.
    if (is_same()) {
      return extent(axis) >= stride(axis) && (output_padding.empty() || output_padding[axis] == 0);
    }
    return full_length(axis) > pad_total(axis);
  });
}

Attributes WindowSpec::attributes() const {
  Attributes attributes;
  const auto put = [&](const char* name, const auto& value) {
    if (!value.empty()) attributes[name] = value;
  };
  put("strides", strides);
  put("dilations", dilations);
  put("pads", pads);
  put("auto_pad", auto_pad);
  put("output_padding", output_padding);
  put("output_shape", output_shape);
  return attributes;
}

WindowSpec draw_sliding(Random& random, const WindowStyle& style) {
  WindowSpec window = draw_attributes(random, style);
  for (std::int64_t axis = 0; axis < style.rank; ++axis) {
    const std::int64_t stride = window.stride(axis);
    const std::int64_t shortest =
        window.is_same() ? 1 : std::max<std::int64_t>(-window.room(axis), 1);
    window.input[axis] = shortest + (draw_window_count(random, style.rank, axis) - 1) * stride;
    window.input[axis] += random.between(0, stride - 1);
  }
  return window;
}

WindowSpec draw_transposed(Random& random, const WindowStyle& style) {
  WindowSpec window = draw_attributes(random, style);
  const bool sized = style.padding >= Padding::output_shape;
  const bool same = window.is_same() && !sized;
  // Beside output_shape, pads must be ignored.
  const bool ignored_pads = style.padding == Padding::output_shape && random.one_in(2);
  if (ignored_pads) window.pads = draw_pads(random, Padding::asymmetric, window.kernel);
  for (std::int64_t axis = 0; axis < style.rank; ++axis) {
    if (same && window.extent(axis) < window.stride(axis)) {
      window.strides[axis] = window.extent(axis);
    }
  }
  if (style.output_padding != Step::omitted) window.output_padding.resize(style.rank);
  for (std::int64_t axis = 0; axis < style.rank; ++axis) {
    if (style.output_padding >= Step::twos && !same) {
      const std::int64_t most = window.stride(axis) - 1;
      window.output_padding[axis] = style.output_padding == Step::twos
                                        ? std::min<std::int64_t>(most, 1)
                                        : random.between(0, most);
    }
    window.input[axis] = draw_window_count(random, style.rank, axis);
    while (window.full_length(axis) <= window.pad_total(axis)) ++window.input[axis];
    if (!sized) continue;
    const std::int64_t full = window.full_length(axis);
    window.output_shape.push_back(random.between(std::max(full - 3, window.input[axis]), full));
  }
  return window;
}

WindowSpec draw_plain(Random& random, std::int64_t rank, bool transposed) {
  WindowSpec window = square_window(Shape(rank), 1, 1, 0);
  for (std::int64_t axis = 0; axis < rank; ++axis) {
    const std::int64_t count = random.one_in(3) ? 1 : random.between(2, rank == 3 ? 3 : 6);
    std::int64_t& length = window.input[axis];
    while (length < 1) {
      window.kernel[axis] = random.between(1, 4);
      window.strides[axis] = random.between(1, 3);
      window.dilations[axis] = random.one_in(4) ? 2 : 1;
      window.pads[axis] = random.between(0, 2);
      window.pads[rank + axis] = random.between(0, 2);
      const std::int64_t stride = window.stride(axis);
      const std::int64_t room = (count - 1) * stride + random.between(0, stride - 1);
      length = transposed ? count : window.extent(axis) + room - window.pad_total(axis);
    }
  }
  return window;
}

std::vector<WindowSpec> all_1d_windows(const Limits1D& limits) {
  const auto from_one_to = [](std::int64_t last) {
    return std::views::iota(std::int64_t{1}, last + 1);
  };
  const auto unless_one = [](std::int64_t step) { return step == 1 ? Integers{} : Integers{step}; };
  std::vector<WindowSpec> windows;
  for (const auto [length, kernel, stride, dilation] :
       std::views::cartesian_product(from_one_to(limits.length), from_one_to(limits.kernel),
                                     from_one_to(limits.stride), from_one_to(limits.dilation))) {
    const WindowSpec bare{{length}, {kernel}, unless_one(stride), unless_one(dilation)};
    for (std::int64_t begin = 0; begin <= limits.pad; ++begin) {
      for (std::int64_t end = 0; end <= limits.pad; ++end) {
        windows.emplace_back(bare).pads = {begin, end};
      }
    }
    for (const char* mode : {"VALID", "SAME_UPPER", "SAME_LOWER"}) {
      windows.emplace_back(bare).auto_pad = mode;
    }
  }
  return windows;
}

WindowSpec square_window(Shape input, std::int64_t kernel, std::int64_t stride, std::int64_t pad) {
  const std::size_t rank = input.size();
  return {std::move(input), Shape(rank, kernel), Integers(rank, stride), Integers(rank, 1),
          Integers(2 * rank, pad)};
}

}  // namespace plumb
