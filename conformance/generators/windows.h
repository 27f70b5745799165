#pragma once

// Valid window geometry by construction, for convolutions and pools.

#include <array>
#include <optional>

#include "conformance/cases/random.h"
#include "models/graph.h"

namespace plumb {

enum class Kernel : std::uint8_t { ones, threes, even, mixed, large };
enum class Step : std::uint8_t { omitted, ones, twos, mixed, above_kernel };
enum class Padding : std::uint8_t {
  omitted,
  zeros,
  symmetric,
  begin_only,
  end_only,
  asymmetric,
  beyond_kernel,
  valid,
  same_upper,
  same_lower,
  output_shape,
  output_shape_upper,
  output_shape_lower,
};

inline constexpr std::array kernels{Kernel::ones, Kernel::threes, Kernel::even, Kernel::mixed,
                                    Kernel::large};
inline constexpr std::array strides{Step::omitted, Step::ones, Step::twos, Step::mixed,
                                    Step::above_kernel};
inline constexpr std::array dilations{Step::omitted, Step::ones, Step::twos, Step::mixed};

// Every kind of padding, in the order above, up to and including this one.
std::vector<Padding> paddings_through(Padding last);

struct WindowStyle {
  std::int64_t rank;
  Kernel kernel;
  Step stride;
  Step dilation;
  Padding padding;
  Step output_padding = Step::omitted;  // Omitted, 0, at most 1, or anything below the stride.
};

// An empty list stands for an omitted attribute.
struct WindowSpec {
  Shape input;  // Spatial.
  Shape kernel;
  Integers strides;
  Integers dilations;
  Integers pads;
  std::string auto_pad;
  Integers output_padding;
  Integers output_shape;

  [[nodiscard]] std::int64_t stride(std::size_t axis) const;
  [[nodiscard]] std::int64_t dilation(std::size_t axis) const;
  [[nodiscard]] std::int64_t extent(std::size_t axis) const;
  [[nodiscard]] std::int64_t pad_begin(std::size_t axis) const;
  [[nodiscard]] std::int64_t pad_total(std::size_t axis) const;

  // How far a window can move in the explicitly padded input. Negative if none fits.
  [[nodiscard]] std::int64_t room(std::size_t axis) const;

  // The length of a transposed convolution's output before any padding is cut off.
  [[nodiscard]] std::int64_t full_length(std::size_t axis) const;

  [[nodiscard]] bool is_same() const { return auto_pad.starts_with("SAME"); }

  // Whether there is an output, and the standard leaves no doubt about it.
  [[nodiscard]] bool suits_sliding() const;
  [[nodiscard]] bool suits_transposed() const;

  // All but kernel_shape.
  [[nodiscard]] Attributes attributes() const;
};

// Both give windows that suit.
WindowSpec draw_sliding(Random& random, const WindowStyle& style);
WindowSpec draw_transposed(Random& random, const WindowStyle& style);

// Each number of each axis is drawn on its own, and a third of the axes have a single window, which
// is often wider than the input. A transposed one may not suit.
WindowSpec draw_plain(Random& random, std::int64_t rank, bool transposed);

// Every 1D window, suitable or not, with lengths, kernels, steps and pads up to these, and each
// with every auto_pad too.
struct Limits1D {
  std::int64_t length;
  std::int64_t kernel;
  std::int64_t stride;
  std::int64_t dilation;
  std::int64_t pad;
};
std::vector<WindowSpec> all_1d_windows(const Limits1D& limits);

// A square window with equal padding all round, as networks use.
WindowSpec square_window(Shape input, std::int64_t kernel, std::int64_t stride, std::int64_t pad);

}  // namespace plumb
