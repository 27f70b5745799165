// GridSample of images. With the channels last, a sample of all of them lies in one piece, where
// the shared form gathers each on its own.

#include <algorithm>
#include <cmath>

#include "plugins/common/clones.h"
#include "plugins/cpu/layers.h"
#include "plugins/cpu/recording.h"
#include "plugins/cpu/threads.h"
#include "plugins/sdk/grid_formulas.h"

namespace plumb::cpu {
namespace {

using std::int64_t;

struct Axis {
  enum class Padding : std::uint8_t { zeros, border, reflection };

  [[nodiscard]] INLINE float padded(float at) const {
    if (padding == Padding::zeros) return at;
    if (padding == Padding::reflection && (at < 0 || at > length - 1)) {
      const float low = align_corners ? 0 : -0.5F;
      const float span = align_corners ? length - 1 : length;
      at = span == 0 ? at * 0
                     : low + span - std::abs(std::fmod(std::abs(at - low), 2 * span) - span);
    }
    return std::clamp(at, 0.0F, length - 1);
  }

  float length;
  int64_t stride;
  bool align_corners;
  Padding padding;
};

// The input elements that a sample takes along one axis, but for those outside.
template <int most>
struct Taps {
  INLINE Taps(const Axis& axis, float normalized) {
    const float at = sdk::unnormalized(normalized, axis.length, axis.align_corners);
    if constexpr (most == 1) {
      add(axis, std::rint(axis.padded(at)), 1);
    } else {
      const float below = std::floor(at);
#pragma GCC unroll 4
      for (int step = 1 - most / 2; step <= most / 2; ++step)
        add(axis, axis.padded(below + static_cast<float>(step)), weight_of(at - below, step));
    }
  }

  INLINE static float weight_of(float fraction, int step) {
    if constexpr (most == 2) return step == 0 ? 1 - fraction : fraction;
    return sdk::cubic_weight(std::abs(fraction - static_cast<float>(step)), step == 0 || step == 1);
  }

  INLINE void add(const Axis& axis, float index, float weight) {
    if (index >= 0 && index < axis.length)
      all[count++] = {static_cast<int64_t>(index) * axis.stride, weight};
  }

  std::array<std::pair<int64_t, float>, most> all;
  int count = 0;
};

struct Sampling {
  Axis rows;
  Axis columns;
  int taps;  // Along each.
  int64_t channels;
};

template <int most>
INLINE inline void sample_with(const Sampling& sampling, const float* image, const float* point,
                               int64_t count, float* y) {
  const int64_t channels = sampling.channels;
  std::fill_n(y, count * channels, 0.0F);
  for (; count > 0; --count, point += 2, y += channels) {
    const Taps<most> rows(sampling.rows, point[1]);
    const Taps<most> columns(sampling.columns, point[0]);
    for (const auto& [row, height] : std::span(rows.all).first(rows.count)) {
      for (const auto& [column, width] : std::span(columns.all).first(columns.count)) {
        const float* x = image + row + column;
        const float weight = height * width;
#pragma omp simd
        for (int64_t i = 0; i < channels; ++i) y[i] += weight * x[i];
      }
    }
  }
}

CLONED void sample(const Sampling& sampling, const float* image, const float* points, int64_t count,
                   float* y) {
  if (sampling.taps == 1) return sample_with<1>(sampling, image, points, count, y);
  if (sampling.taps == 2) return sample_with<2>(sampling, image, points, count, y);
  sample_with<4>(sampling, image, points, count, y);
}

}  // namespace

bool sample_grid(Call& call) {
  const Node& node = call.node;
  const Shape& from = call.input(0).shape;
  const Shape& grid = call.input(1).shape;
  if (from.size() != 4 || grid.size() != 4 || grid[0] != from[0] || grid[3] != 2 ||
      std::max(from[2], from[3]) >= 1 << 24)
    return false;
  const View x = arranged(call, call.input(0), channels_last(ElementType::f32, from));
  const View y = temporary(channels_last(ElementType::f32, {from[0], from[1], grid[1], grid[2]}));
  const auto axis = [&](std::size_t index) {
    using enum Axis::Padding;
    const std::string& padding = node.word("padding_mode");
    return Axis{static_cast<float>(from[index]), x.strides[index],
                node.integer("align_corners") != 0,
                padding == "zeros"        ? zeros
                : padding == "reflection" ? reflection
                                          : border};
  };
  const std::string& mode = node.word("mode");
  const Sampling sampling{axis(2), axis(3),
                          mode == "nearest"         ? 1
                          : mode.ends_with("cubic") ? 4
                                                    : 2,
                          from[1]};
  const auto kernel = [sampling, pitch = x.strides[0], each = grid[1] * grid[2]](
                          const Address& images, const Value& places, const Value& result) {
    const auto* in = images.get<float>();
    const auto* points = data<float>(places);
    auto* out = data<float>(result);
    share_out(places.size() / 2, 16 * places.size() + result.size(),
              [&](int64_t first, int64_t end) {
                while (first < end) {
                  const int64_t count = std::min(end - first, each - first % each);
                  sample(sampling, in + first / each * pitch, points + 2 * first, count,
                         out + first * sampling.channels);
                  first += count;
                }
              });
  };
  call.name_kernel("grid_sample");
  launch(kernel, address_of(x), widened(call, 1), y.value);
  deliver(call, call.type(0), y);
  return true;
}

}  // namespace plumb::cpu
