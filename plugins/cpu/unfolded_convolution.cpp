#include "plugins/cpu/unfolded_convolution.h"

#include <oneapi/dnnl/dnnl.h>

#include <algorithm>
#include <cmath>

#include "plugins/cpu/recording.h"
#include "plugins/cpu/taps.h"
#include "plugins/cpu/threads.h"

namespace plumb::cpu {
namespace {

using sdk::Convolution;
using sdk::WindowAxis;

// c = a b, where a is m by k with the given pitch, or the transpose of such a matrix.
void multiply(bool transpose_a, std::int64_t m, std::int64_t n, std::int64_t k, const float* a,
              std::int64_t a_pitch, const float* b, float* c) {
  if (k == 0) std::fill_n(c, m * n, 0.0F);
  if (m == 0 || n == 0 || k == 0) return;
  const ThreadsFor threads(
      work_of_products(static_cast<double>(m * n) * static_cast<double>(k), (m + n) * k + m * n));
  if (dnnl_sgemm(transpose_a ? 'T' : 'N', 'N', m, n, k, 1, a, a_pitch, b, n, 0, c, n) !=
      dnnl_success) {
    fail("oneDNN's matrix product failed");
  }
}

Value as_f32(const Value* value) {
  return value == nullptr ? Value{} : as_type(*value, ElementType::f32);
}

float of_channel(const Value& bias, std::int64_t channel) {
  return bias.buffer ? data<float>(bias)[channel] : 0;
}

// The corners around each window's sample for one tap, which the channels of an offset group share.
class Samples {
 public:
  Samples(const sdk::Window& window, std::int64_t tap, const float* offsets)
      : count_(window.product(&WindowAxis::output)), corners_(count_ << window.rank, {0, 1}) {
    std::int64_t outputs = 1;  // Within the axis.
    std::int64_t inputs = 1;
    for (std::size_t a = window.rank; a-- > 0;) {
      const WindowAxis& axis = window.own_axes()[a];
      const std::int64_t start = tap % axis.kernel * axis.dilation - axis.pad_begin;
      for (std::int64_t o = 0; o < count_; ++o) {
        const float at = static_cast<float>(o / outputs % axis.output * axis.stride + start) +
                         offsets[a * count_ + o];
        const bool near = at > -1 && at < static_cast<float>(axis.input);
        const float below = near ? std::floor(at) : -2;
        for (std::int64_t c = 0; c < 1 << window.rank; ++c) {
          const bool upper = (c >> a & 1) != 0;
          const std::int64_t index = static_cast<std::int64_t>(below) + (upper ? 1 : 0);
          Corner& corner = corners_[c * count_ + o];
          const bool inside = corner.position >= 0 && index >= 0 && index < axis.input;
          corner.position = inside ? corner.position + index * inputs : -1;
          corner.weight = inside ? corner.weight * (upper ? at - below : 1 - (at - below)) : 0;
        }
      }
      tap /= axis.kernel;
      outputs *= axis.output;
      inputs *= axis.input;
    }
  }

  // Linear interpolation, with zero outside the plane. The mask may be null.
  void take(const float* plane, const float* mask, float* out) const {
    std::fill_n(out, count_, 0.0F);
    for (const Corner* corner = corners_.data(); corner != std::to_address(corners_.end());
         corner += count_) {
      for (std::int64_t o = 0; o < count_; ++o) {
        static constexpr float outside = 0;
        out[o] +=
            corner[o].weight * *(corner[o].position < 0 ? &outside : plane + corner[o].position);
      }
    }
    for (std::int64_t o = 0; mask != nullptr && o < count_; ++o) out[o] *= mask[o];
  }

 private:
  struct Corner {
    std::int64_t position;  // Negative outside.
    float weight;
  };

  std::int64_t count_;
  std::vector<Corner> corners_;
};

// The windows over one group of one batch item, as a matrix of terms by outputs.
class Unfolder {
 public:
  Unfolder(const Geometry& conv, const Value& x, const Value& offset, const Value& mask)
      : conv_(conv),
        x_(x),
        offset_(offset),
        mask_(mask),
        count_(conv.window.product(&WindowAxis::output)),
        columns_(temporary(ElementType::f32, {conv.group_inputs, conv.taps(), count_})) {
    // Padding never meets data, so it stays zero from one item to the next.
    std::fill_n(data<float>(columns_), columns_.size(), 0.0F);
  }

  const float* unfold(std::int64_t item) {
    const auto numbers = [](const Value& x) { return x.buffer ? data<float>(x) : nullptr; };
    const Operands operands{numbers(x_), numbers(offset_), numbers(mask_), numbers(columns_)};
    share_out(conv_.taps(), columns_.size(), [&](std::int64_t first, std::int64_t end) {
      for (std::int64_t tap = first; tap < end; ++tap) unfold(operands, item, tap);
    });
    return operands.columns;
  }

 private:
  struct Operands {
    const float* x;
    const float* offsets;
    const float* mask;
    float* columns;
  };

  void unfold(const Operands& operands, std::int64_t item, std::int64_t tap) const {
    const sdk::Window& window = conv_.window;
    std::optional<Samples> samples;
    for (std::int64_t i = 0; i < conv_.group_inputs; ++i) {
      const std::int64_t channel = item * conv_.group_inputs + i;
      const float* plane = operands.x + channel * window.product(&WindowAxis::input);
      float* out = operands.columns + (i * conv_.taps() + tap) * count_;
      if (!offset_.buffer) {
        for_each_meeting(window, false, tap,
                         [&](std::int64_t o, std::int64_t at) { out[o] = plane[at]; });
        continue;
      }
      const std::int64_t sharing = x_.shape[1] / conv_.offset_groups;
      const std::int64_t start = (channel / sharing * conv_.taps() + tap) * count_;
      if (!samples || channel % sharing == 0)
        samples.emplace(window, tap, operands.offsets + start * window.rank);
      samples->take(plane, operands.mask == nullptr ? nullptr : operands.mask + start, out);
    }
  }

  const Geometry& conv_;
  const Value& x_;
  const Value& offset_;
  const Value& mask_;
  std::int64_t count_;
  Value columns_;
};

void convolve_reals(const Geometry& conv, const Value& x, const Value& w, const Value& bias,
                    const Value& offset, const Value& mask, const Value& y) {
  const std::int64_t m = conv.group_outputs;
  const std::int64_t n = conv.window.product(&WindowAxis::output);
  const std::int64_t k = conv.group_inputs * conv.taps();
  Unfolder unfolder(conv, x, offset, mask);
  for (std::int64_t item = 0; item < conv.batch * conv.groups; ++item) {
    const std::int64_t channel = item % conv.groups * m;
    float* out = data<float>(y) + item * m * n;
    multiply(false, m, n, k, data<float>(w) + channel * k, k, unfolder.unfold(item), out);
    for (std::int64_t row = 0; row < m; ++row) {
      const float shift = of_channel(bias, channel + row);
      for (float& sum : std::span(out + row * n, n)) sum += shift;
    }
  }
}

void convolve_transposed(const Geometry& conv, const Value& x, const Value& w, const Value& bias,
                         const Value& y) {
  const std::int64_t m = conv.group_outputs * conv.taps();
  const std::int64_t n = conv.window.product(&WindowAxis::input);
  const std::int64_t k = conv.group_inputs;
  const std::int64_t plane = conv.window.product(&WindowAxis::output);
  std::vector<float> columns(m * n);
  for (std::int64_t item = 0; item < conv.batch * conv.groups; ++item) {
    const std::int64_t group = item % conv.groups;
    multiply(true, m, n, k, data<float>(w) + group * k * m, m, data<float>(x) + item * k * n,
             columns.data());
    for (std::int64_t row = 0; row < m; ++row) {
      const std::int64_t channel = row / conv.taps();
      float* out = data<float>(y) + (item * conv.group_outputs + channel) * plane;
      if (row % conv.taps() == 0) {
        std::fill_n(out, plane, of_channel(bias, group * conv.group_outputs + channel));
      }
      for_each_meeting(conv.window, true, row % conv.taps(),
                       [&](std::int64_t i, std::int64_t o) { out[o] += columns[row * n + i]; });
    }
  }
}

}  // namespace

void unfolded_convolution(const Convolution& conv, const Value& y) {
  const Value x = as_f32(&conv.x);
  const Value w = as_f32(&conv.w);
  const Value bias = as_f32(conv.bias);
  compute_as(ElementType::f32, y, [&](const Value& result) {
    if (conv.transposed)
      return launch(std::bind_front(convolve_transposed, Geometry(conv)), x, w, bias, result);
    launch(std::bind_front(convolve_reals, Geometry(conv)), x, w, bias, as_f32(conv.offset),
           as_f32(conv.mask), result);
  });
}

}  // namespace plumb::cpu
