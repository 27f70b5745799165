#include <algorithm>

#include "conformance/generators/sweep.h"

namespace plumb {
namespace {

using enum ElementType;
using Word = std::string;

void draw_grid_sample(Draft& draft) {
  Random& random = draft.random;
  const bool old = draft.opset() < 20;
  const std::int64_t rank = !old && draft.rarely(3) ? random.pick({1, 3, 3}) : 2;
  const Word prefix = old ? "bi" : "";
  if (is_real(draft.type)) {
    draft.maybe<Word>(
        "mode", {"nearest", "nearest", prefix + "linear", prefix + "cubic", prefix + "cubic"});
  } else if (is_integer(draft.type)) {
    draft.maybe<Word>("mode", {"nearest", prefix + "linear"});
  } else {
    draft.spec.attributes["mode"] = "nearest";
  }
  draft.maybe<Word>("padding_mode", {"zeros", "border", "border", "reflection", "reflection"});
  if (draft.type == string && node_of(draft.spec).word("padding_mode") == "zeros")
    return draft.drop();
  draft.maybe_flag("align_corners");
  Shape image = draft.any_shape(rank + 2, 200);
  image[0] = draft.rarely(50) ? 0 : random.between(1, 2);
  Shape grid = draft.any_shape(rank, 24);
  grid.insert(grid.begin(), image[0]);
  grid.push_back(rank);
  if (element_count(grid) * image[1] > (rank == 3 ? 300 : 600)) return draft.drop();
  draft.input(0, draft.type, draft.varied(image, {2, rank + 1}));
  draft.parameter(1, draft.type_for(1), grid);
  draft.fills(
      {{Fill::random, Fill::halves}, {Fill::halves, Fill::wide}, {Fill::random, Fill::extremes}});
}

Tensor fill_grid_sample(const CaseSpec& spec, std::string_view operand, Draw draw) {
  Random& random = draw.random;
  const Node node{.attributes = spec.attributes};
  if (operand != "grid") {
    if (node.word_or("mode", "") != "nearest")
      draw.spare_bits = std::max(info(draw.type).bits - 12, 0);
    draw.fill = Fill::random;
    return draw.tensor();
  }
  // Beyond what an index can hold, unless it has to be reflected.
  const double far = node.word_or("padding_mode", "") == "reflection" ? 40
                     : draw.type == f16                               ? 6e4
                                                                      : 1e20;
  return draw.reals([&] {
    // Pixels' centres and edges, and the image's.
    if (draw.fill == Fill::halves) return static_cast<double>(random.between(-12, 12)) / 8;
    const double x = random.uniform(-1.25, 1.25);
    return x * (draw.fill == Fill::wide                           ? 4
                : draw.fill == Fill::extremes && random.one_in(4) ? far
                                                                  : 1);
  });
}

void draw_affine_grid(Draft& draft) {
  const std::int64_t rank = draft.random.between(2, 3);
  draft.maybe_flag("align_corners");
  Shape size = draft.any_shape(rank, 100);
  if (node_of(draft.spec).integer("align_corners") != 0 && std::ranges::contains(size, 1))
    return draft.drop();
  size.insert(size.begin(), {draft.random.between(1, 3), draft.random.between(1, 4)});
  draft.input(0, draft.type, {{size[0], rank, rank + 1}});
  Operand& sizes = draft.parameter(1, i64, {rank + 2});
  sizes.values = {size};
  ++size.back();
  if (!sizes.constant) sizes.values.push_back(size);
  draft.spec.fills = {Fill::random, Fill::ints};
}

// RoiAlign and MaxRoiPool.
void draw_regions(Draft& draft) {
  Random& random = draft.random;
  const bool aligns = draft.spec.op == "RoiAlign";
  const Shape image{random.between(1, 3),
                    draft.rarely(6) ? random.pick({8, 9, 17}) : random.between(1, 3),
                    random.between(1, 12), random.between(2, 17)};
  const std::int64_t count = draft.rarely(40) ? 0 : random.between(2, 4);
  draft.input(0, draft.type, draft.varied(image, {2, 3}));
  draft.parameter(1, draft.type, {count, aligns ? 4 : 5});
  draft.maybe("spatial_scale", {1.0F, 0.5F, 0.0625F, aligns ? 0.3F : 2.0F});
  if (aligns) {
    draft.parameter(2, i64, {count});
    draft.maybe<Word>("mode", {"avg", "avg", "max"});
    draft.maybe<Word>("coordinate_transformation_mode", {"half_pixel", "output_half_pixel"});
    draft.maybe<std::int64_t>("output_height", {1, 2, 3, 4});
    draft.maybe<std::int64_t>("output_width", {2, 3, 5, 7});
    draft.maybe<std::int64_t>("sampling_ratio", {0, 1, 2, 3});
  } else {
    draft.spec.attributes["pooled_shape"] = Integers{random.between(1, 4), random.between(1, 7)};
  }
  draft.fills(
      {{Fill::random, Fill::halves}, {Fill::negative, Fill::wide}, {Fill::wide, Fill::random}});
}

// Regions lie in the image; on a grid of half pixels for Fill::halves, and over its edges for
// Fill::wide. One in eight is smaller than a pixel.
Tensor fill_regions(const CaseSpec& spec, std::string_view operand, Draw draw) {
  Random& random = draw.random;
  const Shape& image = spec.operands[0].shape(draw.data_set);
  if (operand == "X" || image.size() != 4 || draw.shape.empty()) {
    if (draw.fill != Fill::negative) draw.fill = Fill::random;
    return draw.tensor();
  }
  const auto any_image = [&] { return random.between(0, image[0] - 1); };
  if (operand == "batch_indices") return draw.integers(any_image);
  const double scale = Node{.attributes = spec.attributes}.real_or("spatial_scale", 1);
  const double margin = draw.fill == Fill::wide ? 2.5 : 0;
  const auto side = [&](std::int64_t length) {
    std::array ends{random.uniform(-margin, static_cast<double>(length) + margin),
                    random.uniform(-margin, static_cast<double>(length) + margin)};
    if (random.one_in(8)) ends[1] = ends[0] + 0.5;
    std::ranges::sort(ends);
    // An empty region may have no samples.
    if (draw.fill == Fill::halves) ends[1] += 0.5;
    for (double& end : ends)
      end = (draw.fill == Fill::halves ? std::floor(2 * end) / 2 : end) / scale;
    return ends;
  };
  std::vector<double> row;
  return draw.reals([&] {
    if (row.empty()) {
      const auto x = side(image[3]);
      const auto y = side(image[2]);
      row = {y[1], x[1], y[0], x[0]};
      if (draw.shape.back() == 5) row.push_back(static_cast<double>(any_image()));
    }
    const double next = row.back();
    row.pop_back();
    return next;
  });
}

template <void (*draw)(Draft&), int count>
void generate(Cases& cases) {
  Sweep{draw, count}.add_whole_to(cases);
}

}  // namespace

std::span<const Generator> sampling_generators() {
  static constexpr std::array table{
      Generator{"GridSample", "Sampling", "", generate<draw_grid_sample, 1200>, fill_grid_sample,
                true},
      Generator{"AffineGrid", "Sampling", "", generate<draw_affine_grid, 200>},
      Generator{"RoiAlign", "Sampling", "", generate<draw_regions, 600>, fill_regions, true},
      Generator{"MaxRoiPool", "Pooling", "ROIPooling", generate<draw_regions, 300>, fill_regions,
                true},
  };
  return table;
}

}  // namespace plumb
