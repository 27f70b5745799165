// The shared RoiAlign and MaxRoiPool give every bin as many samples as the largest has, which suits
// a GPU. A processor does better to take each bin's own.

#include <algorithm>
#include <cmath>

#include "plugins/common/clones.h"
#include "plugins/cpu/layers.h"
#include "plugins/cpu/recording.h"
#include "plugins/cpu/threads.h"
#include "plugins/sdk/operands.h"

namespace plumb::cpu {
namespace {

using enum ElementType;
using std::int64_t;

// Keeps a NaN.
INLINE inline float larger(float a, float b) { return a > b || a != a ? a : b; }

// Whatever is not a number becomes the lowest.
int64_t whole_within(float x, int64_t lowest, int64_t highest) {
  if (!(x > static_cast<float>(lowest))) return lowest;
  return x < static_cast<float>(highest) ? static_cast<int64_t>(x) : highest;
}

// An item with its channels last.
struct Image {
  const float* pixels;
  int64_t height;
  int64_t width;
  int64_t channels;

  [[nodiscard]] const float* at(int64_t row, int64_t column) const {
    return pixels + (row * width + column) * channels;
  }
};

// Calls pool(image, region, bins) for each region whose item exists. Others give zeros. The bins
// are [row, column, channel].
template <class Item, class Pool>
void pool_each(Call& call, const Shape& shape, const Value& items, Item item_of, Pool pool) {
  const Shape& from = call.input(0).shape;
  const View x = arranged(call, call.input(0), channels_last(f32, from));
  const View y = temporary(channels_last(f32, shape));
  const auto kernel = [=](const Address& start, const Value& regions, const Value& indices,
                          const Value& result) {
    const auto* in = start.get<float>();
    const auto* corners = data<float>(regions);
    const std::byte* listed = data(indices);
    auto* out = data<float>(result);
    const int64_t size = sdk::size_between(shape, 1);
    share_out(shape[0], 8 * result.size(), [&](int64_t first, int64_t end) {
      for (int64_t i = first; i < end; ++i) {
        std::fill_n(out + i * size, size, 0.0F);
        const int64_t item = item_of(listed, i);
        if (item < 0 || item >= from[0]) continue;
        pool(Image{in + item * sdk::size_between(from, 1), from[2], from[3], from[1]},
             corners + (i + 1) * regions.shape[1] - 4, out + i * size);
      }
    });
  };
  call.name_kernel("region_pool");
  launch(kernel, address_of(x), widened(call, 1), items, y.value);
  deliver(call, call.type(0), y);
}

struct Alignment {
  float scale;
  bool centred;
  bool averages;
  int64_t ratio;
  int64_t rows;
  int64_t columns;
};

// The two elements around a sample, along one axis.
struct Sample {
  std::array<int64_t, 2> index;
  std::array<float, 2> weight;
};

// A sample more than one element outside takes nothing, and is not listed.
struct Bins {
  Bins(const Alignment& alignment, float from, float to, int64_t count, int64_t length)
      : starts(count + 1) {
    const float shift = alignment.centred ? 0.5F : 0;
    const float first = from * alignment.scale - shift;
    const float extent = to * alignment.scale - shift - first;
    const float size = (alignment.centred ? extent : larger(extent, 1)) / static_cast<float>(count);
    each = alignment.ratio > 0 ? alignment.ratio : whole_within(std::ceil(size), 0, INT32_MAX);
    const auto last = static_cast<float>(length - 1);
    for (int64_t bin = 0; bin < count; starts[++bin] = std::ssize(samples)) {
      const float start = first + static_cast<float>(bin) * size;
      // Without a ratio the samples lie at most one apart, and a vast region has billions outside.
      const bool dense = alignment.ratio <= 0;
      for (int64_t i = dense ? whole_within(-0.9999F * start - 2, 0, each) : 0; i < each; ++i) {
        const float at = start + (static_cast<float>(i) + 0.5F) * size / static_cast<float>(each);
        if (dense && !(at <= last + 1)) break;
        if (!(at >= -1 && at <= last + 1)) continue;
        const float inside = std::clamp(at, 0.0F, last);
        const int64_t below = std::min(static_cast<int64_t>(inside), length - 1);
        const float rest = inside - static_cast<float>(below);
        samples.push_back({{below, std::min(below + 1, length - 1)}, {1 - rest, rest}});
      }
    }
  }

  [[nodiscard]] std::span<const Sample> of(int64_t bin) const {
    return std::span(samples).subspan(starts[bin], starts[bin + 1] - starts[bin]);
  }

  int64_t each;
  std::vector<Sample> samples;
  Integers starts;
};

// In the mode "max" the largest of the four weighted corners counts.
template <bool averages>
INLINE inline void add_sample(const Image& image, const Sample& row, const Sample& column,
                              float* y) {
  const float* a = image.at(row.index[0], column.index[0]);
  const float* b = image.at(row.index[0], column.index[1]);
  const float* c = image.at(row.index[1], column.index[0]);
  const float* d = image.at(row.index[1], column.index[1]);
  const float top = row.weight[0];
  const float bottom = row.weight[1];
  const float left = column.weight[0];
  const float right = column.weight[1];
#pragma omp simd
  for (int64_t i = 0; i < image.channels; ++i) {
    if constexpr (averages) {
      y[i] += top * (left * a[i] + right * b[i]) + bottom * (left * c[i] + right * d[i]);
    } else {
      y[i] = larger(y[i], larger(larger(top * (left * a[i]), top * (right * b[i])),
                                 larger(bottom * (left * c[i]), bottom * (right * d[i]))));
    }
  }
}

CLONED void align(const Alignment& alignment, const Image& image, const float* box, float* y) {
  const Bins rows(alignment, box[1], box[3], alignment.rows, image.height);
  const Bins columns(alignment, box[0], box[2], alignment.columns, image.width);
  const int64_t count = rows.each * columns.each;
  for (int64_t i = 0; count > 0 && i < alignment.rows; ++i) {
    for (int64_t j = 0; j < alignment.columns; ++j, y += image.channels) {
      if (!alignment.averages && std::ssize(rows.of(i)) * std::ssize(columns.of(j)) == count)
        std::fill_n(y, image.channels, -HUGE_VALF);
      for (const Sample& row : rows.of(i)) {
        for (const Sample& column : columns.of(j)) {
          alignment.averages ? add_sample<true>(image, row, column, y)
                             : add_sample<false>(image, row, column, y);
        }
      }
      if (!alignment.averages) continue;
      for (float& sum : std::span(y, image.channels)) sum /= static_cast<float>(count);
    }
  }
}

// Where each bin along an axis starts and ends.
std::vector<std::pair<int64_t, int64_t>> spans_of(float from, float to, int64_t bins,
                                                  int64_t length) {
  const auto rounded = [](float at) {
    return whole_within(std::copysign(std::floor(std::abs(at) + 0.5F), at), INT32_MIN, INT32_MAX);
  };
  const int64_t first = rounded(from);
  const int64_t extent = std::max<int64_t>(rounded(to) - first + 1, 1);
  const auto edge = [&](int64_t scaled) {
    return std::clamp<int64_t>(first + scaled / bins, 0, length);
  };
  std::vector<std::pair<int64_t, int64_t>> spans(bins);
  for (int64_t i = 0; i < bins; ++i)
    spans[i] = {edge(i * extent), edge((i + 1) * extent + bins - 1)};
  return spans;
}

CLONED void take_maxima(float scale, int64_t rows, int64_t columns, const Image& image,
                        const float* box, float* y) {
  const auto across = spans_of(box[0] * scale, box[2] * scale, columns, image.width);
  for (const auto& [top, bottom] : spans_of(box[1] * scale, box[3] * scale, rows, image.height)) {
    for (const auto& [left, right] : across) {
      if (top < bottom && left < right) std::fill_n(y, image.channels, -HUGE_VALF);
      for (int64_t row = top; row < bottom; ++row) {
        for (int64_t column = left; column < right; ++column) {
          const float* x = image.at(row, column);
#pragma omp simd
          for (int64_t i = 0; i < image.channels; ++i) y[i] = larger(y[i], x[i]);
        }
      }
      y += image.channels;
    }
  }
}

}  // namespace

// The shared forms report operands of the wrong shape.
bool align_regions(Call& call) {
  const Node& node = call.node;
  const Alignment alignment{
      node.real("spatial_scale"),
      node.version() >= 16 && node.word("coordinate_transformation_mode") == "half_pixel",
      node.word("mode") == "avg",
      node.integer("sampling_ratio"),
      node.integer("output_height"),
      node.integer("output_width")};
  const Value& items = call.input(2);
  if (call.input(0).rank() != 4 || call.input(1).shape != Shape{items.size(), 4} ||
      std::min(alignment.rows, alignment.columns) < 1)
    return false;
  pool_each(
      call, {items.size(), call.input(0).shape[1], alignment.rows, alignment.columns}, items,
      [](const std::byte* all, int64_t i) { return reinterpret_cast<const int64_t*>(all)[i]; },
      std::bind_front(align, alignment));
  return true;
}

bool pool_regions(Call& call) {
  const Integers& bins = call.node.integers("pooled_shape");
  const Shape& regions = call.input(1).shape;
  if (call.input(0).rank() != 4 || regions.size() != 2 || regions[1] != 5 || bins.size() != 2 ||
      std::ranges::min(bins) < 1)
    return false;
  pool_each(
      call, {regions[0], call.input(0).shape[1], bins[0], bins[1]}, widened(call, 1),
      [](const std::byte* all, int64_t i) {
        return whole_within(reinterpret_cast<const float*>(all)[5 * i], -1, INT32_MAX);
      },
      std::bind_front(take_maxima, call.node.real("spatial_scale"), bins[0], bins[1]));
  return true;
}

}  // namespace plumb::cpu
