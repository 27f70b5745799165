#include "reference/deformable.h"

#include "reference/accumulation.h"
#include "reference/indexing.h"

namespace plumb::reference {
namespace {

struct Corner {
  std::int64_t position;
  double weight;
};

// Splits each corner along one more axis. Those outside the input hold zero, and are dropped.
void split_corners(std::vector<Corner>& corners, std::vector<Corner>& scratch, double coordinate,
                   std::int64_t length) {
  scratch.clear();
  const double below = std::floor(coordinate);
  for (const Corner& corner : corners) {
    for (const double at : {below, below + 1}) {
      if (at < 0 || at >= static_cast<double>(length)) continue;
      scratch.push_back({corner.position * length + static_cast<std::int64_t>(at),
                         corner.weight * (1 - std::abs(coordinate - at))});
    }
  }
  corners.swap(scratch);
}

void expect_shape(std::string_view name, const Value& value, const Shape& shape) {
  if (value.shape != shape) {
    fail("{} must have the shape {}, not {}", name, to_string(shape), to_string(value.shape));
  }
}

// Coarse offsets on coarse data are interpolated without rounding, by any formula.
bool samples_exactly(const Call& call, const Windows& windows, const Spread& data,
                     const Spread& offsets) {
  const FloatFormat& format = call.profile().accumulator(call.input(0).type);
  const double step = std::min(offsets.grain, 1.0);
  Spread samples = data;
  if (const Value* mask = call.optional_input(4)) {
    const Spread masks = Spread::of(mask->reals);
    samples = {samples.largest * masks.largest, samples.grain * masks.grain};
  }
  for (const WindowAxis& axis : windows.axes) {
    const auto padded = static_cast<double>(axis.pad_begin + axis.length + axis.pad_end);
    if (!Spread{padded + offsets.largest, step}.fits(format)) return false;
    samples = {2 * samples.largest, samples.grain * step};
  }
  return samples.fits(format) && samples.fits(info(ElementType::f32).format);
}

}  // namespace

Value sample_deformed(const Call& call, const Convolution& convolution) {
  const Value& x = call.input(0);
  const Value& offset = call.input(2);
  const Value* mask = call.optional_input(4);
  const Windows& windows = convolution.windows;
  const Shape counts = windows.shape_of(&WindowAxis::count);
  const Shape kernel = windows.shape_of(&WindowAxis::kernel);
  const std::int64_t rank = std::ssize(counts);
  const std::int64_t count = windows.count();
  const std::int64_t taps = windows.taps();
  const std::int64_t plane = windows.plane();

  const std::int64_t groups = call.node.integer("offset_group");
  if (groups < 1 || x.shape[1] % groups != 0) {
    fail("offset_group {} does not divide {} channels", groups, x.shape[1]);
  }
  const std::int64_t channels = x.shape[1] / groups;
  const std::int64_t shifted_taps = element_count(Shape{groups, taps});
  expect_shape("offset", offset, with_spatial(x.shape[0], shifted_taps * rank, counts));
  if (mask != nullptr) expect_shape("mask", *mask, with_spatial(x.shape[0], shifted_taps, counts));
  for (const Value* operand : {&x, &offset, mask}) {
    if (operand != nullptr) call.needs_exact(*operand);
  }
  const Spread data = Spread::of(x.reals);
  const Spread offsets = Spread::of(offset.reals);
  if (!std::isfinite(offsets.largest)) fail("an offset is not finite");
  if (!std::isfinite(data.largest)) {
    call.undecidable(
        "an input that is not finite gives NaN only where a weight of 0 is multiplied");
  }

  Value samples = Value::zeros(x.type, {x.shape[0], x.shape[1], taps, count});
  const bool exact = samples_exactly(call, windows, data, offsets);
  if (!exact) samples.bound.resize(samples.size());
  const double roundoff = call.profile().roundoff(x.type);

  std::vector<Corner> corners;
  std::vector<Corner> scratch;
  for (std::int64_t row = 0; row < x.shape[0] * shifted_taps; ++row) {
    const Integers tap = unravel(row % taps, kernel);
    Integers window(rank);
    for (std::int64_t w = 0; w < count; ++w, step_index(window, counts)) {
      corners.assign(1, {0, 1});
      // Rounding a coordinate moves each weight by as much; a few more roundings follow.
      double roundings = 2;
      for (std::int64_t a = 0; a < rank; ++a) {
        const double at = static_cast<double>(windows.axes[a].coordinate(window[a], tap[a])) +
                          offset.reals[(row * rank + a) * count + w];
        split_corners(corners, scratch, at, windows.axes[a].length);
        roundings += std::abs(at) + 4;
      }
      const double factor = mask == nullptr ? 1 : mask->reals[row * count + w];
      for (std::int64_t c = row / taps * channels; c < (row / taps + 1) * channels; ++c) {
        double sum = 0;
        double magnitude = 0;
        for (const Corner& corner : corners) {
          sum += corner.weight * x.reals[c * plane + corner.position];
          magnitude += std::abs(x.reals[c * plane + corner.position]);
        }
        const std::int64_t i = (c * taps + row % taps) * count + w;
        samples.reals[i] = factor * sum;
        if (!exact) samples.bound[i] = roundings * roundoff * std::abs(factor) * magnitude;
      }
    }
  }
  // Kernels that multiply in 16 bits must store the samples so, as torchvision's do.
  if (info(x.type).bits == 16) samples.allow_storing();
  return samples;
}

}  // namespace plumb::reference
