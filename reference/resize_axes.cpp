#include "reference/resize_axes.h"

#include <array>
#include <utility>

#include "reference/indexing.h"
#include "reference/interpolation.h"
#include "reference/rows.h"

namespace plumb::reference {
namespace {

constexpr Reading unrounded_product{
    "length times scale may be rounded down without being rounded to f32 first", true};
constexpr Reading region_scales_length{"the region of interest may scale the output's length",
                                       true};
constexpr Reading fractional_length{
    "where length times scale is not whole, length_resized may keep its fraction", true};
constexpr Reading recomputed_scale{
    "where length times scale is not whole, the scale may be recomputed from the lengths", true};
constexpr Reading same_length_copied{
    "an axis whose scale is too near 1 to change its length may be copied", true};
constexpr Reading single_pixel_before_start{
    "pytorch_half_pixel may put a single output at -0.5, as ONNX's reference does", true};

enum class Transform : std::uint8_t {
  half_pixel,
  half_pixel_symmetric,
  pytorch_half_pixel,
  align_corners,
  asymmetric,
  tf_half_pixel_for_nn,
  tf_crop_and_resize,
};

Transform transform_of(const Call& call) {
  const Node& node = call.node;
  if (node.version() < 11) {
    const bool centred = node.word("mode") == "nearest" && call.follows(nearest_centre);
    return centred ? Transform::half_pixel : Transform::asymmetric;
  }
  constexpr std::array<std::string_view, 7> names{
      "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
      "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"};
  const std::string& name = node.word("coordinate_transformation_mode");
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) fail("coordinate_transformation_mode cannot be '{}'", name);
  return static_cast<Transform>(found - names.begin());
}

double in_f32(double x) { return info(ElementType::f32).format.round(x); }

// An empty tensor stands for an omitted one.
const Value* given(const Call& call, std::size_t index) {
  const Value* value = call.optional_input(index);
  return value == nullptr || value->size() == 0 ? nullptr : value;
}

Reals given_scales(const Call& call) {
  if (call.node.has("scales")) {
    const auto& scales = call.node.reals("scales");
    return {scales.begin(), scales.end()};
  }
  const Value* scales = given(call, call.node.version() < 11 ? 1 : 2);
  if (scales == nullptr) return {};
  call.needs_exact(*scales);
  return scales->reals;
}

void apply_scale(const Call& call, ResizeAxis& axis, double scale) {
  double product = scale * static_cast<double>(axis.length);
  if (!(scale > 0 && product < 0x1p40)) fail("a scale cannot be {}", scale);
  if (axis.end - axis.start != 1 && call.follows(region_scales_length)) {
    product = std::min(product * std::abs(axis.end - axis.start), 0x1p40);
  }
  const bool differs = std::floor(in_f32(product)) != std::floor(product);
  axis.resized = static_cast<std::int64_t>(
      differs && scale != 1 && !call.follows(unrounded_product) ? in_f32(product) : product);
  axis.numerator = scale;
}

void apply_sizes(const Call& call, std::span<ResizeAxis* const> axes, const Integers& sizes) {
  for (std::size_t i = 0; i < axes.size(); ++i) {
    if (sizes[i] < 0 || sizes[i] > std::int64_t{1} << 40) fail("a size cannot be {}", sizes[i]);
    axes[i]->resized = sizes[i];
    if (axes[i]->length == 0) continue;
    axes[i]->numerator = static_cast<double>(sizes[i]);
    axes[i]->denominator = static_cast<double>(axes[i]->length);
  }
  const std::string policy(call.node.word_or("keep_aspect_ratio_policy", "stretch"));
  if (policy == "stretch") return;
  if (policy != "not_larger" && policy != "not_smaller") {
    fail("keep_aspect_ratio_policy cannot be '{}'", policy);
  }
  const auto [least, most] = std::ranges::minmax(axes, {}, &ResizeAxis::scale);
  const ResizeAxis chosen = policy == "not_larger" ? *least : *most;
  for (ResizeAxis* axis : axes) {
    axis->numerator = chosen.numerator;
    axis->denominator = chosen.denominator;
    const double product =
        static_cast<double>(axis->length) * chosen.numerator / chosen.denominator;
    axis->resized = static_cast<std::int64_t>(std::floor(std::min(product, 0x1p40) + 0.5));
  }
}

// x_original = (x_resized * step + offset) / divisor
struct Mapping {
  double step;
  double offset;
  double divisor;
  double ratio;       // The quotient that a device rounds first.
  double beside = 1;  // The size of the other terms that it rounds.
};

Mapping mapping_of(const Call& call, Transform transform, const ResizeAxis& axis, double resized) {
  const double p = axis.numerator;
  const double q = axis.denominator;
  const auto length = static_cast<double>(axis.length);
  const double last = length - 1;
  switch (transform) {
    case Transform::pytorch_half_pixel:
      if (resized <= 1) return {0, call.follows(single_pixel_before_start) ? -0.5 : 0, 1, 1};
      [[fallthrough]];
    case Transform::half_pixel: return {2 * q, q - p, 2 * p, p / q};
    case Transform::half_pixel_symmetric: {
      const double lost = length * p - static_cast<double>(axis.resized) * q;
      return {2 * q, q - p + lost, 2 * p, lost == 0 ? p / q : not_a_number, 1 + length};
    }
    case Transform::asymmetric: return {q, 0, p, p / q, 0};
    case Transform::tf_half_pixel_for_nn: return {2 * q, q, 2 * p, p / q};
    case Transform::align_corners:
      if (resized > 1) return {last, 0, resized - 1, last / (resized - 1), 0};
      // With a fraction left in length_resized, the formula still gives 0.
      if (last > 0 && length * p == q) {
        call.undecidable("align_corners divides by zero for an output of length 1");
      }
      return {0, 0, 1, 1, 0};
    case Transform::tf_crop_and_resize: {
      const double span = (axis.end - axis.start) * last;
      const double beside = 2 * (std::abs(axis.start) + std::abs(axis.end)) * last;
      if (resized <= 1) return {0, (axis.start + axis.end) * last, 2, 1, beside};
      return {span, axis.start * last * (resized - 1), resized - 1, span / (resized - 1), beside};
    }
  }
  std::unreachable();
}

void locate_sources(const Call& call, Transform transform, ResizeAxis& axis) {
  auto resized = static_cast<double>(axis.resized);
  const double product = static_cast<double>(axis.length) * axis.numerator / axis.denominator;
  if (product != resized && call.follows(recomputed_scale)) {
    axis.numerator = resized;
    axis.denominator = static_cast<double>(axis.length);
  }
  if (product != resized && call.follows(fractional_length)) resized = product;
  const bool crops = transform == Transform::tf_crop_and_resize;
  const Mapping map = mapping_of(call, transform, axis, resized);
  const auto last = static_cast<double>(axis.length - 1);
  const bool exact = in_f32(map.ratio) == map.ratio &&
                     (!crops || is_exact_in_f32(std::array{axis.start, axis.end, map.ratio},
                                                4 * (last + resized)));
  const bool starts_at_zero = crops ? axis.start == 0 && resized > 1 : map.beside == 0;
  axis.sources.resize(axis.resized);
  for (std::int64_t i = 0; i < axis.resized; ++i) {
    SourceCoordinate& source = axis.sources[i];
    const double x = (static_cast<double>(i) * map.step + map.offset) / map.divisor;
    // The scale or its reciprocal, a product or a division, and two additions.
    source.at = {x, 6 * resize_roundoff * (std::abs(x) + map.beside)};
    source.exact = (exact && is_exact_in_f32(std::array{x, 0.5}, 4)) || (i == 0 && starts_at_zero);
    if (!crops) continue;
    if (!(source.at.bound < 1)) fail("the region of interest is too large");
    const double beyond = std::max(-x, x - last);
    const double margin = source.exact ? 0 : source.at.bound;
    if (beyond > -margin) source.place = SourceCoordinate::Place::on_the_edge;
    if (beyond > margin) source.place = SourceCoordinate::Place::outside;
    source.at.value = std::clamp(x, 0.0, last);
  }
}

}  // namespace

std::vector<ResizeAxis> resize_axes(const Call& call) {
  const Shape& shape = call.input(0).shape;
  const Transform transform = transform_of(call);
  std::vector<ResizeAxis> axes;
  axes.reserve(shape.size());
  for (const std::int64_t length : shape) axes.push_back({length, length});
  std::vector<ResizeAxis*> named;
  for (const std::int64_t axis : call.node.integers_or("axes", axes_between(0, shape.size()))) {
    ResizeAxis* chosen = &axes[normalize_axis(axis, shape.size())];
    if (std::ranges::contains(named, chosen)) fail("axis {} is named twice", axis);
    named.push_back(chosen);
  }

  if (transform == Transform::tf_crop_and_resize) {
    const Value& roi = call.input(1);
    call.needs_exact(roi);
    if (roi.size() != 2 * named.size()) fail("roi needs {} values", 2 * named.size());
    for (std::size_t i = 0; i < named.size(); ++i) {
      named[i]->start = roi.reals[i];
      named[i]->end = roi.reals[named.size() + i];
      if (!std::isfinite(named[i]->end - named[i]->start)) fail("roi must be finite");
    }
  }
  const Reals scales = given_scales(call);
  const Value* sizes = given(call, 3);
  if (scales.empty() == (sizes == nullptr)) fail("one of scales and sizes must be given");
  if ((sizes == nullptr ? scales.size() : sizes->size()) != named.size()) {
    fail("scales or sizes need {} values", named.size());
  }
  if (sizes != nullptr) {
    call.needs_exact(*sizes);
    apply_sizes(call, named, sizes->integers);
  }
  for (std::size_t i = 0; i < scales.size(); ++i) apply_scale(call, *named[i], scales[i]);

  Shape resized;
  resized.reserve(axes.size());
  for (const ResizeAxis& axis : axes) resized.push_back(axis.resized);
  if (element_count(resized) == 0) return axes;
  if (call.input(0).size() == 0) fail("an empty tensor cannot grow to {}", to_string(resized));
  for (ResizeAxis* axis : named) {
    const bool same = axis->resized == axis->length && axis->start == 0 && axis->end == 1 &&
                      transform != Transform::tf_half_pixel_for_nn &&
                      (axis->scale() == 1 || call.follows(same_length_copied));
    if (!same) locate_sources(call, transform, *axis);
  }
  return axes;
}

}  // namespace plumb::reference
