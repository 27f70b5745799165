#pragma once

// The sums of a convolution, as matrix products over unfolded windows.

#include "reference/product.h"
#include "reference/windows.h"

namespace plumb::reference {

struct Convolution {
  std::int64_t batch;
  std::int64_t groups;
  std::int64_t inputs_per_group;
  std::int64_t outputs_per_group;
  Windows windows;
  Shape output_shape;

  // Both check the shapes against each other and against the attributes.
  static Convolution forward(const Call& call, const Shape& x, const Shape& w);
  static Convolution transposed(const Call& call, const Shape& x, const Shape& w);

  [[nodiscard]] std::int64_t outputs() const { return groups * outputs_per_group; }
  [[nodiscard]] std::int64_t terms() const { return inputs_per_group * windows.taps(); }

  // These add to y.
  void convolve(const Factor& x, const Factor& w, Reals& y) const;
  void convolve_transposed(const Factor& x, const Factor& w, Reals& y) const;

  // As SumOfProducts::add_both. It unfolds each window once.
  void convolve_both(const Value& x, const Value& w, Reals& y, Reals& magnitudes) const;

  // For an input that is unfolded already: [batch, channels, taps, windows].
  void convolve_unfolded(const Factor& unfolded, const Factor& w, Reals& y) const;

  // A value with one element for each output channel, or one for all, shaped to broadcast to
  // the output.
  [[nodiscard]] Value over_channels(Value per_channel) const;
};

}  // namespace plumb::reference
