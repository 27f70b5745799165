#include <algorithm>

#include "plugins/sdk/operators/tables.h"

namespace plumb::sdk {
namespace {

using enum ElementType;

// Output i comes from the place (i * step + offset) / divisor of the input.
struct Mapping {
  double step = 0;
  double offset = 0;
  double divisor = 1;
};

struct ResizedAxis {
  std::size_t axis;
  std::int64_t input;
  std::int64_t output = 0;
  double exact_output = 0;  // Before it is rounded.
  double start = 0;
  double end = 1;

  [[nodiscard]] double scale() const { return exact_output / static_cast<double>(input); }

  [[nodiscard]] Mapping mapping(std::string_view mode) const {
    const auto length = static_cast<double>(input);
    const double last = length - 1;
    if (mode == "asymmetric") return {length, 0, exact_output};
    if (mode == "tf_half_pixel_for_nn") return {length, length / 2, exact_output};
    if (mode == "align_corners" || mode == "tf_crop_and_resize") {
      if (output == 1) return {0, mode == "align_corners" ? 0 : (start + end) * last, 2};
      return {(end - start) * last, start * last * (exact_output - 1), exact_output - 1};
    }
    const double centred = (length - exact_output) / 2;
    if (mode == "pytorch_half_pixel" && output == 1) return {};
    if (mode == "half_pixel" || mode == "pytorch_half_pixel")
      return {length, centred, exact_output};
    if (mode != "half_pixel_symmetric") fail("coordinate_transformation_mode cannot be '{}'", mode);
    const double lost = exact_output - static_cast<double>(output);
    return {length, centred + length * lost / 2, exact_output};
  }

  bool operator==(const ResizedAxis&) const = default;
};

std::vector<double> scales_of(const Call& call) {
  const Node& node = call.node;
  if (node.has("scales")) return {node.reals("scales").begin(), node.reals("scales").end()};
  return real_inputs(call, node.version() < 11 ? 1 : 2);
}

void keep_aspect_ratio(std::string_view policy, std::vector<ResizedAxis>& axes) {
  if (policy == "stretch" || axes.empty()) return;
  const auto [least, most] = std::ranges::minmax(axes, {}, &ResizedAxis::scale);
  const ResizedAxis& ruling = policy == "not_larger" ? least : most;
  for (ResizedAxis& axis : axes) {
    axis.exact_output =
        static_cast<double>(axis.input) * ruling.exact_output / static_cast<double>(ruling.input);
    axis.output = std::llround(axis.exact_output);
  }
}

std::vector<ResizedAxis> resized_axes(const Call& call, bool crops) {
  const Shape& shape = call.input(0).shape;
  const Integers listed =
      axes_in(shape.size(), call.node.integers_or("axes", axes_between(0, shape.size())));
  const Integers sizes = call.has_input(3) ? call.host_input(3).integers() : Integers{};
  const std::vector<double> scales = scales_of(call);
  const std::vector<double> region = crops ? real_inputs(call, 1) : std::vector<double>{};
  if ((sizes.empty() ? scales.size() : sizes.size()) != listed.size() ||
      (crops && region.size() != 2 * listed.size())) {
    fail("scales, sizes or roi do not suit {} axes", listed.size());
  }
  std::vector<ResizedAxis> axes;
  for (std::size_t i = 0; i < listed.size(); ++i) {
    ResizedAxis& axis = axes.emplace_back(listed[i], shape[listed[i]]);
    if (crops) {
      axis.start = region[i];
      axis.end = region[listed.size() + i];
    }
    axis.exact_output =
        sizes.empty() ? static_cast<double>(axis.input) * scales[i] : static_cast<double>(sizes[i]);
    if (!(axis.exact_output >= 0 && axis.exact_output < 0x1p31) ||
        (axis.input == 0 && axis.exact_output > 0)) {
      fail("cannot resize {} to {}", axis.input, axis.exact_output);
    }
    // The product is rounded to f32 first, as in ONNX's shape inference: 10 * 0.7f makes 7.
    axis.output =
        sizes.empty() ? static_cast<std::int64_t>(static_cast<float>(axis.exact_output)) : sizes[i];
  }
  if (!sizes.empty())
    keep_aspect_ratio(call.node.word_or("keep_aspect_ratio_policy", "stretch"), axes);
  return axes;
}

Expression nearest(const Node& node, const Expression& at, double scale) {
  if (node.version() < 11) return scale < 1 && node.op == "Resize" ? ceil(at) : floor(at);
  const std::string& mode = node.word("nearest_mode");
  if (mode == "floor") return floor(at);
  if (mode == "ceil") return ceil(at);
  return mode == "round_prefer_ceil" ? floor(at + 0.5) : ceil(at - 0.5);
}

Expression cubic_weight(double a, const Expression& distance) {
  return where(distance <= 1, ((a + 2) * distance - (a + 3)) * distance * distance + 1,
               where(distance < 2, a * (((distance - 5) * distance + 8) * distance - 4), 0));
}

// Which inputs the outputs along an axis take. The device works these tables out.
struct Taps {
  ResizedAxis axis;
  Value indices;  // [tap, output]. One that is far before the start adds nothing.
  Value weights;  // The same. Absent where the nearest is picked.
  Value beyond;   // Whether an output lies outside the input, where there is a region of interest.
};

void find_filter(const Call& call, const Expression& at, Taps& taps) {
  const Node& node = call.node;
  const ResizedAxis& axis = taps.axis;
  const bool cubic = node.word("mode") == "cubic";
  const double stretch = node.integer_or("antialias", 0) != 0 ? std::max(1 / axis.scale(), 1.0) : 1;
  const auto reach = static_cast<std::int64_t>(std::ceil((cubic ? 2 : 1) * stretch));
  const Expression index = floor(at) + (coordinate({2 * reach, axis.output}, 0) + (1 - reach));
  const Expression clamped = clamp(index, 0, axis.input - 1);
  const Expression distance = abs(index - at) / stretch;
  Expression weight =
      cubic ? cubic_weight(node.real("cubic_coeff_a"), distance) : max(1 - distance, 0);
  if (node.integer_or("exclude_outside", 0) != 0) weight = where(clamped == index, weight, 0);
  const Value weights = compute(call, weight);
  const ElementType type = call.type(0);
  taps.indices = compute(call, i64, where(weights == 0, nowhere, clamped.as(i64)));
  taps.weights = compute(call, is_real(type) ? domain_of(type) : widest_real(call),
                         weights / reduce(call, op_add, weights, {0}));
}

// Only for the axes on which something moves.
std::vector<Taps> find_taps(const Call& call, std::span<const ResizedAxis> axes,
                            std::string_view mode) {
  std::vector<Taps> all;
  for (const ResizedAxis& axis : axes) {
    const auto [step, offset, divisor] = axis.mapping(mode);
    if (axis.output == axis.input && offset == 0 && (step == divisor || axis.output == 1)) continue;
    Taps& taps = all.emplace_back(axis);
    Expression at = (coordinate({axis.output}, 0).as(widest_real(call)) * step + offset) / divisor;
    if (mode == "tf_crop_and_resize") {
      const Expression inside = at >= 0 && at <= axis.input - 1;
      taps.beyond = compute(call, boolean, !inside);
      at = where(inside, at, 0);
    }
    if (call.node.word("mode") == "nearest") {
      taps.indices =
          compute(call, i64, clamp(nearest(call.node, at, axis.scale()), 0, axis.input - 1))
              .reshaped({1, -1});
    } else {
      find_filter(call, at, taps);
    }
  }
  // The last axis is gathered element by element, so it comes while there are fewest.
  std::ranges::stable_sort(all, {}, [&](const Taps& taps) {
    const ResizedAxis& axis = taps.axis;
    return axis.axis + 1 == call.input(0).rank() ? 1 : axis.output < axis.input ? 0 : 2;
  });
  return all;
}

// Later runs mostly have the same sizes.
const std::vector<Taps>& taps_of(const Call& call, const std::vector<ResizedAxis>& axes,
                                 std::string_view mode) {
  using Kept = std::pair<std::vector<ResizedAxis>, std::vector<Taps>>;
  const auto* kept = std::any_cast<Kept>(&call.state);
  if (kept != nullptr && kept->first == axes) return kept->second;
  return call.state.emplace<Kept>(axes, find_taps(call, axes, mode)).second;
}

// One tap's entries, ready to broadcast along the axis of x.
Expression entries(const Value& table, std::int64_t tap, const Value& x, std::size_t axis) {
  View own = View(table).at(0, tap);
  while (own.shape.size() < x.rank() - axis) own = own.repeated(1);
  return own;
}

Expression filtered(const Value& x, const Taps& taps) {
  const std::size_t axis = taps.axis.axis;
  View lines = x;
  lines.shape[axis] = 1;
  const Expression line = position(lines);
  const std::int64_t stride = lines.strides[axis];
  Expression sum = 0;
  for (std::int64_t tap = 0; tap < taps.indices.shape[0]; ++tap) {
    const Expression index = entries(taps.indices, tap, x, axis);
    const Expression offset = stride == 1 ? index : where(index < 0, nowhere, index * stride);
    const Expression term = entries(taps.weights, tap, x, axis) * fetch(x, line + offset);
    sum = tap == 0 ? term : sum + term;
  }
  return sum;
}

void resize(Call& call) {
  const Node& node = call.node;
  const Value& x = call.input(0);
  const std::string mapping =
      node.version() < 11 ? "asymmetric" : node.word("coordinate_transformation_mode");
  const bool crops = mapping == "tf_crop_and_resize";
  const bool picks = node.word("mode") == "nearest";
  const std::vector<ResizedAxis> axes = resized_axes(call, crops);
  Shape shape = x.shape;
  for (const ResizedAxis& axis : axes) shape[axis.axis] = axis.output;
  const Value& y = call.output(0, x.type, shape);
  if (y.size() == 0) return;

  View untouched = x;
  Expression picked = 0;
  Expression result = x;
  Expression outside = picked != 0;
  for (const Taps& taps : taps_of(call, axes, mapping)) {
    const std::size_t axis = taps.axis.axis;
    if (crops) outside = outside || taps.beyond.along(axis, x.rank());
    if (picks) {
      picked = picked + entries(taps.indices, 0, x, axis) * untouched.strides[axis];
      untouched.shape[axis] = 1;
    } else {
      result = filtered(compute(call, result), taps);
    }
  }
  if (picks) result = fetch(x, position(untouched) + picked);
  if (!is_real(x.type) && is_real(result.domain())) {
    const IntegerRange range = range_of(x.type);
    result = clamp(rint(result), static_cast<double>(range.min), static_cast<double>(range.max));
  }
  assign(call, y,
         crops ? where(outside, Expression(node.real("extrapolation_value")).as(x.type),
                       result.as(x.type))
               : result);
}

constexpr std::array table{Operator{"Resize", resize}, Operator{"Upsample", resize, 7}};

}  // namespace

Operators resize_operators() { return table; }

}  // namespace plumb::sdk
