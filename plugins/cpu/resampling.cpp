#include <algorithm>
#include <cmath>

#include "plugins/cpu/layers.h"
#include "plugins/sdk/operands.h"

namespace plumb::cpu {
namespace {

// oneDNN takes its scales from the two shapes, so they must give whole extents.
std::optional<Shape> resized_shape(const Call& call) {
  const Node& node = call.node;
  Shape shape = call.input(0).shape;
  const Integers axes =
      sdk::axes_in(shape.size(), node.integers_or("axes", sdk::axes_between(0, shape.size())));
  const Integers sizes = call.has_input(3) ? call.host_input(3).integers() : Integers{};
  const std::vector<double> scales =
      node.has("scales") ? std::vector<double>(std::from_range, node.reals("scales"))
                         : sdk::real_inputs(call, node.version() < 11 ? 1 : 2);
  if ((sizes.empty() ? scales.size() : sizes.size()) != axes.size()) return std::nullopt;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const double extent = sizes.empty() ? static_cast<double>(shape[axes[i]]) * scales[i]
                                        : static_cast<double>(sizes[i]);
    if (!(extent >= 1 && extent < 0x1p24) || extent != std::floor(extent)) return std::nullopt;
    shape[axes[i]] = static_cast<std::int64_t>(extent);
  }
  return shape;
}

// oneDNN's coordinates are half_pixel's, and it rounds their ties up.
bool samples_alike(const Node& node, std::int64_t input, std::int64_t output) {
  const bool old = node.version() < 11;
  const std::string mapping = old ? "asymmetric" : node.word("coordinate_transformation_mode");
  const bool centred = mapping == "half_pixel" || mapping == "half_pixel_symmetric" ||
                       (mapping == "pytorch_half_pixel" && (output > 1 || input == 1));
  // Beyond this its f32 coordinates are too coarse to tell which side of a tie they are on.
  if (input * output >= 1 << 22) return false;
  if (node.word("mode") == "linear")
    return centred && (output >= input || node.integer_or("antialias", 0) == 0);
  const std::string rounding = old ? "floor" : node.word("nearest_mode");
  const bool repeats = output % input == 0;
  return centred ? rounding == "round_prefer_ceil" || (repeats && rounding == "round_prefer_floor")
                 : mapping == "asymmetric" && rounding == "floor" && repeats;
}

}  // namespace

bool resample(Call& call) {
  const Node& node = call.node;
  const Shape& from = call.input(0).shape;
  const bool linear = node.word("mode") == "linear";
  if (from.size() < 3 || from.size() > 5 || (!linear && node.word("mode") != "nearest") ||
      node.word_or("keep_aspect_ratio_policy", "stretch") != "stretch")
    return false;
  const std::optional<Shape> to = resized_shape(call);
  if (!to || !std::equal(from.begin(), from.begin() + 2, to->begin())) return false;
  // It takes a single pixel to have its channels last, and writes out of bounds. Its offsets within
  // an item are 32-bit counts of bytes.
  if (sdk::size_between(from, 2) == 1 ||
      std::max(sdk::size_between(from, 1), sdk::size_between(*to, 1)) >= 1 << 29)
    return false;
  for (std::size_t axis = 2; axis < from.size(); ++axis) {
    if (!samples_alike(node, from[axis], (*to)[axis])) return false;
  }
  // It reads a neighbour whose weight is zero.
  const View x = arranged(call, call.input(0), layout_like(call.input(0), ElementType::f32, from));
  if (linear && !is_finite(x)) return false;
  const auto describe = [](bool interpolates, const Layout& input, const Layout& output) {
    return optimized(dnnl::resampling_forward::primitive_desc(
        engine(), inference,
        interpolates ? dnnl::algorithm::resampling_linear : dnnl::algorithm::resampling_nearest,
        described(input), described(output), {}, or_empty));
  };
  const Layout y = layout_like(call.input(0), ElementType::f32, *to);
  return run(call, prepared(&call, describe, linear, Layout(x), y), y,
             {{DNNL_ARG_SRC, address_of(x)}});
}

}  // namespace plumb::cpu
