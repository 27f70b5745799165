#include "plugins/sdk/layouts.h"

#include <algorithm>

#include "plugins/sdk/narrow_types.h"
#include "plugins/sdk/operands.h"

namespace plumb::sdk {
namespace {

// Neighbouring axes of a view that one stride runs through.
struct Stretch {
  std::int64_t unit;  // Its stride in a row-major copy.
  std::int64_t extent;
  std::int64_t stride;
  std::int64_t lowest = 0;  // The coordinates that a part of the view reaches.
  std::int64_t highest = 0;
};

std::vector<Stretch> stretches_of(const View& view) {
  std::vector<Stretch> all;
  all.reserve(view.shape.size());
  std::int64_t unit = 1;
  for (std::size_t axis = view.shape.size(); axis-- > 0; unit *= view.shape[axis]) {
    if (view.shape[axis] == 1) continue;
    if (!all.empty() && view.strides[axis] == all.back().stride * all.back().extent) {
      all.back().extent *= view.shape[axis];
    } else {
      all.emplace_back(unit, view.shape[axis], view.strides[axis]);
    }
  }
  return all;
}

const View* first_whole_operand(const Term& term, const Shape& shape) {
  if (term.shape != shape) return nullptr;
  if (term.operation == op_load && term.view) return &*term.view;
  const auto whole =
      std::ranges::find_if(term.arguments, [&](const auto& x) { return x->shape == shape; });
  return whole == term.arguments.end() ? nullptr : first_whole_operand(**whole, shape);
}

}  // namespace

std::optional<View> composed(const View& part, const View& whole) {
  if (element_count(part.shape) == 0) return std::nullopt;
  std::vector<Stretch> stretches = stretches_of(whole);
  View result = part;
  result.value = whole.value;
  result.value.type = part.value.type;
  result.offset = whole.offset;
  for (Stretch& stretch : stretches) {
    stretch.lowest = stretch.highest = part.offset / stretch.unit % stretch.extent;
    result.offset += stretch.lowest * stretch.stride;
  }
  for (std::size_t axis = 0; axis < part.shape.size(); ++axis) {
    const std::int64_t stride = part.strides[axis];
    if (part.shape[axis] == 1 || stride == 0) continue;
    const auto stretch = std::ranges::find_if(
        stretches, [&](const Stretch& x) { return std::abs(stride) < x.unit * x.extent; });
    if (stretch == stretches.end() || stride % stretch->unit != 0) return std::nullopt;
    const std::int64_t step = stride / stretch->unit;
    (step < 0 ? stretch->lowest : stretch->highest) += (part.shape[axis] - 1) * step;
    if (stretch->lowest < 0 || stretch->highest >= stretch->extent) return std::nullopt;
    result.strides[axis] = step * stretch->stride;
  }
  return result;
}

View in_memory(const View& view) {
  const View* whole = view.value.buffer ? view.value.buffer->view() : nullptr;
  return whole == nullptr ? view : composed(view, *whole).value_or(view);
}

bool has_strides(const View& view, const Shape& strides) {
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    if (view.shape[axis] > 1 && view.strides[axis] != strides[axis]) return false;
  }
  return true;
}

bool is_row_major(const View& view) {
  std::int64_t dense = 1;
  for (std::size_t axis = view.shape.size(); axis-- > 0; dense *= view.shape[axis]) {
    if (view.shape[axis] > 1 && view.strides[axis] != dense) return false;
  }
  return true;
}

Shape strides_in_order(const Shape& shape, const Integers& order) {
  Shape strides(shape.size());
  std::int64_t stride = 1;
  for (std::size_t i = order.size(); i-- > 0; stride *= shape[order[i]]) strides[order[i]] = stride;
  return strides;
}

Integers leading_order(const Expression& values) {
  const View* view = first_whole_operand(*values.term(), values.shape());
  if (view == nullptr || is_row_major(*view)) return {};
  // Axes that do not move go outermost, and have no say.
  const auto reach = [&](std::int64_t axis) {
    return view->shape[axis] == 1 ? INT64_MAX : std::abs(view->strides[axis]);
  };
  Integers order = axes_between(0, view->shape.size());
  std::ranges::sort(order, {}, [&](std::int64_t axis) { return std::pair(-reach(axis), axis); });
  const auto moving = std::ranges::find_if(order, [&](auto x) { return view->shape[x] != 1; });
  return std::is_sorted(moving, order.end()) || reach(order.back()) == 0 ? Integers{} : order;
}

Value alias(const Call& call, const View& view) {
  const bool whole =
      view.offset == 0 && element_count(view.shape) == view.value.size() && is_row_major(view);
  return {view.value.type, view.shape, whole ? view.value.buffer : call.backend.alias(view)};
}

View allocate_in_order(const Call& call, ElementType type, const Shape& shape,
                       const Integers& order) {
  View view = allocate(call, type, shape);
  view.strides = strides_in_order(shape, order);
  return view;
}

View output_like(Call& call, std::size_t index, ElementType type, const Shape& shape,
                 const Expression& model) {
  const bool free = call.backend.keeps_layouts() && !call.is_graph_output(index) &&
                    !is_narrow(type) && element_count(shape) > 0;
  const Integers order = free ? leading_order(model) : Integers{};
  if (order.empty()) return call.output(index, type, shape);
  View view = allocate_in_order(call, type, shape, order);
  call.outputs.at(index) = alias(call, view);
  return view;
}

}  // namespace plumb::sdk
