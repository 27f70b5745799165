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
template <std::size_t rank>
class Samples {
 public:
  explicit Samples(const sdk::Window& window)
      : axes_(window.own_axes()), samples_(window.product(&WindowAxis::output)) {}

  void find(std::int64_t tap, const float* offsets) {
    std::array<std::int64_t, rank> starts{};
    for (std::size_t a = rank; a-- > 0; tap /= axes_[a].kernel)
      starts[a] = tap % axes_[a].kernel * axes_[a].dilation - axes_[a].pad_begin;
    std::array<std::int64_t, rank> output{};
    for (Corners& corners : samples_) {
      corners[0] = {0, 1};
      for (std::size_t a = 0; a < rank; ++a) {
        const float at = static_cast<float>(output[a] * axes_[a].stride + starts[a]) +
                         offsets[a * samples_.size()];
        split(corners, 1 << a, at, axes_[a].input);
      }
      ++offsets;
      for (std::size_t a = rank; a-- > 0; output[a] = 0) {
        if (++output[a] < axes_[a].output) break;
      }
    }
  }

  // Linear interpolation, in a plane that has a zero before it. The mask may be null.
  void take(const float* plane, const float* mask, float* out) const {
    for (const Corners& corners : samples_) {
      float sum = 0;
#pragma GCC unroll 8
      for (const auto& [position, weight] : corners) sum += weight * plane[position];
      *out++ = mask == nullptr ? sum : sum * *mask++;
    }
  }

 private:
  struct Corner {
    std::int64_t position;  // -1 outside.
    float weight;
  };
  using Corners = std::array<Corner, 1 << rank>;

  // Each of the first `count` corners becomes two along one more axis.
  static void split(Corners& corners, std::size_t count, float at, std::int64_t length) {
    const float place = at > -1 && at < static_cast<float>(length) ? at : -1.5F;
    const std::int64_t below = static_cast<std::int64_t>(place) - (place < 0 ? 1 : 0);
    const float rest = place - static_cast<float>(below);
    const auto moved = [&](const Corner& from, std::int64_t index, float weight) {
      const bool inside = (from.position >= 0) & (index >= 0) & (index < length);
      return Corner{inside ? from.position * length + index : -1, from.weight * weight};
    };
    for (std::size_t c = 0; c < count; ++c) {
      corners[count + c] = moved(corners[c], below + 1, rest);
      corners[c] = moved(corners[c], below, 1 - rest);
    }
  }

  std::span<const WindowAxis> axes_;
  std::vector<Corners> samples_;
};

// The windows over one batch item, as a matrix of terms by outputs. Padding is left as it is.
struct Unfolding {
  void run() const {
    share_out(conv.taps(), channels * conv.taps() * count * (offsets == nullptr ? 1 : 8),
              [&](std::int64_t first, std::int64_t end) {
                if (offsets == nullptr) return copy_taps(first, end);
                if (conv.window.rank == 1) return sample_taps<1>(first, end);
                conv.window.rank == 2 ? sample_taps<2>(first, end) : sample_taps<3>(first, end);
              });
  }

  void copy_taps(std::int64_t first, std::int64_t end) const {
    for (std::int64_t tap = first; tap < end; ++tap)
      unfold_tap(conv.window, tap, channels, x, pitch, row(0, tap), conv.taps() * count);
  }

  template <std::size_t rank>
  void sample_taps(std::int64_t first, std::int64_t end) const {
    Samples<rank> samples(conv.window);
    const std::int64_t sharing = channels / conv.offset_groups;
    for (std::int64_t group = 0; group < conv.offset_groups; ++group) {
      for (std::int64_t tap = first; tap < end; ++tap) {
        const std::int64_t start = (group * conv.taps() + tap) * count;
        samples.find(tap, offsets + start * rank);
        for (std::int64_t channel = group * sharing; channel < (group + 1) * sharing; ++channel)
          samples.take(plane(channel), mask == nullptr ? nullptr : mask + start, row(channel, tap));
      }
    }
  }

  [[nodiscard]] const float* plane(std::int64_t channel) const { return x + channel * pitch; }
  [[nodiscard]] float* row(std::int64_t channel, std::int64_t tap) const {
    return columns + (channel * conv.taps() + tap) * count;
  }

  const Geometry& conv;
  std::int64_t channels;
  std::int64_t count;  // Of windows.
  const float* x;
  std::int64_t pitch;  // Of its planes.
  const float* offsets;
  const float* mask;
  float* columns;
};

// A copy with a zero before each plane.
Value with_leading_zeros(const Value& x, std::int64_t size) {
  const std::int64_t count = x.shape[0] * x.shape[1];
  Value planes = filled(x.type, {count, size + 1}, 0);
  copy(nullptr, x.reshaped({count, size}), View(planes).sliced(1, 1, size));
  return planes;
}

void convolve_reals(const Geometry& conv, const Value& x, const Value& w, const Value& bias,
                    const Value& offset, const Value& mask, const Value& y) {
  const std::int64_t m = conv.group_outputs;
  const std::int64_t n = conv.window.product(&WindowAxis::output);
  const std::int64_t k = conv.group_inputs * conv.taps();
  const std::int64_t size = conv.window.product(&WindowAxis::input);
  const std::int64_t margin = offset.buffer ? 1 : 0;
  const Value planes = offset.buffer ? with_leading_zeros(x, size) : x;
  const Value columns = filled(ElementType::f32, {conv.groups, k, n}, 0);
  for (std::int64_t item = 0; item < conv.batch * conv.groups; ++item) {
    const std::int64_t group = item % conv.groups;
    const auto part = [&](const Value& all) {
      return all.buffer ? data<float>(all) + item / conv.groups * (all.size() / conv.batch)
                        : nullptr;
    };
    if (group == 0) {
      Unfolding{conv,          x.shape[1],   n,          part(planes) + margin,
                size + margin, part(offset), part(mask), data<float>(columns)}
          .run();
    }
    const std::int64_t channel = group * m;
    float* out = data<float>(y) + item * m * n;
    multiply(false, m, n, k, data<float>(w) + channel * k, k, data<float>(columns) + group * k * n,
             out);
    for (std::int64_t row = 0; row < m; ++row) {
      const float shift = of_channel(bias, channel + row);
      for (float& sum : std::span(out + row * n, n)) sum += shift;
    }
  }
}

// Adds to each of some planes the products of its taps, which are [planes, taps, inputs].
void fold(const sdk::Window& window, std::int64_t planes, const float* products, float* y) {
  const std::int64_t taps = window.product(&WindowAxis::kernel);
  const std::int64_t inputs = window.product(&WindowAxis::input);
  const std::int64_t outputs = window.product(&WindowAxis::output);
  const std::int64_t stride = window.axes.back().stride;
  for (std::int64_t tap = 0; tap < taps; ++tap) {
    for_each_stretch(window, true, tap,
                     [=](std::int64_t first, std::int64_t element, std::int64_t length) {
                       for (std::int64_t plane = 0; plane < planes; ++plane) {
                         const float* in = products + (plane * taps + tap) * inputs + first;
                         float* out = y + plane * outputs + element;
                         if (stride == 1 && length >= 8) {
#pragma omp simd
                           for (std::int64_t i = 0; i < length; ++i) out[i] += in[i];
                         } else {
#pragma GCC novector
                           for (std::int64_t i = 0; i < length; ++i) out[i * stride] += in[i];
                         }
                       }
                     });
  }
}

void convolve_transposed(const Geometry& conv, const Value& x, const Value& w, const Value& bias,
                         const Value& y) {
  const std::int64_t m = conv.group_outputs * conv.taps();
  const std::int64_t n = conv.window.product(&WindowAxis::input);
  const std::int64_t k = conv.group_inputs;
  const std::int64_t plane = conv.window.product(&WindowAxis::output);
  const std::int64_t items = conv.batch * conv.groups;
  const std::int64_t most = items_in_cache(items, m * n * std::int64_t{sizeof(float)});
  const Value columns = temporary(ElementType::f32, {most, m, n});
  auto* products = data<float>(columns);
  for (std::int64_t start = 0; start < items; start += most) {
    const std::int64_t count = std::min(most, items - start);
    for (std::int64_t item = start; item < start + count; ++item) {
      multiply(true, m, n, k, data<float>(w) + item % conv.groups * k * m, m,
               data<float>(x) + item * k * n, products + (item - start) * m * n);
    }
    const std::int64_t planes = count * conv.group_outputs;
    float* out = data<float>(y) + start * conv.group_outputs * plane;
    for (std::int64_t i = 0; i < planes; ++i)
      std::fill_n(out + i * plane, plane,
                  of_channel(bias, (start * conv.group_outputs + i) % y.shape[1]));
    share_out(planes, count * m * n, [&](std::int64_t first, std::int64_t end) {
      fold(conv.window, end - first, products + first * conv.taps() * n, out + first * plane);
    });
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
