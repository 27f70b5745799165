#include "reference/convolve.h"

#include <algorithm>

#include "reference/gemm/gemm.h"
#include "reference/indexing.h"

namespace plumb::reference {
namespace {

// So many windows are unfolded at a time that they stay in the cache.
std::int64_t windows_per_block(std::int64_t rows) {
  return std::clamp<std::int64_t>(32768 / std::max<std::int64_t>(rows, 1), 96, 1536) / 24 * 24;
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

void Convolution::convolve(const Reals& x, const Reals& w, Reals& y) const {
  const std::int64_t count = windows.count();
  const std::int64_t plane = windows.plane();
  const std::int64_t rows = terms();
  const std::int64_t block = std::min(count, windows_per_block(rows));
  Reals unfolded(rows * block);
  // A zero in front stands in for the padding, so that unfolding needs no branch.
  Reals padded(x.size() + batch * groups * inputs_per_group * 2);
  for (std::int64_t c = 0; c < batch * groups * inputs_per_group; ++c) {
    std::copy_n(x.data() + c * plane, plane, padded.data() + c * (plane + 2) + 2);
  }
  for (std::int64_t first = 0; first < count; first += block) {
    const std::int64_t width = std::min(block, count - first);
    const Integers positions = windows.positions(first, width);
    for (std::int64_t item = 0; item < batch * groups; ++item) {
      double* next = unfolded.data();
      for (std::int64_t c = 0; c < inputs_per_group; ++c) {
        const double* channel = padded.data() + (item * inputs_per_group + c) * (plane + 2) + 2;
        for (const std::int64_t position : positions) *next++ = channel[position];
      }
      multiply_add(
          {w.data() + item % groups * outputs_per_group * rows, outputs_per_group, rows},
          {unfolded.data(), rows, width},
          {y.data() + item * outputs_per_group * count + first, outputs_per_group, width, count});
    }
  }
}

void Convolution::convolve_transposed(const Reals& x, const Reals& w, Reals& y) const {
  const std::int64_t count = windows.count();
  const std::int64_t plane = windows.plane();
  const std::int64_t rows = outputs_per_group * windows.taps();
  Reals transposed(w.size());
  for (std::int64_t c = 0; c < groups * inputs_per_group; ++c) {
    double* column = &transposed[c / inputs_per_group * rows * inputs_per_group];
    column += c % inputs_per_group;
    for (std::int64_t row = 0; row < rows; ++row) {
      column[row * inputs_per_group] = w[c * rows + row];
    }
  }
  // Each input element spreads over its own window of the output.
  const std::int64_t block = windows_per_block(rows);
  for (std::int64_t first = 0; first < count; first += block) {
    const std::int64_t width = std::min(block, count - first);
    const Integers positions = windows.positions(first, width);
    Reals spread;
    for (std::int64_t item = 0; item < batch * groups; ++item) {
      spread.assign(rows * width, 0);
      multiply_add({&transposed[item % groups * rows * inputs_per_group], rows, inputs_per_group},
                   {&x[item * inputs_per_group * count + first], inputs_per_group, width, count},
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

void Convolution::convolve_unfolded(const Reals& unfolded, const Reals& w, Reals& y) const {
  const std::int64_t count = windows.count();
  const std::int64_t rows = terms();
  for (std::int64_t item = 0; item < batch * groups; ++item) {
    multiply_add({w.data() + item % groups * outputs_per_group * rows, outputs_per_group, rows},
                 {unfolded.data() + item * rows * count, rows, count},
                 {y.data() + item * outputs_per_group * count, outputs_per_group, count});
  }
}

Value Convolution::over_channels(const Value& per_channel) const {
  Shape shape(output_shape.size() - 1, 1);
  shape[0] = static_cast<std::int64_t>(per_channel.size());
  if (per_channel.shape.size() > 1 || (shape[0] != 1 && shape[0] != outputs())) {
    fail("the shape {} does not suit {} output channels", to_string(per_channel.shape), outputs());
  }
  return per_channel.gather(broadcast_positions(shape, output_shape), output_shape);
}

}  // namespace plumb::reference
