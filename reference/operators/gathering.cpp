// Operators that read or write where indices say. Without a reduction, all are exact.

#include <algorithm>
#include <array>
#include <utility>

#include "reference/copying.h"
#include "reference/indexing.h"
#include "reference/scatter.h"

namespace plumb::reference {
namespace {

// The slices at these indices of one axis of x, which is seen as having the shape `view`.
Value taken(const Value& x, const Shape& view, std::size_t axis, const Integers& indices) {
  std::vector<Walk> walks = whole_walks(view);
  std::vector<Run>& runs = walks[axis].runs;
  runs.clear();
  runs.reserve(indices.size());
  for (const std::int64_t index : indices) runs.push_back({normalize_index(index, view[axis]), 1});
  return walked(x, std::move(walks));
}

// Rows of a table that is not widened. Only they are.
Value looked_up(const Value& table, const Integers& indices) {
  Shape shape = table.shape;
  shape[0] = std::ssize(indices);
  const Tensor rows(table.type, shape);
  const std::size_t size = byte_size(table.type, std::span(shape).subspan(1));
  for (std::size_t i = 0; i < indices.size(); ++i) {
    std::copy_n(table.stored + normalize_index(indices[i], table.shape[0]) * size, size,
                rows.data() + i * size);
  }
  return Value::of(rows);
}

Outputs gather(const Call& call) {
  const Integers& indices = exact_integers(call, 1);
  const Value& x = call.unwidened(0);
  const std::size_t axis = normalize_axis(call.node.integer("axis"), x.shape.size());
  // A walk reads f32 as it is stored, but would widen all of another type.
  const bool table =
      axis == 0 && x.stored != nullptr && x.type != ElementType::f32 && info(x.type).bits >= 8;
  Value y = table ? looked_up(x, indices) : taken(call.streamed(0), x.shape, axis, indices);
  y.shape.insert_range(y.shape.erase(y.shape.begin() + axis), call.input(1).shape);
  return only(std::move(y));
}

Outputs compress(const Call& call) {
  const Value& x = call.streamed(0);
  const bool flat = !call.node.has("axis");
  const Shape view = flat ? Shape{element_count(x.shape)} : x.shape;
  const std::size_t axis = flat ? 0 : normalize_axis(call.node.integer("axis"), view.size());
  const Integers& condition = exact_integers(call, 1);
  Integers kept;
  for (std::int64_t i = 0; i < std::ssize(condition); ++i) {
    if (condition[i] != 0) kept.push_back(i);
  }
  return only(taken(x, view, axis, kept));
}

constexpr Reading features_stay_a_vector{"the features of a vector are a vector, not a row", true};

Outputs array_feature_extractor(const Call& call) {
  const Value& x = call.input(0);
  const Integers& indices = exact_integers(call, 1);
  if (std::ranges::any_of(indices, [](std::int64_t index) { return index < 0; })) {
    fail("an index is negative");
  }
  Value y = taken(x, x.shape, normalize_axis(-1, x.shape.size()), indices);
  if (y.shape.size() == 1 && !call.follows(features_stay_a_vector)) y.shape = {1, y.shape[0]};
  return only(std::move(y));
}

// Each index stands for its own place, with the coordinate on the axis replaced by its value.
Integers element_positions(const Call& call) {
  const Shape& data = call.input(0).shape;
  const Shape& shape = call.input(1).shape;
  const std::size_t axis = normalize_axis(call.node.integer("axis"), data.size());
  Shape room = data;
  if (shape.size() == room.size()) room[axis] = shape[axis];
  if (!std::ranges::equal(shape, room, std::less_equal())) {
    fail("indices of the shape {} do not fit data of {}", to_string(shape), to_string(data));
  }
  Integers positions = exact_integers(call, 1);
  Integers strides = strides_of(data);
  const std::int64_t axis_stride = std::exchange(strides[axis], 0);
  Integers row(shape.size() - 1);
  for (auto position = positions.begin(); position != positions.end(); step_index(row, shape)) {
    std::int64_t own = 0;
    for (std::size_t a = 0; a < row.size(); ++a) own += row[a] * strides[a];
    for (std::int64_t i = 0; i < shape.back(); ++i, ++position, own += strides.back()) {
      *position = own + normalize_index(*position, data[axis]) * axis_stride;
    }
  }
  return positions;
}

Outputs gather_elements(const Call& call) {
  Value y = call.input(0).gather(element_positions(call), call.input(1).shape);
  y.verbatim = call.input(0).verbatim;
  return only(std::move(y));
}

Outputs scatter_elements(const Call& call) {
  check_shape(&call.input(2), "updates", call.input(1).shape);
  return only(scattered(call, call.input(0), call.input(2), element_positions(call), 1));
}

// The slices that tuples of indices name.
struct Slices {
  Integers starts;
  std::int64_t length;
  Shape shape;  // Of all of them together.

  static Slices of(const Call& call, std::int64_t batch_axes) {
    const Shape& data = call.unwidened(0).shape;
    Shape shape = call.input(1).shape;
    const std::int64_t depth = shape.empty() ? 0 : shape.back();
    if (batch_axes < 0 || batch_axes >= std::ssize(shape) ||
        batch_axes + depth > std::ssize(data) ||
        !std::equal(data.begin(), data.begin() + batch_axes, shape.begin())) {
      fail("indices of the shape {} do not fit data of {}", to_string(shape), to_string(data));
    }
    shape.pop_back();
    const Integers strides = strides_of(data);
    const std::int64_t tuples = count_between(shape, batch_axes, shape.size());
    const std::int64_t item_size = count_between(data, batch_axes, data.size());
    Integers starts(element_count(shape));
    auto index = exact_integers(call, 1).begin();
    for (std::int64_t item = 0; item * tuples < std::ssize(starts); ++item) {
      for (std::int64_t& start : std::span(starts).subspan(item * tuples, tuples)) {
        start = item * item_size;
        for (std::int64_t axis = batch_axes; axis < batch_axes + depth; ++axis) {
          start += normalize_index(*index++, data[axis]) * strides[axis];
        }
      }
    }
    shape.insert(shape.end(), data.begin() + batch_axes + depth, data.end());
    return {std::move(starts), count_between(data, batch_axes + depth, data.size()), shape};
  }
};

Outputs gather_nd(const Call& call) {
  const Value& x = call.streamed(0);
  const Slices slices = Slices::of(call, call.node.integer_or("batch_dims", 0));
  Value y = blank(x.type, slices.shape);
  for (std::int64_t i = 0; i < std::ssize(slices.starts); ++i) {
    copy_run(y, i * slices.length, x, slices.starts[i], slices.length);
  }
  return only(std::move(y));
}

Outputs scatter_nd(const Call& call) {
  const Slices slices = Slices::of(call, 0);
  check_shape(&call.input(2), "updates", slices.shape);
  return only(scattered(call, call.input(0), call.input(2), slices.starts, slices.length));
}

Outputs tensor_scatter(const Call& call) {
  Value y = call.input(0);
  forget_range(y);
  const Value& update = call.input(1);
  const std::size_t axis = normalize_axis(call.node.integer("axis"), y.shape.size());
  if (axis == 0) fail("the sequence cannot be the batch axis");
  const std::int64_t capacity = y.shape[axis];
  Shape expected = y.shape;
  if (update.shape.size() == expected.size()) {
    expected[axis] = std::min(update.shape[axis], capacity);
  }
  if (update.shape != expected) {
    fail("an update of {} does not fit a cache of {}", to_string(update.shape), to_string(y.shape));
  }
  const std::string& mode = call.node.word("mode");
  if (mode != "linear" && mode != "circular") fail("there is no mode '{}'", mode);
  const Integers starts =
      call.optional_input(2) == nullptr ? Integers(y.shape[0]) : exact_integers(call, 2);
  if (std::ssize(starts) != y.shape[0]) fail("each item needs a write index");
  if (update.size() == 0) return only(std::move(y));

  const std::int64_t length = expected[axis];
  const std::int64_t lines = count_between(y.shape, 1, axis);
  const std::int64_t inner = count_between(y.shape, axis + 1, y.shape.size());
  for (std::int64_t item = 0; item < y.shape[0]; ++item) {
    if (mode == "linear" && (starts[item] < 0 || starts[item] > capacity - length)) {
      fail("writing {} places from {} on leaves a cache of {}", length, starts[item], capacity);
    }
    const std::int64_t start = (starts[item] % capacity + capacity) % capacity;
    const std::int64_t before_end = std::min(length, capacity - start);
    for (std::int64_t line = item * lines; line < (item + 1) * lines; ++line) {
      copy_run(y, (line * capacity + start) * inner, update, line * length * inner,
               before_end * inner);
      copy_run(y, line * capacity * inner, update, (line * length + before_end) * inner,
               (length - before_end) * inner);
    }
  }
  return only(std::move(y));
}

}  // namespace

std::span<const Operator> gathering_operators() {
  static constexpr std::array table{
      Operator{"Gather", 1, gather},
      Operator{"GatherElements", 11, gather_elements},
      Operator{"GatherND", 11, gather_nd},
      Operator{"Compress", 9, compress},
      Operator{"ai.onnx.ml.ArrayFeatureExtractor", 1, array_feature_extractor},
      Operator{"Scatter", 9, scatter_elements},
      Operator{"ScatterElements", 11, scatter_elements},
      Operator{"ScatterND", 11, scatter_nd},
      Operator{"TensorScatter", 24, tensor_scatter},
  };
  return table;
}

}  // namespace plumb::reference
