#include "plugins/cpu/layout.h"

#include <atomic>
#include <limits>

#include "plugins/cpu/blocks.h"
#include "plugins/cpu/recording.h"
#include "plugins/cpu/threads.h"
#include "plugins/sdk/layouts.h"

namespace plumb::cpu {

Layout::Layout(ElementType element, Shape extents, Shape steps)
    : type(element),
      shape(std::move(extents)),
      strides(steps.empty() ? sdk::row_major_strides(shape) : std::move(steps)) {}

Layout channels_last(ElementType type, const Shape& shape) {
  if (shape.size() < 3) return {type, shape};
  Shape strides(shape.size(), 1);
  std::int64_t stride = shape[1];
  for (std::size_t axis = shape.size(); axis-- > 2; stride *= shape[axis]) strides[axis] = stride;
  strides[0] = stride;
  return {type, shape, std::move(strides)};
}

bool has_channels_last(const Value& value) {
  if (value.buffer->view() == nullptr) return false;
  const View stored = sdk::in_memory(value);
  return !sdk::is_row_major(stored) &&
         sdk::has_strides(stored, channels_last(value.type, value.shape).strides);
}

Layout layout_like(const Value& value, ElementType type, const Shape& shape) {
  return has_channels_last(value) ? channels_last(type, shape) : Layout(type, shape);
}

Address address_of(const View& view) { return {view.value, view.offset}; }

View temporary(const Layout& layout) {
  View view = temporary(layout.type, layout.shape);
  view.strides = layout.strides;
  return view;
}

View arranged(const Call& call, const Value& value, const Layout& layout) {
  const View given = value.shape == layout.shape ? value : value.reshaped(layout.shape);
  View stored = sdk::in_memory(given);
  const View* whole = stored.value.buffer->view();
  if (value.type == layout.type && sdk::has_strides(stored, layout.strides)) {
    stored.strides = layout.strides;
    return stored;
  }
  View result = temporary(layout);
  // A shuffle of channels has no strides in this shape, but the result has some in the shuffle's.
  if (whole != nullptr && whole->value.type == value.type) {
    if (const auto target = sdk::composed(result.value.reshaped(whole->shape), result)) {
      copy(&call, *whole, *target);
      return result;
    }
  }
  copy(&call, stored, result);
  return result;
}

void deliver(Call& call, ElementType type, const View& result) {
  if (!call.backend.keeps_layouts() || call.is_graph_output(0))
    return copy(&call, result, call.output(0, type, result.shape));
  if (type == result.value.type) return void(call.outputs[0] = sdk::alias(call, result));
  const View converted = temporary({type, result.shape, result.strides});
  copy(&call, result, converted);
  call.outputs[0] = sdk::alias(call, converted);
}

bool is_within(const View& x, float lowest, float highest) {
  const auto test = [=, count = element_count(x.shape)](const Address& start) {
    const auto* numbers = start.get<float>();
    std::atomic<bool> within = true;
    share_out(count, count / 2, [&](std::int64_t first, std::int64_t end) {
      if (!all_within(numbers + first, end - first, lowest, highest)) within = false;
    });
    return within.load();
  };
  return holds(test, address_of(x));
}

bool is_finite(const View& x) {
  return is_within(x, std::numeric_limits<float>::lowest(), std::numeric_limits<float>::max());
}

}  // namespace plumb::cpu
