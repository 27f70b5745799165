#include "plugins/sdk/narrow_types.h"
#include "plugins/sdk/operators/tables.h"

namespace plumb::sdk {
namespace {

using enum ElementType;

// An index that is out of range gives a position far before the start, so it reads 0 and writes
// nothing. A device cannot refuse it without waiting for its kernels.
Expression offset_of(const Expression& index, std::int64_t length, std::int64_t stride) {
  // Without a sign, what is negative is larger than any length.
  const Expression given = index.as(i64).as(u64);
  const Expression wrapped = min(given, given + length);
  return where(wrapped < length, stride == 1 ? wrapped : wrapped * stride, nowhere).as(i64);
}

void gather_along(Call& call, const Value& x, std::size_t axis, const Value& indices) {
  const std::int64_t inner = size_between(x.shape, axis + 1);
  const Shape flat{size_between(x.shape, 0, axis), indices.size(), inner};
  Shape shape = x.shape;
  shape.insert_range(shape.erase(shape.begin() + axis), indices.shape);
  const Expression line = coordinate(flat, 0) * (x.shape[axis] * inner) +
                          offset_of(indices.reshaped({flat[1], 1}), x.shape[axis], inner);
  assign(call, call.output(0, x.type, shape).reshaped(flat), fetch(x, line + coordinate(flat, 2)));
}

void gather(Call& call) {
  gather_along(call, call.input(0), axis_in(call.input(0).rank(), call.node.integer("axis")),
               call.input(1));
}

void extract_features(Call& call) {
  const Value& x = call.input(0);
  expect_rank(x, 1);
  const Value rows = x.rank() == 1 ? x.reshaped({1, x.size()}) : x;
  gather_along(call, rows, rows.rank() - 1, call.input(1).reshaped({-1}));
}

void compress(Call& call) {
  const Value x = call.node.has("axis") ? call.input(0) : call.input(0).reshaped({-1});
  gather_along(call, x, axis_in(x.rank(), call.node.integer_or("axis", 0)),
               positions_where(call, call.input(1)));
}

Expression element_positions(const Call& call) {
  const Value& indices = call.input(1);
  View lines = call.input(0);
  expect_rank(indices, lines.shape.size(), lines.shape.size());
  const std::size_t axis = axis_in(indices.rank(), call.node.integer("axis"));
  const Expression along = offset_of(indices, lines.shape[axis], lines.strides[axis]);
  lines.shape = indices.shape;
  lines.strides[axis] = 0;
  return position(lines) + along;
}

void gather_elements(Call& call) { emit(call, fetch(call.input(0), element_positions(call))); }

// Each last-axis row of the indices names a slice of the data.
Expression slice_positions(const Call& call) {
  const Value& x = call.input(0);
  const Value& indices = call.input(1);
  const std::size_t batch_axes = axis_in(indices.rank(), call.node.integer_or("batch_dims", 0));
  const std::size_t first_kept = batch_axes + indices.shape.back();
  expect_rank(x, first_kept);
  const Shape kept(x.shape.begin() + first_kept, x.shape.end());
  const Shape batch(x.shape.begin(), x.shape.begin() + batch_axes);
  const std::size_t rank = indices.rank() - 1 + kept.size();
  Shape rows(indices.shape.begin(), indices.shape.end() - 1);
  rows.resize(rank, 1);
  Expression start =
      position(Value{i64, batch}.along(0, rank)).expanded(rows) * size_between(x.shape, batch_axes);
  rows.push_back(indices.shape.back());
  for (std::size_t axis = batch_axes; axis < first_kept; ++axis) {
    start = start +
            offset_of(
                View(indices.reshaped(rows)).at(rank, static_cast<std::int64_t>(axis - batch_axes)),
                x.shape[axis], size_between(x.shape, axis + 1));
  }
  return start + position(Value{i64, kept});
}

void gather_slices(Call& call) { emit(call, fetch(call.input(0), slice_positions(call))); }

Operation reduction_named(const std::string& name) {
  if (name == "add") return op_add;
  if (name == "mul") return op_multiply;
  if (name == "min") return op_minimum;
  if (name == "max") return op_maximum;
  fail("reduction cannot be '{}'", name);
}

// Sorting puts the updates of one element side by side, where a scan combines them. That needs
// no atomic operation, and gives the same sums in every run.
void scatter_reducing(const Call& call, const Value& y, const Expression& positions,
                      const Value& updates, Operation operation) {
  const Value unsorted = compute(call, positions).reshaped({-1});
  if (call.backend.combine_at(call, {operation, unsorted, updates, y})) return;
  const Value order = sorting_order(call, unsorted);
  const Value targets = compute(call, fetch(unsorted, order));
  const Expression i = coordinate(order.shape, 0);
  Value totals = compute(call, fetch(updates, order));
  for (std::int64_t reach = 1; reach < order.size(); reach *= 2) {
    totals = compute(call, where(i >= reach && fetch(targets, i - reach) == targets,
                                 operate(operation, {fetch(totals, i - reach), totals}), totals));
  }
  const Expression is_last = i == order.size() - 1 || fetch(targets, i + 1) != targets;
  scatter(call, y, where(is_last, targets, -1),
          operate(operation, {fetch(call.input(0), targets), totals}));
}

void emit_scattered(Call& call, const Expression& positions, const Value& updates) {
  expect_shape(updates, positions.shape());
  const Value& y = call.output(0, call.type(0), call.input(0).shape);
  assign(call, y, call.input(0));
  const std::string reduction = call.node.word_or("reduction", "none");
  if (reduction == "none") return scatter(call, y, positions, updates);
  scatter_reducing(call, y, positions, updates, reduction_named(reduction));
}

void scatter_elements(Call& call) { emit_scattered(call, element_positions(call), call.input(2)); }
void scatter_slices(Call& call) { emit_scattered(call, slice_positions(call), call.input(2)); }

void update_cache(Call& call) {
  const Value& cache = call.input(0);
  const Value& update = call.input(1);
  expect_rank(update, cache.rank(), cache.rank());
  const std::size_t axis = axis_in(cache.rank(), call.node.integer("axis"));
  View lines = cache;
  lines.shape[axis] = update.shape[axis];
  expect_shape(update, lines.shape);
  lines.shape[axis] = 1;
  const Expression place = coordinate(update.shape, axis);
  Expression at = call.has_input(2) ? place + call.input(2).along(0, cache.rank()) : place;
  if (call.node.word("mode") == "circular") at = modulo(at, cache.shape[axis]);
  const Expression offset = where(place < cache.shape[axis] && within(at, cache.shape[axis]),
                                  at * lines.strides[axis], nowhere);
  const Value& y = call.output(0, cache.type, cache.shape);
  const Value target = is_narrow(y.type) ? allocate(call, domain_of(y.type), y.shape) : y;
  assign(call, target, cache);
  scatter(call, target, position(lines) + offset, update);
  if (is_narrow(y.type)) assign(call, y, target);
}

void reverse_sequence(Call& call) {
  const Value& x = call.input(0);
  const std::size_t time = axis_in(x.rank(), call.node.integer("time_axis"));
  const Expression length =
      call.input(1).along(axis_in(x.rank(), call.node.integer("batch_axis")), x.rank());
  const Expression t = coordinate(x.shape, time);
  emit(call, fetch(x, position(x) + where(t < length, length - 1 - 2 * t, 0) *
                                        size_between(x.shape, time + 1)));
}

constexpr std::array table{
    Operator{"Compress", compress},
    Operator{"Gather", gather},
    Operator{"GatherElements", gather_elements},
    Operator{"GatherND", gather_slices},
    Operator{"ReverseSequence", reverse_sequence},
    Operator{"Scatter", scatter_elements},
    Operator{"ScatterElements", scatter_elements},
    Operator{"ScatterND", scatter_slices},
    Operator{"TensorScatter", update_cache},
    Operator{"ai.onnx.ml.ArrayFeatureExtractor", extract_features},
};

}  // namespace

Operators indexing_operators() { return table; }

}  // namespace plumb::sdk
