#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "reference/indexing.h"
#include "reference/rows.h"

namespace plumb::reference {
namespace {

// Orders the first of a line's elements as TopK does: by value with NaN largest, and the lower
// index first.
void sort_positions(const Value& values, bool largest, Integers& positions, std::size_t count) {
  const auto sort_by = [&](auto less) {
    std::ranges::partial_sort(positions, positions.begin() + count,
                              [&](std::int64_t i, std::int64_t j) {
                                return less(i, j) ? !largest : less(j, i) ? largest : i < j;
                              });
  };
  if (!is_real(values.type)) return sort_by([&](auto i, auto j) { return values.less(i, j); });
  sort_by([&x = values.reals](auto i, auto j) {
    return x[i] < x[j] || (!std::isnan(x[i]) && std::isnan(x[j]));
  });
}

Integers positions_on(const Lines& lines, std::int64_t line) {
  Integers positions(lines.length);
  const std::int64_t first = lines.position(line, 0);
  for (std::int64_t i = 0; i < lines.length; ++i) positions[i] = first + i * lines.step;
  return positions;
}

// With sorted=0 any order is right, so long as values and indices share it.
Choice any_order(const Lines& lines, bool largest, const Value& own_indices) {
  return [=](std::span<Value* const> answers) {
    Value* values = answers[0];
    Value* indices = answers.size() > 1 ? answers[1] : nullptr;
    Integers order(lines.count * lines.length);
    for (std::int64_t line = 0; line < lines.count; ++line) {
      Integers own = positions_on(lines, line);
      Integers given = own;
      if (indices == nullptr) {
        sort_positions(*values, largest, given, own.size());
      } else {
        // The same set of indices pairs up once both sides are sorted.
        sort_positions(own_indices, false, own, own.size());
        sort_positions(*indices, false, given, own.size());
      }
      for (std::size_t i = 0; i < own.size(); ++i) order[own[i]] = given[i];
    }
    for (Value* answer : {values, indices}) {
      if (answer != nullptr) *answer = answer->gather(order, answer->shape);
    }
  };
}

// The places in a row among which the first `count` must be. Each of so many parts has an element
// that is no worse than the worst of their peaks.
void shortlist(const Row& row, std::int64_t length, std::int64_t count, bool largest,
               Integers& places) {
  const double sign = largest ? 1 : -1;
  const std::int64_t part = length / std::max<std::int64_t>(count, 1);
  double worst = row.reals.empty() || part < 16 || count == 0 ? not_a_number : infinity;
  for (std::int64_t k = 0; k < count && !std::isnan(worst); ++k) {
    const double peak =
        Row{row.reals.subspan(k * part, k + 1 == count ? length - k * part : part)}.peak(sign);
    worst = peak > worst ? worst : peak;
  }
  places.clear();
  if (std::isnan(worst)) {
    places.resize(length);
    std::ranges::iota(places, 0);
    return;
  }
  for_each_strip(length, [&](std::size_t first, std::size_t size) {
    std::array<char, strip_length> room;
    in_lanes(size, [=, x = &row.reals[first], to = room.data()](std::size_t i) {
      to[i] = sign * x[i] >= worst ? 1 : 0;
    });
    const std::string_view marks(room.data(), size);
    for (std::size_t at = 0; (at = marks.find(char{1}, at)) != std::string_view::npos; ++at) {
      places.push_back(first + at);
    }
  });
}

// Exact, ties included. The standard is silent on NaN.
Outputs top_k(const Call& call) {
  const Value& x = call.input(0);
  const Integers count =
      call.node.version() < 10 ? Integers{call.node.integer("k")} : call.input(1).integers;
  for (const Value* operand : call.inputs) {
    if (operand != nullptr) call.needs_exact(*operand);
  }
  const std::size_t axis = normalize_axis(call.node.integer("axis"), x.shape.size());
  if (count.size() != 1 || count[0] < 0 || count[0] > x.shape[axis]) {
    fail("K must be one number between 0 and {}", x.shape[axis]);
  }
  const bool largest = call.node.integer_or("largest", 1) != 0;
  Shape shape = x.shape;
  shape[axis] = count[0];
  const Rows rows(x, axis, axis + 1);
  const auto from = Lines::along(x.shape, axis, axis + 1);
  const auto to = Lines::along(shape, axis, axis + 1);

  Value indices = Value::zeros(ElementType::i64, shape);
  Integers chosen(indices.size());
  Integers order;
  for (std::int64_t line = 0; line < from.count; ++line) {
    shortlist(rows[line], from.length, to.length, largest, order);
    const std::int64_t first = from.position(line, 0);
    for (std::int64_t& place : order) place = first + place * from.step;
    const bool has_nan = std::ranges::any_of(order, [&](std::int64_t i) { return x.is_nan(i); });
    sort_positions(x, largest, order, to.length);
    for (std::int64_t i = 0, at = to.position(line, 0); i < to.length; ++i, at += to.step) {
      chosen[at] = order[i];
      indices.integers[at] = (order[i] - first) / from.step;
      if (has_nan) indices.leave_undefined(at);
    }
  }
  Outputs outputs = only(x.gather(chosen, shape));
  outputs[0].bound = indices.bound;
  outputs.push_back(std::move(indices));
  if (call.node.integer_or("sorted", 1) == 0) {
    offer_choice(outputs, {0, 1}, any_order(to, largest, outputs[1]));
  }
  return outputs;
}

Outputs non_zero(const Call& call) {
  const Value& x = call.input(0);
  call.needs_exact(x);
  if (x.shape.empty()) call.undecidable("the standard and the runtimes disagree on a scalar");
  const auto is_set = [&](std::size_t i) {
    return x.reals.empty() ? x.integers[i] != 0 : x.reals[i] != 0;
  };
  std::int64_t found = 0;
  for (std::size_t i = 0; i < x.size(); ++i) found += is_set(i) ? 1 : 0;
  Value y = Value::zeros(ElementType::i64, {std::ssize(x.shape), found});
  Integers index(x.shape.size());
  for (std::int64_t i = 0, column = 0; column < found; ++i, step_index(index, x.shape)) {
    if (!is_set(i)) continue;
    for (std::size_t axis = 0; axis < index.size(); ++axis) {
      y.integers[axis * found + column] = index[axis];
    }
    ++column;
  }
  return only(std::move(y));
}

Value index_list(Integers indices) {
  return {.type = ElementType::i64, .shape = {std::ssize(indices)}, .integers = std::move(indices)};
}

// Exact. The standard is silent on NaN.
Outputs unique(const Call& call) {
  Value x = call.input(0);
  call.needs_exact(x);
  if (std::ranges::any_of(x.reals, [](double number) { return std::isnan(number); })) {
    call.undecidable("the standard does not say whether NaN equals NaN");
    std::ranges::replace_if(x.reals, [](double number) { return std::isnan(number); }, infinity);
  }
  if (!call.node.has("axis")) x.shape = {element_count(x.shape)};
  const std::size_t axis = normalize_axis(call.node.integer_or("axis", 0), x.shape.size());
  Integers other_axes = axes_between(0, x.shape.size());
  other_axes.erase(other_axes.begin() + axis);
  const Rows slices(x, other_axes);
  const auto less = [&, &all = slices.value(), size = slices.length()](std::int64_t a,
                                                                       std::int64_t b) {
    if (size == 1 && !all.reals.empty()) return all.reals[a] < all.reals[b];
    for (std::int64_t i = 0; i < size; ++i) {
      if (all.less(a * size + i, b * size + i)) return true;
      if (all.less(b * size + i, a * size + i)) return false;
    }
    return false;
  };
  Integers order = axes_between(0, x.shape[axis]);
  std::ranges::stable_sort(order, less);

  Integers firsts;
  Integers first_of(order.size());
  for (const std::int64_t slice : order) {
    if (firsts.empty() || less(firsts.back(), slice)) firsts.push_back(slice);
    first_of[slice] = firsts.back();
  }
  if (call.node.integer("sorted") == 0) std::ranges::sort(firsts);
  Integers inverse(order.size());
  Integers counts(firsts.size());
  for (std::int64_t k = 0; k < std::ssize(firsts); ++k) inverse[firsts[k]] = k;
  for (std::size_t i = 0; i < inverse.size(); ++i) ++counts[inverse[i] = inverse[first_of[i]]];

  const auto lines = Lines::along(x.shape, axis, axis + 1);
  Shape shape = x.shape;
  shape[axis] = std::ssize(firsts);
  Integers chosen;
  chosen.reserve(element_count(shape));
  for (std::int64_t block = 0; std::cmp_less(block, x.size()); block += lines.length * lines.step) {
    for (const std::int64_t slice : firsts) {
      for (std::int64_t i = 0; i < lines.step; ++i)
        chosen.push_back(block + slice * lines.step + i);
    }
  }
  Outputs outputs = only(x.gather(chosen, shape));
  for (Integers* list : {&firsts, &inverse, &counts})
    outputs.push_back(index_list(std::move(*list)));
  return outputs;
}

}  // namespace

std::span<const Operator> search_operators() {
  static constexpr std::array table{
      Operator{"TopK", 1, top_k},
      Operator{"NonZero", 9, non_zero},
      Operator{"Unique", 11, unique},
  };
  return table;
}

}  // namespace plumb::reference
