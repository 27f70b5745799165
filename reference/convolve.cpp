#include "reference/convolve.h"

#include <algorithm>

#include "reference/vectors.h"
#include "reference/widening.h"

namespace plumb::reference {
namespace {

// Where the taps of a block of windows lie in a plane.
class Taps {
 public:
  Taps(const Windows& windows, std::int64_t first, std::int64_t width)
      : taps_(windows.taps()),
        plane_(windows.plane()),
        width_(width),
        positions_(windows.positions(first, width)) {
    // For scattered taps in the padding, the plane's first element is read.
    if (width < least_width && plane_ > 0) return;
    for (std::int64_t tap = 0; tap < taps_; ++tap) {
      for (std::int64_t column = 0; column < width; column += panel_width) {
        starts_.push_back(
            start_of(std::span(positions_)
                         .subspan(tap * width + column, std::min(panel_width, width - column))));
      }
    }
  }

  // Calls write(place in the panels, number) for rows `first` and on of the unfolded channels.
  template <class From, class Write>
  void unfold(const From* channels, std::int64_t first, std::int64_t rows, Write write) const {
    vectorized([=, taps = taps_, plane = plane_, width = width_, positions = positions_.data(),
                starts = starts_.empty() ? nullptr : starts_.data()] {
      const std::int64_t pieces = (width + panel_width - 1) / panel_width;
      const From* channel = channels + first / taps * plane;
      for (std::int64_t row = 0, tap = first % taps; row < rows; ++row) {
        for (std::int64_t piece = 0; piece < pieces; ++piece) {
          const std::int64_t* at = positions + tap * width + piece * panel_width;
          const std::int64_t count = std::min(panel_width, width - piece * panel_width);
          const std::int64_t start = starts == nullptr ? scattered : starts[tap * pieces + piece];
          const std::int64_t to = (piece * rows + row) * panel_width;
          if (start == scattered) {
            // Single loads are quicker than the processor's gathers.
            std::array<From, panel_width> numbers;
#pragma GCC novector
#pragma GCC unroll 4
            for (std::int64_t i = 0; i < count; ++i) numbers[i] = channel[std::max(at[i], 0L)];
            independently(count, [&](std::size_t i) { write(to + i, at[i] < 0 ? 0 : numbers[i]); });
          } else {
            independently(
                count, [=](std::int64_t i) { write(to + i, at[i] < 0 ? 0 : channel[start + i]); });
          }
        }
        if (++tap < taps) continue;
        tap = 0;
        channel += plane;
      }
    });
  }

 private:
  static constexpr std::int64_t scattered = std::numeric_limits<std::int64_t>::min();
  static constexpr std::int64_t least_width = 16;  // That repays looking for adjacent taps.

  // Where the first would lie if those that are not in the padding are adjacent.
  static std::int64_t start_of(std::span<const std::int64_t> positions) {
    const auto inside = std::ranges::find_if(positions, [](std::int64_t at) { return at >= 0; });
    const std::int64_t start =
        inside == positions.end() ? 0 : *inside - (inside - positions.begin());
    for (std::int64_t i = 0; i < std::ssize(positions); ++i) {
      if (positions[i] >= 0 && positions[i] != start + i) return scattered;
    }
    return start;
  }

  std::int64_t taps_;
  std::int64_t plane_;
  std::int64_t width_;
  Integers positions_;
  Integers starts_;  // By tap and panel.
};

// With `magnitudes`, the same windows also serve the sums of magnitudes in f32.
template <class From>
void convolve_from(const Convolution& c, const From* x, bool signs, const Factor& w, Reals& y,
                   Reals* magnitudes) {
  const std::int64_t count = c.windows.count();
  const std::int64_t item_size = c.inputs_per_group * c.windows.plane();
  const std::int64_t terms = c.terms();
  const std::int64_t outputs = c.outputs_per_group;
  auto* panels = panel_memory<double>();
  float* sizes = magnitudes == nullptr ? nullptr : panel_memory<float>();
  const Factor w_sizes{w.x, Factor::Part::magnitude, true};
  for (std::int64_t first = 0; first < count; first += block_width) {
    const std::int64_t width = std::min(block_width, count - first);
    const Taps taps(c.windows, first, width);
    for (std::int64_t item = 0; item < c.batch * c.groups; ++item) {
      const From* channels = x + item * item_size;
      for (std::int64_t k = 0; k < terms; k += block_depth) {
        const std::int64_t rows = std::min(block_depth, terms - k);
        const auto multiply = [&](const Factor& weights, const auto* unfolded, Reals& sums) {
          multiply_by_panels(
              {weights, item % c.groups * outputs * terms + k, outputs, rows, false, terms},
              unfolded, {sums.data() + item * outputs * count + first, outputs, width, count});
        };
        if (magnitudes == nullptr) {
          taps.unfold(channels, k, rows, [=](std::size_t i, From number) {
            panels[i] = signs ? number : std::abs(number);
          });
        } else {
          taps.unfold(channels, k, rows, [=](std::size_t i, From number) {
            panels[i] = number;
            sizes[i] = static_cast<float>(std::abs(number));
          });
          multiply(w_sizes, sizes, *magnitudes);
        }
        multiply(w, panels, y);
      }
    }
  }
}

void convolve_windows(const Convolution& c, const Factor& x, const Factor& w, Reals& y,
                      Reals* magnitudes) {
  const auto from = [&](const auto* numbers) {
    convolve_from(c, numbers, x.part == Factor::Part::value, w, y, magnitudes);
  };
  const bool plain = x.part == Factor::Part::value || x.part == Factor::Part::magnitude ||
                     (x.part == Factor::Part::reach && x.x.bound.empty());
  if (plain && floats_of(x.x) != nullptr) return from(floats_of(x.x));
  if (plain && doubles_of(x.x) != nullptr) return from(doubles_of(x.x));
  const Reals numbers = x.all();
  from(numbers.data());
}

bool is_pointwise(const Windows& windows) {
  return std::ranges::all_of(windows.axes, [](const WindowAxis& axis) {
    return axis.kernel == 1 && axis.stride == 1 && axis.pad_begin == 0 && axis.count == axis.length;
  });
}

std::int64_t group_count(const Call& call, std::int64_t first_weight_extent) {
  const std::int64_t groups = call.node.integer("group");
  if (groups < 1 || first_weight_extent % groups != 0) {
    fail("group {} does not divide {} channels", groups, first_weight_extent);
  }
  return groups;
}

}  // namespace

Convolution Convolution::forward(const Call& call, const Shape& x, const Shape& w) {
  Windows windows = Windows::over_input(call, spatial(x), spatial(w));
  const std::int64_t groups = group_count(call, w[0]);
  if (x[1] % groups != 0 || x[1] / groups != w[1]) {
    fail("the input has {} channels, but the weights take {} groups of {}", x[1], groups, w[1]);
  }
  Shape output = with_spatial(x[0], w[0], windows.shape_of(&WindowAxis::count));
  return {x[0], groups, w[1], w[0] / groups, std::move(windows), std::move(output)};
}

Convolution Convolution::transposed(const Call& call, const Shape& x, const Shape& w) {
  Windows windows = Windows::over_transposed_output(call, spatial(x), spatial(w));
  const std::int64_t groups = group_count(call, w[0]);
  if (x[1] != w[0]) fail("the input has {} channels, but the weights take {}", x[1], w[0]);
  Shape output =
      with_spatial(x[0], element_count(Shape{groups, w[1]}), windows.shape_of(&WindowAxis::length));
  return {x[0], groups, w[0] / groups, w[1], std::move(windows), std::move(output)};
}

void Convolution::convolve(const Factor& x, const Factor& w, Reals& y) const {
  is_pointwise(windows) ? convolve_unfolded(x, w, y) : convolve_windows(*this, x, w, y, nullptr);
}

void Convolution::convolve_both(const Value& x, const Value& w, Reals& y, Reals& magnitudes) const {
  if (!is_pointwise(windows)) return convolve_windows(*this, {x}, {w}, y, &magnitudes);
  convolve_unfolded({x}, {w}, y);
  convolve_unfolded({x, Factor::Part::magnitude, true}, {w, Factor::Part::magnitude, true},
                    magnitudes);
}

// Each input element spreads over its own window of the output.
void Convolution::convolve_transposed(const Factor& x, const Factor& w, Reals& y) const {
  const std::int64_t count = windows.count();
  const std::int64_t plane = windows.plane();
  const std::int64_t rows = outputs_per_group * windows.taps();
  Reals spread;
  for (std::int64_t first = 0; first < count; first += block_width) {
    const std::int64_t width = std::min(block_width, count - first);
    const Integers positions = windows.positions(first, width);
    for (std::int64_t item = 0; item < batch * groups; ++item) {
      spread.assign(rows * width, 0);
      multiply_add(
          {w, item % groups * rows * inputs_per_group, rows, inputs_per_group, true},
          {x, item * inputs_per_group * count + first, inputs_per_group, width, false, count},
          {spread.data(), rows, width});
      const double* next = spread.data();
      for (std::int64_t m = 0; m < outputs_per_group; ++m) {
        double* channel = &y[(item * outputs_per_group + m) * plane];
        for (const std::int64_t position : positions) {
          if (position >= 0) channel[position] += *next;
          ++next;
        }
      }
    }
  }
}

void Convolution::convolve_unfolded(const Factor& unfolded, const Factor& w, Reals& y) const {
  const std::int64_t count = windows.count();
  const std::int64_t rows = terms();
  for (std::int64_t item = 0; item < batch * groups; ++item) {
    multiply_add({w, item % groups * outputs_per_group * rows, outputs_per_group, rows},
                 {unfolded, item * rows * count, rows, count},
                 {y.data() + item * outputs_per_group * count, outputs_per_group, count});
  }
}

Value Convolution::over_channels(Value per_channel) const {
  const auto count = static_cast<std::int64_t>(per_channel.size());
  if (per_channel.shape.size() > 1 || (count != 1 && count != outputs())) {
    fail("the shape {} does not suit {} output channels", to_string(per_channel.shape), outputs());
  }
  per_channel.shape.assign(output_shape.size() - 1, 1);
  per_channel.shape[0] = count;
  return per_channel;
}

}  // namespace plumb::reference
