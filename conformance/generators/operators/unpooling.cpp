#include "conformance/generators/sweep.h"

namespace plumb {
namespace {

struct UnpooledAxis {
  std::int64_t count;  // Of windows.
  std::int64_t kernel;
  std::int64_t stride;
  std::int64_t pad_begin;
  std::int64_t pad_end;

  [[nodiscard]] std::int64_t length() const {
    return (count - 1) * stride + kernel - pad_begin - pad_end;
  }
};

void draw_unpool(Draft& draft) {
  Random& random = draft.random;
  const std::int64_t rank = random.pick({1, 2, 2, 2, 3});
  const Shape shape = draft.any_shape(rank + 2, 100);
  const bool strided = !draft.rarely(5);
  // Pads are ignored beside output_shape, so a case has one or the other.
  const bool padded = random.one_in(3);
  Integers kernel(rank);
  Integers strides(rank);
  Integers pads(2 * rank);
  Shape output = shape;
  for (std::int64_t a = 0; a < rank; ++a) {
    UnpooledAxis axis{shape[a + 2], random.between(1, 3), strided ? random.between(1, 3) : 1, 0, 0};
    if (padded && axis.count > 1) {
      axis.pad_begin = random.between(0, std::min(axis.kernel, axis.stride) - 1);
      axis.pad_end = random.between(0, axis.kernel - 1);
    }
    std::tie(kernel[a], strides[a], pads[a], pads[rank + a]) =
        std::tuple(axis.kernel, axis.stride, axis.pad_begin, axis.pad_end);
    // Pooling drops what is left over after the last window.
    output[a + 2] = axis.length() + random.between(0, axis.stride - 1);
  }
  if (element_count(output) > 3000) return draft.drop();
  draft.spec.attributes["kernel_shape"] = kernel;
  if (strided) draft.spec.attributes["strides"] = strides;
  if (padded) draft.spec.attributes["pads"] = pads;
  const bool sized = !padded && random.one_in(2);
  const auto shapes = draft.varied(shape, sized ? Integers() : Integers{0, 1});
  draft.input(0, draft.type, shapes);
  draft.input(1, ElementType::i64, shapes);
  if (sized) draft.parameter(2, ElementType::i64, {rank + 2}).values = {output};
  draft.spec.fills = {Fill::random, Fill::negative};
}

void unpool(Cases& cases) { Sweep{draw_unpool, 300}.add_whole_to(cases); }

// As MaxPool could give them: one in each window, and before the next window starts.
Tensor fill_indices(const CaseSpec& spec, std::string_view operand, Draw draw) {
  if (operand != "I" || draw.shape.size() < 3) return draw.tensor();
  const Node node{.attributes = spec.attributes};
  const std::size_t rank = draw.shape.size() - 2;
  const Integers& kernel = node.integers("kernel_shape");
  const Integers strides = node.integers_or("strides", Integers(rank, 1));
  const Integers pads = node.integers_or("pads", Integers(2 * rank));
  if (kernel.size() != rank || strides.size() != rank || pads.size() != 2 * rank)
    return draw.tensor();
  const Operand& last = spec.operands.back();
  const bool sized = !last.values.empty() && last.values[0].size() == rank + 2;
  Integers indices = every_axis(draw.shape[0] * draw.shape[1]);
  for (std::size_t a = 0; a < rank; ++a) {
    const UnpooledAxis axis{draw.shape[a + 2], kernel[a], strides[a], pads[a], pads[rank + a]};
    Integers longer;
    longer.reserve(indices.size() * axis.count);
    for (const std::int64_t outer : indices) {
      for (std::int64_t window = 0; window < axis.count; ++window) {
        const std::int64_t start = window * axis.stride - axis.pad_begin;
        const std::int64_t end =
            std::min(start + std::min(axis.kernel, axis.stride), axis.length());
        longer.push_back(outer * (sized ? last.values[0][a + 2] : axis.length()) +
                         draw.random.between(std::max<std::int64_t>(start, 0), end - 1));
      }
    }
    indices = std::move(longer);
  }
  return Tensor::from_integers(draw.type, draw.shape, indices);
}

}  // namespace

std::span<const Generator> unpooling_generators() {
  static constexpr std::array table{
      Generator{"MaxUnpool", "Pooling", "", unpool, fill_indices, true},
  };
  return table;
}

}  // namespace plumb
