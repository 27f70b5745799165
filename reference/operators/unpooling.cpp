#include <algorithm>
#include <array>
#include <utility>

#include "reference/indexing.h"
#include "reference/windows.h"

namespace plumb::reference {
namespace {

constexpr Reading unpools_then_pads{
    "MaxUnpool may index the shape that its attributes give, and pad that to output_shape, as "
    "ONNX's own test does",
    true};

// Exact. The indices are MaxPool's, so they run over the whole output.
Outputs max_unpool(const Call& call) {
  const Value& x = call.input(0);
  const Value& indices = call.input(1);
  const Value* given = call.optional_input(2);
  call.needs_exact(indices);
  if (indices.shape != x.shape) fail("the indices must have the shape {}", to_string(x.shape));
  const auto windows =
      Windows::over_transposed_output(call, spatial(x.shape), call.node.integers("kernel_shape"));
  const Shape natural = with_spatial(x.shape[0], x.shape[1], windows.shape_of(&WindowAxis::length));
  if (given != nullptr) call.needs_exact(*given);
  const Shape& shape = given == nullptr ? natural : given->integers;
  if (shape.size() != natural.size()) fail("output_shape needs {} values", natural.size());
  const std::int64_t natural_size = element_count(natural);
  const bool pads =
      shape != natural && std::ranges::equal(natural, shape, std::less_equal()) &&
      std::ranges::all_of(indices.integers, [&](auto i) { return i < natural_size; }) &&
      call.follows(unpools_then_pads);

  Value y = Value::zeros(x.type, shape);
  std::vector<bool> written(y.size());
  for (std::size_t i = 0; i < x.size(); ++i) {
    std::int64_t at = indices.integers[i];
    if (at < 0 || at >= std::ssize(written)) fail("index {} is outside {}", at, to_string(shape));
    if (pads) {
      const Integers index = unravel(std::exchange(at, 0), natural);
      for (std::size_t axis = 0; axis < shape.size(); ++axis) at = at * shape[axis] + index[axis];
    }
    // Overlapping windows repeat an index, with the same value.
    y.widen_bound(at, written[at] && y.reals[at] != x.reals[i] ? infinity : x.bound_at(i));
    y.reals[at] = x.reals[i];
    written[at] = true;
  }
  return only(std::move(y));
}

}  // namespace

std::span<const Operator> unpooling_operators() {
  static constexpr std::array table{Operator{"MaxUnpool", 9, max_unpool}};
  return table;
}

}  // namespace plumb::reference
