#include <algorithm>

#include "conformance/generators/sweep.h"

namespace plumb {
namespace {

using enum ElementType;
using Word = std::string;

constexpr auto transform = "coordinate_transformation_mode";

// Bool and strings can only be picked. How cubic overshoot fits an integer is open.
void draw_mode(Draft& draft) {
  const bool real = is_real(draft.type);
  if (!real && !is_integer(draft.type)) {
    draft.maybe<Word>("mode", {"nearest"});
  } else if (real && draft.opset() >= 11) {
    draft.maybe<Word>("mode", {"nearest", "linear", "linear", "linear", "cubic", "cubic"});
  } else {
    draft.maybe<Word>("mode", {"nearest", "linear", "linear"});
  }
  const Word mode = node_of(draft.spec).word("mode");
  draft.maybe<Word>(transform, {"half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric",
                                "tf_crop_and_resize"});
  if (draft.opset() >= 19 && draft.random.one_in(5)) {
    draft.spec.attributes[transform] = "half_pixel_symmetric";
  }
  if (mode == "nearest") {
    draft.maybe<Word>("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"});
    // With other roundings this mode would also shift the axes that keep their length.
    if (draft.opset() == 11 && node_of(draft.spec).word("nearest_mode").ends_with("floor") &&
        draft.random.one_in(3)) {
      draft.spec.attributes[transform] = "tf_half_pixel_for_nn";
    }
    return;
  }
  if (real) draft.maybe_flag("antialias");
  if (mode == "cubic") draft.maybe("cubic_coeff_a", {-0.5F, -0.75F, -1.0F});
  if (mode == "cubic" || node_of(draft.spec).integer_or("antialias", 0) != 0) {
    draft.maybe_flag("exclude_outside");
  }
}

// Mostly the spatial axes, with channels first or last.
Integers draw_resized_axes(Draft& draft, std::int64_t rank) {
  if (rank < 3) return every_axis(rank);
  if (draft.rarely(10)) return draft.some_axes(rank);
  if (rank == 4 && draft.rarely(8)) return {1, 2};
  Integers axes = every_axis(rank);
  axes.erase(axes.begin(), axes.begin() + 2);
  return axes;
}

// The length that the policy gives each listed axis, or 0 where rounding could decide it.
Integers with_policy(const Word& policy, const Shape& lengths, Integers sizes) {
  if (policy == "stretch") return sizes;
  std::size_t chosen = 0;
  for (std::size_t i = 1; i < sizes.size(); ++i) {
    const bool smaller = sizes[i] * lengths[chosen] < sizes[chosen] * lengths[i];
    if (smaller == (policy == "not_larger")) chosen = i;
  }
  const std::int64_t size = sizes[chosen];
  const std::int64_t length = lengths[chosen];
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const std::int64_t twice = 2 * lengths[i] * size + length;
    sizes[i] = twice % (2 * length) == 0 && 16 * size % length != 0 ? 0 : twice / (2 * length);
  }
  return sizes;
}

// What a case asks for on the axes that its operands list.
struct Request {
  Shape lengths;
  Integers sizes;
  std::vector<double> scales;
  std::vector<double> starts;
  std::vector<double> ends;

  void add(Draft& draft, std::int64_t length, bool resized, bool by_sizes) {
    Random& random = draft.random;
    lengths.push_back(length);
    float scale = 1;
    if (resized) {
      scale = draft.spec.op == "Upsample" || random.one_in(2)
                  ? random.pick({1.0F, 1.1F, 1.25F, 1.5F, 1.7F, 2.0F, 2.0F, 2.0F, 2.5F, 3.0F, 4.0F})
                  : random.pick({0.25F, 0.34F, 0.4F, 0.5F, 0.5F, 0.6F, 0.75F, 0.8F});
    }
    scales.push_back(scale);
    const double product = static_cast<double>(length) * scale;
    const auto size = static_cast<std::int64_t>(product);
    const bool settled = size == static_cast<std::int64_t>(static_cast<float>(product));
    sizes.push_back(by_sizes && resized ? random.between(1, 2 * length + 2) : settled ? size : 0);
    starts.push_back(resized ? random.pick({0.0, 0.0, 0.25, 0.375, -0.25}) : 0);
    ends.push_back(resized ? random.pick({1.0, 1.0, 0.6, 0.75, 1.3}) : 1);
    if (resized && draft.rarely(10)) std::swap(starts.back(), ends.back());
  }
};

void give_request(Draft& draft, Request request, bool by_sizes, bool crops) {
  const std::int64_t count = std::ssize(request.sizes);
  const int opset = draft.opset();
  if (crops) {
    request.starts.append_range(request.ends);
    const ElementType type = draft.rarely(8) ? draft.random.pick({f16, f64}) : f32;
    draft.parameter(1, type, {2 * count}).reals = {request.starts};
    if (draft.type != boolean) draft.maybe("extrapolation_value", {10.0F, 0.0F});
  } else if (opset == 11) {
    draft.input(1, f32, {{0}}).constant = true;
  }
  if (draft.knows("scales")) {
    draft.spec.attributes["scales"] =
        std::vector<float>(request.scales.begin(), request.scales.end());
  } else if (!by_sizes) {
    draft.parameter(opset < 11 ? 1 : 2, f32, {count}).reals = {request.scales};
  } else {
    if (opset == 11) draft.input(2, f32, {{0}}).constant = true;
    Operand& sizes = draft.parameter(3, i64, {count});
    sizes.values = {request.sizes};
    if (sizes.constant || draft.spec.attributes.contains("keep_aspect_ratio_policy") ||
        draft.spec.operands[0].shapes.size() > 1 ||
        request.sizes.back() == request.lengths.back()) {
      return;
    }
    ++request.sizes.back();
    sizes.values.push_back(request.sizes);
  }
}

void draw_resize(Draft& draft) {
  Random& random = draft.random;
  draw_mode(draft);
  const Word mode = node_of(draft.spec).word_or(transform, "asymmetric");
  const bool crops = mode == "tf_crop_and_resize";
  if (crops && draft.type == string) return draft.drop();
  // With scales, the text and the implementations disagree on the size of a crop.
  const bool by_sizes = crops || (draft.opset() >= 11 && random.one_in(2));
  const std::int64_t rank = draft.rarely(3) ? random.pick({1, 2, 2, 3, 5, 5}) : 4;
  Shape shape = draft.any_shape(rank, 120);
  Integers resized = draw_resized_axes(draft, rank);
  Integers listed = every_axis(rank);
  if (draft.knows("axes") && random.one_in(2)) {
    random.shuffle(resized);
    Integers written = listed = resized;
    for (std::int64_t& axis : written) axis = draft.spelled(axis, rank);
    draft.spec.attributes["axes"] = written;
    if (by_sizes)
      draft.maybe<Word>("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  }
  Request request;
  for (const std::int64_t axis : listed) {
    request.add(draft, shape[axis], std::ranges::contains(resized, axis), by_sizes);
  }
  const Word policy = node_of(draft.spec).word_or("keep_aspect_ratio_policy", "stretch");
  const Integers sizes = with_policy(policy, request.lengths, request.sizes);
  Shape output = shape;
  for (std::size_t i = 0; i < listed.size(); ++i) {
    // align_corners divides by zero for a single output.
    const bool aligned = mode == "align_corners" && std::ranges::contains(resized, listed[i]);
    if (sizes[i] < (aligned ? 2 : 1)) return draft.drop();
    output[listed[i]] = sizes[i];
  }
  if (element_count(output) > 1000) return draft.drop();

  const bool whole =
      std::ranges::all_of(request.scales, [](double s) { return s == std::floor(s); });
  const bool any_length = by_sizes ? policy == "stretch" : whole && mode != "align_corners";
  if (!by_sizes && !std::ranges::contains(resized, 0) && draft.rarely(40)) shape[0] = 0;
  draft.input(0, draft.type, draft.varied(shape, any_length ? resized : Integers()));
  give_request(draft, std::move(request), by_sizes, crops);
  draft.spec.fills = {Fill::ints, Fill::random};
}

CaseSpec along_width(ElementType type, std::int64_t length, std::int64_t size,
                     Attributes attributes) {
  return {.opset = 19,
          .operands = {{"X", type, {{1, 1, 2, length}}},
                       {"sizes", i64, {{4}}, true, {{1, 1, 2, size}}}},
          .attributes = std::move(attributes),
          .fills = {Fill::ints, Fill::random}};
}

// The full product of modes on small lengths.
void every_small_length(Cases& cases) {
  cases.section("lengths");
  std::vector<std::pair<std::int64_t, std::int64_t>> lengths{{20, 6}, {6, 20}, {14, 41}};
  for (std::int64_t length = 1; length <= 7; ++length) {
    for (std::int64_t size = 1; size <= 9; ++size) {
      if (size != length) lengths.emplace_back(length, size);
    }
  }
  for (const Word mode : {"half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"}) {
    for (const auto& [length, size] : lengths) {
      if (size == 1 && mode == "align_corners") continue;
      for (const Word rounding : {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}) {
        cases.add(along_width(f32, length, size, {{transform, mode}, {"nearest_mode", rounding}}));
      }
      for (const Word kind : {"linear", "cubic"}) {
        Attributes attributes{{transform, mode}, {"mode", kind}};
        cases.add(along_width(f32, length, size, attributes));
        attributes["antialias"] = 1;
        if (size < length) cases.add(along_width(f32, length, size, attributes));
      }
    }
  }
}

void resize(Cases& cases) {
  Sweep{draw_resize, 2500}.add_whole_to(cases);
  // For the smoke level: exact ties, a single output, and cubic shrinking.
  for (const char* rounding : {"round_prefer_floor", "round_prefer_ceil"}) {
    cases.add_sharp(along_width(f32, 8, 4, {{"nearest_mode", rounding}}));
  }
  cases.add_sharp(along_width(
      f32, 5, 1, {{"mode", "linear"}, {"coordinate_transformation_mode", "pytorch_half_pixel"}}));
  cases.add_sharp(along_width(f32, 4, 2, {{"mode", "cubic"}}));
  every_small_length(cases);
  for_common_reals(cases, [&](ElementType type, int /*opset*/) {
    cases.add(along_width(type, long_axis, 4099, {}));
    cases.add(along_width(type, 2100, 4200, {{"mode", "linear"}}));
  });
  cases.add(along_width(f32, 3, long_axis, {}));
}

void upsample(Cases& cases) { Sweep{draw_resize, 250}.add_whole_to(cases); }

// A ramp tells which element was taken. Integers that are interpolated stay within f32's reach.
Tensor fill_image(const CaseSpec& spec, std::string_view /*operand*/, Draw draw) {
  if (!is_real(draw.type) && !is_integer(draw.type)) return draw.tensor();
  if (Node{.attributes = spec.attributes}.word_or("mode", "nearest") != "nearest") {
    draw.spare_bits = std::max(info(draw.type).bits - 12, 0);
  }
  if (draw.fill != Fill::ints) return draw.tensor();
  std::int64_t position = 0;
  const auto next = [&] { return 1 + position++ % 127; };
  return is_real(draw.type) ? draw.reals([&] { return static_cast<double>(next()); })
                            : draw.integers(next);
}

}  // namespace

std::span<const Generator> resize_generators() {
  static constexpr std::array table{
      Generator{"Resize", "Sampling", "Interpolate", resize, fill_image},
      Generator{"Upsample", "Sampling", "", upsample, fill_image},
  };
  return table;
}

}  // namespace plumb
