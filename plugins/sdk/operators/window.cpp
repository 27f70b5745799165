#include "plugins/sdk/window.h"
#include "plugins/sdk/operators/tables.h"

namespace plumb::sdk {
namespace {

using enum ElementType;

// The sum of each window, one axis at a time. Padding adds nothing.
Value window_sums(const Call& call, Value x, const Window& window) {
  std::size_t axis = 2;
  for (const WindowAxis& along : window.own_axes()) {
    const Shape shape{size_between(x.shape, 0, axis), along.output, along.kernel,
                      size_between(x.shape, axis + 1)};
    const Expression at = coordinate(shape, 1) * along.stride +
                          coordinate(shape, 2) * along.dilation - along.pad_begin;
    const Expression source =
        (coordinate(shape, 0) * along.input + at) * shape[3] + coordinate(shape, 3);
    Shape summed = x.shape;
    summed[axis++] = along.output;
    x = reduce(call, op_add, fetch(x, where(within(at, along.input), source, -1)), {2})
            .reshaped(summed);
  }
  return x;
}

void lp_pool(Call& call) {
  const Value& x = call.input(0);
  const Window window = Window::sliding(call.node, x.shape, call.node.integers("kernel_shape"));
  const auto p = static_cast<double>(call.node.integer("p"));
  const Value sums = window_sums(call,
                                 compute(call, p == 1   ? abs(x)
                                               : p == 2 ? square(x)
                                                        : pow(abs(x), p)),
                                 window);
  emit(call, p == 1 ? sums : p == 2 ? sqrt(sums) : pow(sums, 1 / p));
}

void max_unpool(Call& call) {
  const Value& x = call.input(0);
  const Window window = Window::transposed(call.node, x.shape, call.node.integers("kernel_shape"));
  const Shape natural = window.output_shape(x.shape[0], x.shape[1]);
  const Value& y =
      call.output(0, x.type, call.has_input(2) ? call.host_input(2).integers() : natural);
  assign(call, y, 0);
  scatter(call, y, call.input(1), x);
}

// Each element of the image sums the entries of the blocks that cover it, one axis at a time.
void columns_to_image(Call& call) {
  const auto [batch, rows, columns] = extents<3>(call.input(0));
  const Shape image = call.host_input(1).integers();
  const Shape block = call.host_input(2).integers();
  const std::size_t rank = image.size();
  const Integers strides = call.node.integers_or("strides", Integers(rank, 1));
  const Integers dilations = call.node.integers_or("dilations", Integers(rank, 1));
  const Integers pads = call.node.integers_or("pads", Integers(2 * rank));
  expect_positive("the size of a block", element_count(block));
  Shape blocks(rank);
  for (std::size_t i = 0; i < rank; ++i) {
    expect_positive("a stride", strides.at(i));
    blocks[i] =
        (image[i] + pads.at(i) + pads.at(rank + i) - dilations.at(i) * (block.at(i) - 1) - 1) /
            strides[i] +
        1;
  }
  if (element_count(blocks) != columns)
    fail("the image has {} blocks, not {}", element_count(blocks), columns);
  Shape shape{batch, rows / element_count(block)};
  Value sums = call.input(0);
  for (std::size_t i = 0; i < rank; ++i) {
    const Shape each{shape[0] * shape[1], size_between(block, i + 1) * size_between(image, 0, i),
                     image[i], size_between(blocks, i + 1)};
    const View source = sums.reshaped({each[0], block[i], each[1], blocks[i], each[3]});
    sums = fresh(call, domain_of(call.type(0)), Expression(0).expanded(each));
    for (std::int64_t tap = 0; tap < block[i]; ++tap) {
      const Overlap met(blocks[i], strides[i], tap * dilations[i] - pads[i], image[i]);
      const std::int64_t count = met.last - met.first;
      if (count <= 0) continue;
      const View covered =
          View(sums).sliced(2, met.first * strides[i] + met.shift, count, strides[i]);
      assign(call, covered, covered + source.at(1, tap).sliced(2, met.first, count));
    }
  }
  shape.append_range(image);
  emit(call, sums.reshaped(shape));
}

constexpr std::array table{
    Operator{"Col2Im", columns_to_image},
    Operator{"LpPool", lp_pool, 2},
    Operator{"MaxUnpool", max_unpool},
};

}  // namespace

Operators window_operators() { return table; }

}  // namespace plumb::sdk
