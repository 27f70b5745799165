#include "plugins/cpu/unfolded_convolution.h"

#include <oneapi/dnnl/dnnl.h>

#include <array>
#include <cmath>

#include "plugins/cpu/taps.h"

namespace plumb::cpu {
namespace {

using sdk::Convolution;
using sdk::WindowAxis;

// c = a b, where a is m by k with the given pitch, or the transpose of such a matrix.
void multiply(bool transpose_a, std::int64_t m, std::int64_t n, std::int64_t k, const float* a,
              std::int64_t a_pitch, const float* b, float* c) {
  if (k == 0) std::fill_n(c, m * n, 0.0F);
  if (m == 0 || n == 0 || k == 0) return;
  if (dnnl_sgemm(transpose_a ? 'T' : 'N', 'N', m, n, k, 1, a, a_pitch, b, n, 0, c, n) !=
      dnnl_success) {
    fail("oneDNN's matrix product failed");
  }
}

Value as_f32(const Value* value) {
  return value == nullptr ? Value{} : as_type(*value, ElementType::f32);
}

// The element for an output channel, of an operand that may be absent or hold one for all.
float of_channel(const Value& operand, std::int64_t channel) {
  return operand.buffer ? data<float>(operand)[operand.size() == 1 ? 0 : channel] : 0;
}

// Linear interpolation along the axes from `first` on, with zero outside the plane.
float interpolate(const float* plane, const sdk::Window& window, const std::array<float, 3>& at,
                  std::size_t first, std::int64_t position) {
  if (first == at.size()) return plane[position];
  const std::int64_t length = window.axes[first].input;
  if (!(at[first] > -1 && at[first] < static_cast<float>(length))) return 0;
  const float below = std::floor(at[first]);
  const auto index = static_cast<std::int64_t>(below);
  const auto side = [&](std::int64_t i) {
    return i < 0 || i >= length ? 0
                                : interpolate(plane, window, at, first + 1, position * length + i);
  };
  const float fraction = at[first] - below;
  return (1 - fraction) * side(index) + fraction * side(index + 1);
}

// The windows over one group of one batch item, as a matrix of terms by outputs.
class Unfolder {
 public:
  explicit Unfolder(const Convolution& conv)
      : conv_(conv),
        x_(as_f32(&conv.x)),
        offset_(as_f32(conv.offset)),
        mask_(as_f32(conv.mask)),
        count_(conv.window.product(&WindowAxis::output)),
        columns_(conv.group_inputs * conv.taps() * count_) {}

  const float* unfold(std::int64_t item) {
    const auto zero_point = static_cast<float>(conv_.x_zero_point);
    for (std::int64_t row = 0; row < conv_.group_inputs * conv_.taps(); ++row) {
      const std::int64_t channel = item * conv_.group_inputs + row / conv_.taps();
      const float* plane = data<float>(x_) + channel * conv_.window.product(&WindowAxis::input);
      float* out = columns_.data() + row * count_;
      if (conv_.offset != nullptr) {
        sample(plane, channel, row % conv_.taps(), out);
        continue;
      }
      // Padding never meets data, so it stays zero from one item to the next.
      for_each_meeting(conv_.window, false, row % conv_.taps(),
                       [&](std::int64_t o, std::int64_t i) { out[o] = plane[i] - zero_point; });
    }
    return columns_.data();
  }

 private:
  void sample(const float* plane, std::int64_t channel, std::int64_t tap, float* out) const {
    const sdk::Window& window = conv_.window;
    const std::size_t first = window.axes.size() - window.rank;
    const std::int64_t row =
        channel / (conv_.x.shape[1] / conv_.offset_groups) * conv_.taps() + tap;
    const float* offsets = data<float>(offset_) + row * window.rank * count_;
    for (std::int64_t o = 0; o < count_; ++o) {
      std::array<float, 3> at{};
      std::int64_t outputs = o;
      std::int64_t taps = tap;
      for (std::size_t a = at.size(); a-- > first;) {
        const WindowAxis& axis = window.axes[a];
        const std::int64_t base = outputs % axis.output * axis.stride - axis.pad_begin +
                                  taps % axis.kernel * axis.dilation;
        at[a] = static_cast<float>(base) + offsets[(a - first) * count_ + o];
        outputs /= axis.output;
        taps /= axis.kernel;
      }
      out[o] = interpolate(plane, window, at, first, 0);
      if (mask_.buffer) out[o] *= data<float>(mask_)[row * count_ + o];
    }
  }

  const Convolution& conv_;
  Value x_;
  Value offset_;
  Value mask_;
  std::int64_t count_;
  std::vector<float> columns_;
};

void convolve_reals(const Convolution& conv, const Value& y) {
  const Value w = as_f32(&conv.w);
  const Value bias = as_f32(conv.bias);
  const std::int64_t m = conv.group_outputs;
  const std::int64_t n = conv.window.product(&WindowAxis::output);
  const std::int64_t k = conv.group_inputs * conv.taps();
  Unfolder unfolder(conv);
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

void convolve_transposed(const Convolution& conv, const Value& y) {
  const Value x = as_f32(&conv.x);
  const Value w = as_f32(&conv.w);
  const Value bias = as_f32(conv.bias);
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

// oneDNN's 8-bit kernels saturate without VNNI and take no zero point for each channel. But f32
// sums 256 products of 9-bit numbers exactly, on every processor.
void convolve_integers(const Convolution& conv, const Value& y) {
  constexpr std::int64_t exact_terms = 256;
  const std::int64_t m = conv.group_outputs;
  const std::int64_t n = conv.window.product(&WindowAxis::output);
  const std::int64_t k = conv.group_inputs * conv.taps();
  const Value w = as_f32(&conv.w);
  const Value zero_points = as_f32(conv.w_zero_point);
  for (std::int64_t channel = 0; channel < conv.outputs(); ++channel) {
    const float zero_point = of_channel(zero_points, channel);
    for (float& weight : std::span(data<float>(w) + channel * k, k)) weight -= zero_point;
  }
  Unfolder unfolder(conv);
  std::vector<float> partial(m * n);
  std::fill_n(data<std::uint32_t>(y), y.size(), 0);
  for (std::int64_t item = 0; item < conv.batch * conv.groups; ++item) {
    const float* weights = data<float>(w) + item % conv.groups * m * k;
    const float* columns = unfolder.unfold(item);
    std::uint32_t* out = data<std::uint32_t>(y) + item * m * n;
    for (std::int64_t first = 0; first < k; first += exact_terms) {
      multiply(false, m, n, std::min(exact_terms, k - first), weights + first, k,
               columns + first * n, partial.data());
      for (std::int64_t i = 0; i < m * n; ++i) out[i] += static_cast<std::int32_t>(partial[i]);
    }
  }
}

void requantize(const Convolution& conv, const Value& sums) {
  const std::int64_t plane = conv.window.product(&WindowAxis::output);
  const IntegerRange range = range_of(conv.output_type);
  const auto lowest = static_cast<float>(range.min);
  const auto highest = static_cast<float>(range.max);
  const auto zero_point = static_cast<float>(conv.y_zero_point);
  for (std::int64_t p = 0; p < conv.batch * conv.outputs(); ++p) {
    const std::int64_t channel = p % conv.outputs();
    const float scale = conv.scale_ratio * of_channel(*conv.w_scale, channel);
    const std::int64_t bias = conv.bias == nullptr ? 0 : data<std::int32_t>(*conv.bias)[channel];
    for (std::int32_t& sum : std::span(data<std::int32_t>(sums) + p * plane, plane)) {
      const float level = std::rint(static_cast<float>(sum + bias) * scale) + zero_point;
      sum = static_cast<std::int32_t>(std::clamp(level, lowest, highest));
    }
  }
}

}  // namespace

void unfolded_convolution(const Convolution& conv, const Value& y) {
  compute_as(is_real(y.type) ? ElementType::f32 : ElementType::i32, y, [&](const Value& result) {
    if (conv.transposed) return convolve_transposed(conv, result);
    if (is_real(y.type)) return convolve_reals(conv, result);
    convolve_integers(conv, result);
    if (conv.w_scale != nullptr) requantize(conv, result);
  });
}

}  // namespace plumb::cpu
