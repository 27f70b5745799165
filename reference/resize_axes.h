#pragma once

// The geometry of Resize and Upsample.

#include "reference/summation.h"

namespace plumb::reference {

// Scales are f32, so coordinates and weights may be too, whatever the data.
inline constexpr double resize_roundoff = 0x1p-24;

// Where an output element lies in the input.
struct SourceCoordinate {
  enum class Place : std::uint8_t { inside, on_the_edge, outside };

  Estimate at;
  bool exact = false;  // f32 arithmetic finds it without rounding, so a tie has one answer.
  Place place = Place::inside;
};

struct ResizeAxis {
  std::int64_t length = 0;
  std::int64_t resized = 0;

  // The scale is kept as a fraction, so that each coordinate takes one division of exact numbers.
  double numerator = 1;
  double denominator = 1;

  double start = 0;  // Of the region of interest.
  double end = 1;

  std::vector<SourceCoordinate> sources;  // Empty where the axis stays as it is.

  [[nodiscard]] double scale() const { return numerator / denominator; }
};

// Those versions name no coordinates, and for whole scales this gives the usual answer.
inline constexpr Reading nearest_centre{
    "before opset 11, nearest may take the pixel whose centre is nearest", true};

std::vector<ResizeAxis> resize_axes(const Call& call);

}  // namespace plumb::reference
