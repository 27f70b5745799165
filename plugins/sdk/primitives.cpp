#include "plugins/sdk/primitives.h"

#include <algorithm>

#include "models/schema.h"
#include "plugins/sdk/layouts.h"
#include "plugins/sdk/lowering.h"
#include "plugins/sdk/narrow_types.h"

namespace plumb::sdk {
namespace {

using enum ElementType;

// Computes the term, and turns it into a load of the result for all who share it.
void settle(const Call& call, Term& term) {
  const Value value = fresh(call, term.domain, Expression(term));
  term = {op_load, term.domain, term.shape, {}, value};
}

// A part that repeats many times, such as a factor for each channel, is cheaper computed once.
void settle_repeating(const Call& call, Term& term, std::int64_t count,
                      std::vector<const Term*>& seen) {
  if (term.arguments.empty() || std::ranges::contains(seen, &term)) return;
  seen.push_back(&term);
  if (element_count(term.shape) * 8 <= count) return settle(call, term);
  for (const auto& argument : term.arguments) settle_repeating(call, *argument, count, seen);
}

// Computes parts of the term until the rest fits one formula.
void prepare(const Call& call, Term& root, std::int64_t count) {
  constexpr std::int64_t worth_a_launch = 16384;
  std::vector<const Term*> seen;
  if (count >= worth_a_launch) settle_repeating(call, root, count, seen);
  while (load_of(root) > 1) {
    Term* part = &root;
    while (load_of(*part) > 1) {
      part = std::ranges::max(part->arguments, {}, [](const auto& x) { return load_of(*x); }).get();
    }
    settle(call, *part);
  }
}

// The view that the expression only reads, if that is all it does.
const View* plain_operand(ElementType type, const Expression& values) {
  const Term& term = *values.term();
  if (term.operation != op_load || !term.view) return nullptr;
  return term.view->value.type == type && term.shape == values.shape() ? &*term.view : nullptr;
}

std::optional<Value> whole_operand(ElementType type, const Expression& values) {
  const View* view = plain_operand(type, values);
  if (view == nullptr || view->offset != 0 || element_count(view->shape) != view->value.size() ||
      !is_row_major(*view)) {
    return std::nullopt;
  }
  return view->value.reshaped(view->shape);
}

// The values without a copy, in any layout.
std::optional<Value> shared_operand(const Call& call, ElementType type, const Expression& values) {
  if (std::optional<Value> same = whole_operand(type, values)) return same;
  const View* view = call.backend.keeps_layouts() ? plain_operand(type, values) : nullptr;
  if (view == nullptr || element_count(view->shape) == 0) return std::nullopt;
  return alias(call, in_memory(*view));
}

// Whether a reader may as well see the numbers before they are rounded or wrapped to the type.
bool may_stay_wide(const Call& call, ElementType type) {
  if (type == boolean || type == domain_of(type)) return true;
  return (type == f16 || type == bf16) && !call.node.op.starts_with("Cast");
}

Expression identity_of(Operation operation, ElementType domain) {
  if (operation == op_add || operation == op_multiply) return operation == op_add ? 0 : 1;
  if (is_real(domain)) return operation == op_minimum ? infinity : -infinity;
  const IntegerRange range = range_of(domain);
  return static_cast<std::int64_t>(operation == op_minimum ? range.max : range.min);
}

// Over the axes from `first` up to `end`.
Value accumulate(const Call& call, Operation operation, const Value& x, std::size_t first,
                 std::size_t end, bool keeps_all) {
  const std::span<const std::int64_t> extents(x.shape);
  const std::int64_t length = element_count(extents.subspan(first, end - first));
  Shape shape = x.shape;
  if (!keeps_all) std::fill(shape.begin() + first, shape.begin() + end, 1);
  if (length == 1) return x;
  if (x.size() == 0) return fresh(call, x.type, identity_of(operation, x.type).expanded(shape));
  Value y = allocate(call, x.type, shape);
  call.backend.accumulate(call, {operation, keeps_all, element_count(extents.first(first)), length,
                                 element_count(extents.subspan(end)), x, y});
  return y;
}

}  // namespace

Value allocate(const Call& call, ElementType type, const Shape& shape) {
  return {type, shape, call.backend.allocate(type, shape)};
}

Value upload(const Call& call, const Tensor& host) {
  return {host.type(), host.shape(), call.backend.attach(host, Backend::Role::constant, 0)};
}

Value upload(const Call& call, const Integers& list) {
  return upload(call, Tensor::from_integers(i64, {std::ssize(list)}, list));
}

Value upload(const Call& call, const std::vector<float>& list) {
  return upload(call, Tensor::from_reals(f32, {std::ssize(list)},
                                         std::vector<double>(list.begin(), list.end())));
}

void assign(const Call& call, const View& target, const Expression& values) {
  const ElementType type = target.value.type;
  const std::int64_t count = element_count(target.shape);
  if (count == 0) return;
  if (is_packed(type)) {
    if (count != target.value.size()) fail("{} can only be written whole", name_of(type));
    const Value codes = allocate(call, u8, target.value.shape);
    View places = target;
    places.value = codes;
    assign(call, places, encode(type, values));
    return assign(call, bytes_of(target.value), packed(type, codes));
  }
  if (is_narrow(type)) {
    View codes = target;
    codes.value.type = u8;
    return assign(call, codes, encode(type, values));
  }
  const Expression stored = values.as(type);
  prepare(call, *stored.term(), count);
  call.backend.evaluate(call, store_formula(target, stored));
}

void scatter(const Call& call, const Value& target, const Expression& positions,
             const Expression& values) {
  const Expression at = positions.as(i64);
  const Expression stored = values.as(target.type);
  Term both{op_scatter,
            stored.domain(),
            broadcast(at.shape(), stored.shape()),
            {stored.term(), at.term()}};
  const std::int64_t count = element_count(both.shape);
  if (count == 0 || target.size() == 0) return;
  prepare(call, both, count);
  call.backend.evaluate(call, scatter_formula(target, at, stored));
}

Value fresh(const Call& call, ElementType type, const Expression& values) {
  Value value = allocate(call, type, values.shape());
  assign(call, value, values);
  return value;
}

Value compute(const Call& call, ElementType type, const Expression& values) {
  const std::optional<Value> same = whole_operand(type, values);
  return same ? *same : fresh(call, type, values);
}

Value compute(const Call& call, const Expression& values) {
  return compute(call, values.domain(), values);
}

Value held(const Call& call, ElementType type, const Expression& values) {
  if (const std::optional<Value> same = shared_operand(call, type, values)) return *same;
  const bool free = call.backend.keeps_layouts() && !is_narrow(type);
  const Integers order = free ? leading_order(values) : Integers{};
  if (order.empty()) return fresh(call, type, values);
  const View view = allocate_in_order(call, type, values.shape(), order);
  assign(call, view, values);
  return alias(call, view);
}

Value deferred(ElementType type, const Expression& values) {
  return {type, values.shape(), std::make_shared<DeferredBuffer>(values.as(type))};
}

void emit(Call& call, std::size_t index, ElementType type, const Expression& values) {
  if (!call.node.has_output(index)) return;
  if (const std::optional<Value> same = call.is_graph_output(index)
                                            ? whole_operand(type, values)
                                            : shared_operand(call, type, values)) {
    call.outputs[index] = *same;
  } else if (call.may_defer && may_stay_wide(call, type) && load_of(*values.term()) < 1) {
    call.outputs[index] = deferred(type, values);
  } else {
    assign(call, output_like(call, index, type, values.shape(), values), values);
  }
}

void emit(Call& call, const Expression& values) { emit(call, 0, call.type(0), values); }

Value reduce(const Call& call, Operation operation, const Expression& x, const Integers& axes) {
  Value result = compute(call, x);
  const auto is_reduced = [&](std::size_t axis) {
    return result.shape[axis] == 1 || std::ranges::contains(axes, axis);
  };
  for (std::size_t end = result.rank(); end > 0;) {
    std::size_t first = end;
    while (first > 0 && is_reduced(first - 1)) --first;
    result = accumulate(call, operation, result, first, end, false);
    end = first - (first > 0 ? 1 : 0);
  }
  return result;
}

Value running(const Call& call, Operation operation, const Expression& x, std::size_t axis) {
  return accumulate(call, operation, compute(call, x), axis, axis + 1, true);
}

Value locate(const Call& call, Operation extreme, const Expression& x, std::size_t axis,
             bool last) {
  const Value values = compute(call, x);
  const Integers axes{static_cast<std::int64_t>(axis)};
  const Expression hit = values == reduce(call, extreme, values, axes) || is_nan(values);
  // Indices that f32 holds are handled twice as fast there.
  const Expression index =
      coordinate(values.shape, axis).as(values.shape[axis] < 1 << 24 ? f32 : i64);
  return compute(call, i64,
                 reduce(call, last ? op_maximum : op_minimum,
                        where(hit, index, last ? 0 : values.shape[axis]), axes));
}

std::vector<Value> invoke(const Call& call, const std::string& op, std::vector<Value> inputs,
                          Attributes attributes, std::size_t outputs) {
  constexpr int newest_opset = 1000;
  const Node node{.op = op,
                  .outputs = std::vector<std::string>(outputs, op),
                  .attributes = std::move(attributes),
                  .schema = &schema_of(op, newest_opset)};
  std::any state;
  Call inner{call.backend, call.run, node, state};
  inner.memo = call.memo;
  inner.inputs.reserve(inputs.size());
  for (Value& input : inputs) inner.inputs.push_back(input.buffer ? &input : nullptr);
  inner.outputs.resize(outputs);
  const Operator* found = call.backend.find(op);
  if (found == nullptr) fail("{} is not implemented", op);
  inner.may_defer = found->pointwise;
  found->run(inner);
  return std::move(inner.outputs);
}

Value product(const Call& call, const Expression& a, const Expression& b) {
  return invoke(call, "MatMul", {held(call, a.domain(), a), held(call, a.domain(), b)})[0];
}

Value sorting_order(const Call& call, const Expression& keys, bool descending) {
  return invoke(call, "TopK", {compute(call, keys), upload(call, Integers{keys.shape().back()})},
                {{"largest", std::int64_t{descending ? 1 : 0}}}, 2)[1];
}

Value positions_where(const Call& call, const Expression& condition) {
  const Value flags = compute(call, i64, condition).reshaped({-1});
  const Value counts = running(call, op_add, flags, 0);
  const std::int64_t total = read_integer(call, fetch(counts, flags.size() - 1));
  Value positions = allocate(call, i64, {total});
  scatter(call, positions, flags * counts - 1, coordinate(flags.shape, 0));
  return positions;
}

Shape joined_shape(std::span<const Value> parts, std::size_t axis) {
  Shape shape = parts.front().shape;
  for (const Value& part : parts.subspan(1)) {
    Shape expected = shape;
    if (part.rank() == shape.size()) expected.at(axis) = part.shape[axis];
    if (part.shape != expected)
      fail("cannot join {} to {}", to_string(part.shape), to_string(shape));
    shape[axis] += part.shape[axis];
  }
  return shape;
}

void join_into(const Call& call, const Value& target, std::span<const Value> parts,
               std::size_t axis) {
  if (is_packed(target.type)) {
    const Value wide = allocate(call, domain_of(target.type), target.shape);
    join_into(call, wide, parts, axis);
    return assign(call, target, wide);
  }
  std::int64_t first = 0;
  for (const Value& part : parts) {
    assign(call, View(target).sliced(axis, first, part.shape[axis]), part);
    first += part.shape[axis];
  }
}

Value joined(const Call& call, const std::vector<Value>& parts, std::size_t axis) {
  Value whole = allocate(call, parts.front().type, joined_shape(parts, axis));
  join_into(call, whole, parts, axis);
  return whole;
}

std::int64_t read_integer(const Call& call, const Expression& x) {
  const Value value = compute(call, i64, x);
  return call.backend.read(value).integers().at(0);
}

}  // namespace plumb::sdk
