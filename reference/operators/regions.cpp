// The standard names these operators' papers and leaves the details out. They are those of the
// papers' own implementations, which ONNX's tests and the runtimes follow.

#include <array>

#include "reference/alternatives.h"
#include "reference/interpolation.h"

namespace plumb::reference {
namespace {

constexpr Reading largest_weighted_corner{
    "RoiAlign's max mode may take the largest weighted corner of a sample, as ONNX's own test does",
    true};

// No real model takes this many samples along one side of a region.
constexpr double most_samples = 1 << 16;

void check_regions(const Value& x, const Value& rois, std::int64_t columns) {
  if (x.shape.size() != 4 || rois.shape.size() != 2 || rois.shape[1] != columns) {
    fail("the regions {} do not suit the input {}", to_string(rois.shape), to_string(x.shape));
  }
  if (rois.shape[0] > 0 && x.shape[2] * x.shape[3] == 0) fail("the image is empty");
}

// The position of the first element of an image.
std::size_t image_start(const Value& x, double index) {
  if (!(index >= 0 && index < static_cast<double>(x.shape[0]))) {
    fail("a region names image {} of {}", index, x.shape[0]);
  }
  return static_cast<std::size_t>(index) * (x.size() / x.shape[0]);
}

// The samples of one bin along one axis. A sample outside the image has no contributions.
struct AlignedBin {
  std::vector<Contributions> samples;
  bool certain = true;  // Rounding changes neither their number nor which of them are outside.
};

std::vector<AlignedBin> aligned_bins(const Call& call, Estimate from, Estimate to,
                                     std::int64_t count, std::int64_t length) {
  const double roundoff = call.profile().roundoff(call.input(0).type);
  const double scale = call.node.real("spatial_scale");
  const std::string mode(call.node.word_or("coordinate_transformation_mode", "output_half_pixel"));
  const bool shifted = mode == "half_pixel";
  if (!shifted && mode != "output_half_pixel") {
    fail("coordinate_transformation_mode cannot be '{}'", mode);
  }
  const double start = from.value * scale - (shifted ? 0.5 : 0);
  const double extent = to.value * scale - from.value * scale;
  const double size = std::max(extent, shifted ? -infinity : 1);
  const double inherited = (from.bound + to.bound) * std::abs(scale);
  // Two roundings at each end, and six on the way from the size to a sample.
  const double error = inherited + 8 * roundoff * (std::abs(start) + std::abs(size) + 1);
  const double bin = size / static_cast<double>(count);
  const std::int64_t ratio = call.node.integer("sampling_ratio");
  const double samples = ratio > 0 ? static_cast<double>(ratio) : std::max(std::ceil(bin), 0.0);
  if (!(error < 0.25)) return {static_cast<std::size_t>(count), {.certain = false}};
  if (samples * static_cast<double>(count) > most_samples) fail("a region needs too many samples");
  const bool exact = inherited == 0 && is_exact_in_f32(std::array{from.value, to.value}) &&
                     is_exact_in_f32(std::array{from.value * scale, to.value * scale, 0.5}, 4);
  const bool one_sample = size == 1 && extent + inherited <= 1;
  const bool counted = ratio > 0 || exact || one_sample ||
                       std::abs(bin - std::round(bin)) * static_cast<double>(count) > error;

  std::vector<AlignedBin> bins(count, {.certain = counted});
  const auto last = static_cast<double>(length - 1);
  for (std::int64_t b = 0; b < count; ++b) {
    bins[b].samples.resize(static_cast<std::size_t>(samples));
    for (std::size_t s = 0; s < bins[b].samples.size(); ++s) {
      const double x =
          start + bin * (static_cast<double>(b) + (static_cast<double>(s) + 0.5) / samples);
      const double beyond = std::max(-x, x - last) - 1;
      if (std::abs(beyond) <= error) bins[b].certain = false;
      if (beyond > 0) continue;
      Contributions& shares = bins[b].samples[s];
      Interpolant{.roundoff = roundoff}.contributions({std::clamp(x, 0.0, last), error}, shares);
      for (Contribution& share : shares) {
        share.index = std::clamp<std::int64_t>(share.index, 0, length - 1);
      }
    }
  }
  return bins;
}

enum class Pooling : std::uint8_t { average, largest_sample, largest_corner };

Estimate pool_bin(const Value& x, std::size_t plane, const AlignedBin& rows,
                  const AlignedBin& columns, Pooling pooling, const Summation& summation) {
  if (!rows.certain || !columns.certain) return {0, infinity};
  // An empty region gets no adaptive samples, and the text does not say what they average to.
  if (rows.samples.empty() || columns.samples.empty()) return {0, infinity};
  Terms all;
  Estimate largest{-infinity};
  for (const Contributions& row : rows.samples) {
    for (const Contributions& column : columns.samples) {
      Terms sample;
      Estimate corner{row.empty() || column.empty() ? 0 : -infinity};
      for (const Contribution& h : row) {
        for (const Contribution& w : column) {
          const Contribution share = h.times(w, x.shape[3]);
          const Estimate term = share.of(estimate_at(x, plane + share.index));
          (pooling == Pooling::average ? all : sample).add(term);
          if (pooling == Pooling::largest_corner) corner = maximum(corner, term);
        }
      }
      if (pooling == Pooling::average) continue;
      largest =
          maximum(largest, pooling == Pooling::largest_corner ? corner : summation.total(sample));
    }
  }
  if (pooling != Pooling::average) return largest;
  // The summation counts four corners for each sample.
  const Estimate quarter = summation.mean(all);
  return {4 * quarter.value, 4 * quarter.bound};
}

// The errors of the weights, which follow from the rounding of the coordinates, and one sum.
Outputs roi_align(const Call& call) {
  const Value& x = call.input(0);
  const Value& rois = call.input(1);
  const Value& images = call.input(2);
  check_regions(x, rois, 4);
  call.needs_exact(images);
  if (images.shape != Shape{rois.shape[0]}) fail("each region needs one batch index");
  const std::string& mode = call.node.word("mode");
  if (mode != "avg" && mode != "max") fail("mode cannot be '{}'", mode);
  const Pooling pooling = mode == "avg"                           ? Pooling::average
                          : call.follows(largest_weighted_corner) ? Pooling::largest_corner
                                                                  : Pooling::largest_sample;
  Value y = bounded_zeros(x.type, {rois.shape[0], x.shape[1], call.node.integer("output_height"),
                                   call.node.integer("output_width")});
  for (std::size_t r = 0, at = 0; at < y.size(); ++r) {
    const auto bins = [&](std::size_t axis, std::size_t column) {
      return aligned_bins(call, estimate_at(rois, 4 * r + column),
                          estimate_at(rois, 4 * r + column + 2), y.shape[axis], x.shape[axis]);
    };
    const auto rows = bins(2, 1);
    const auto columns = bins(3, 0);
    const auto samples = std::ssize(rows[0].samples) * std::ssize(columns[0].samples);
    const Summation summation(call, x.type, 4 * (pooling == Pooling::average ? samples : 1));
    std::size_t plane = image_start(x, static_cast<double>(images.integers[r]));
    for (std::int64_t c = 0; c < x.shape[1]; ++c, plane += x.shape[2] * x.shape[3]) {
      for (const AlignedBin& row : rows) {
        for (const AlignedBin& column : columns) {
          store(y, at++, pool_bin(x, plane, row, column, pooling, summation));
        }
      }
    }
  }
  return only(std::move(y));
}

struct PixelRange {
  std::int64_t first;
  std::int64_t end;
};

// For each bin its pixels, and then those that the rounding of the bin's size could give it.
std::vector<std::vector<PixelRange>> pixel_bins(const Call& call, std::array<double, 2> ends,
                                                std::int64_t count, std::int64_t length) {
  for (double& end : ends) {
    end *= call.node.real("spatial_scale");
    if (!(std::abs(end) < 0x1p22)) fail("a region reaches {}", end);
    if (std::round(info(ElementType::f32).format.round(end)) != std::round(end)) {
      call.undecidable("rounding decides where a region ends");
    }
  }
  const std::int64_t start = std::llround(ends[0]);
  const std::int64_t size = std::max<std::int64_t>(std::llround(ends[1]) - start + 1, 1);
  const bool exact =
      is_exact_in_f32(std::array{static_cast<double>(size) / static_cast<double>(count)},
                      static_cast<double>(count));
  const auto slips = [&](std::int64_t edge) {
    return !exact && edge > 0 && edge * size % count == 0;
  };
  const auto pixel = [&](std::int64_t i) { return std::clamp<std::int64_t>(start + i, 0, length); };
  std::vector<std::vector<PixelRange>> bins(count);
  for (std::int64_t b = 0; b < count; ++b) {
    for (int before = 0; before <= (slips(b) ? 1 : 0); ++before) {
      for (int after = 0; after <= (slips(b + 1) ? 1 : 0); ++after) {
        bins[b].push_back({pixel(b * size / count - before),
                           pixel(((b + 1) * size + count - 1) / count + after)});
      }
    }
  }
  return bins;
}

// A bin without pixels gives zero. The standard is silent on NaN.
Estimate largest_pixel(const Value& x, std::size_t plane, PixelRange rows, PixelRange columns) {
  if (rows.first >= rows.end || columns.first >= columns.end) return {};
  Estimate largest{-infinity};
  for (std::int64_t h = rows.first; h < rows.end; ++h) {
    for (std::int64_t w = columns.first; w < columns.end; ++w) {
      largest = maximum(largest, estimate_at(x, plane + h * x.shape[3] + w));
    }
  }
  return largest;
}

// Exact: one of the inputs.
Outputs max_roi_pool(const Call& call) {
  const Value& x = call.input(0);
  const Value& rois = call.input(1);
  check_regions(x, rois, 5);
  call.needs_exact(rois);
  const Integers& pooled = call.node.integers("pooled_shape");
  if (pooled.size() != 2) fail("pooled_shape needs 2 values, not {}", pooled.size());
  Value y = bounded_zeros(x.type, {rois.shape[0], x.shape[1], pooled[0], pooled[1]});
  Alternatives others;
  for (std::size_t r = 0, at = 0; at < y.size(); ++r) {
    const std::span roi = std::span(rois.reals).subspan(5 * r, 5);
    const auto rows = pixel_bins(call, {roi[2], roi[4]}, pooled[0], x.shape[2]);
    const auto columns = pixel_bins(call, {roi[1], roi[3]}, pooled[1], x.shape[3]);
    std::size_t plane = image_start(x, roi[0]);
    for (std::int64_t c = 0; c < x.shape[1]; ++c, plane += x.shape[2] * x.shape[3]) {
      for (const auto& row : rows) {
        for (const auto& column : columns) {
          store(y, at, largest_pixel(x, plane, row[0], column[0]));
          for (std::size_t k = 1; k < row.size() * column.size(); ++k) {
            others.allow(
                at, largest_pixel(x, plane, row[k / column.size()], column[k % column.size()]));
          }
          ++at;
        }
      }
    }
  }
  return std::move(others).offered_with(std::move(y));
}

}  // namespace

std::span<const Operator> regions_operators() {
  static constexpr std::array table{
      Operator{"RoiAlign", 10, roi_align},
      Operator{"MaxRoiPool", 1, max_roi_pool},
  };
  return table;
}

}  // namespace plumb::reference
