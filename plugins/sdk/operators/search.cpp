#include <algorithm>
#include <utility>

#include "plugins/sdk/operators/tables.h"

namespace plumb::sdk {
namespace {

using enum ElementType;

void non_zero(Call& call) {
  const Value& x = call.input(0);
  const Value found = positions_where(call, x != 0);
  const auto by_axis = [&](const Shape& numbers) { return upload(call, numbers).along(0, 2); };
  emit(call, 0, i64, found / by_axis(row_major_strides(x.shape)) % by_axis(x.shape));
}

Value inverse_of(const Call& call, const Value& order, const Expression& values) {
  Value inverse = allocate(call, i64, order.shape);
  scatter(call, inverse, order, values);
  return inverse;
}

// For each row, how many come before it: each pair is compared where it first differs.
Value ranks_of(const Call& call, const Value& rows) {
  const auto [count, width] = extents<2>(rows);
  const auto is_less = [](const Expression& a, const Expression& b) {
    return a < b || (is_nan(b) && !is_nan(a));
  };
  const Expression own = View(rows).repeated(1);
  const Shape pairs{count, count, width};
  // Twice the column, and one more unless the other row is the lesser there.
  const Expression twice = 2 * coordinate(pairs, 2);
  const Expression tie = 2 * width + (coordinate(pairs, 1) >= coordinate(pairs, 0)).as(i64);
  const Value verdicts =
      reduce(call, op_minimum,
             where(is_less(rows, own), twice, where(is_less(own, rows), twice + 1, tie)), {2});
  return reduce(call, op_add, 1 - verdicts % 2, {1}).reshaped({count});
}

// With many rows, one stable sort for each column, the last first.
Value lexicographic_order(const Call& call, const Value& rows) {
  const auto [count, width] = extents<2>(rows);
  constexpr std::int64_t most_compared = 32;
  if (count <= most_compared && width > 2)
    return inverse_of(call, ranks_of(call, rows), coordinate({count}, 0));
  Value order = compute(call, coordinate({count}, 0));
  for (std::int64_t column = width; column-- > 0;) {
    order = compute(call, fetch(order, sorting_order(call, fetch(rows, order * width + column))));
  }
  return order;
}

void unique(Call& call) {
  const Value x = call.node.has("axis") ? call.input(0) : call.input(0).reshaped({-1});
  const std::size_t axis = axis_in(x.rank(), call.node.integer_or("axis", 0));
  const std::int64_t count = x.shape[axis];
  const std::int64_t width = size_between(x.shape, 0, axis) * size_between(x.shape, axis + 1);
  const Value rows =
      compute(call, View(x).transposed(moving_axis(x.rank(), axis, 0))).reshaped({count, width});
  const Value order = lexicographic_order(call, rows);

  const Expression i = coordinate(rows.shape, 0);
  const auto row = [&](const Expression& at) {
    return fetch(rows, fetch(order, at) * width + coordinate(rows.shape, 1));
  };
  const Value differences = reduce(call, op_add, row(i) != row(i - 1), {1}).reshaped({count});
  const Value opens_group = compute(call, i64, differences > 0 || coordinate(order.shape, 0) == 0);
  const Value starts = positions_where(call, opens_group);
  const Expression group = coordinate(starts.shape, 0);
  const Value listed = call.node.integer("sorted") != 0 ? compute(call, group)
                                                        : sorting_order(call, fetch(order, starts));

  const Value firsts = compute(call, fetch(order, fetch(starts, listed)));
  emit(call, invoke(call, "Gather", {x, firsts}, {{"axis", static_cast<std::int64_t>(axis)}})[0]);
  emit(call, 1, i64, firsts);
  const Expression places =
      fetch(inverse_of(call, listed, group), running(call, op_add, opens_group, 0) - 1);
  emit(call, 2, i64, inverse_of(call, order, places));
  emit(call, 3, i64,
       where(listed + 1 < starts.size(), fetch(starts, listed + 1), count) - fetch(starts, listed));
}

// How often each of the n-grams, a matrix of their items, occurs in each row.
Expression occurrences(const Call& call, const Value& rows, const Value& grams) {
  const std::int64_t n = grams.shape[1];
  const std::int64_t length = rows.shape[1];
  const std::int64_t most_skipped = n == 1 ? 0 : call.node.integer("max_skip_count");
  Expression counts = 0;
  for (std::int64_t step = 1; step <= most_skipped + 1 && (n - 1) * step < length; ++step) {
    const auto item_matches = [&](std::int64_t i) {
      return View(rows).sliced(1, i * step, length - (n - 1) * step).repeated(2) ==
             View(grams).at(1, i);
    };
    Expression matches = item_matches(0);
    for (std::int64_t i = 1; i < n; ++i) matches = matches && item_matches(i);
    counts = counts + reduce(call, op_add, matches, {1}).reshaped({rows.shape[0], grams.shape[0]});
  }
  return counts;
}

void count_ngrams(Call& call) {
  const Node& node = call.node;
  const Value& x = call.input(0);
  expect_rank(x, 1, 2);
  const Value rows = x.reshaped({size_between(x.shape, 0, x.rank() - 1), x.shape.back()});
  const Integers& starts = node.integers("ngram_counts");
  const Integers& columns = node.integers("ngram_indexes");
  const View pool = upload(call, node.integers("pool_int64s"));
  Shape shape = x.shape;
  shape.back() = columns.empty() ? 0 : std::ranges::max(columns) + 1;
  const Value counts = fresh(call, f32, Expression(0).expanded(shape));
  std::int64_t first = 0;
  for (std::int64_t n = 1; n <= std::ssize(starts); ++n) {
    const std::int64_t items = (n < std::ssize(starts) ? starts[n] : pool.shape[0]) - starts[n - 1];
    const View targets =
        View(upload(call, columns)).sliced(0, std::exchange(first, first + items / n), items / n);
    if (n < node.integer("min_gram_length") || n > node.integer("max_gram_length")) continue;
    const Value grams =
        compute(call, pool.sliced(0, starts[n - 1], items)).reshaped({items / n, n});
    scatter(call, counts, coordinate(rows.shape, 0) * shape.back() + targets,
            occurrences(call, rows, grams));
  }
  const std::string& mode = node.word("mode");
  const Expression frequency = mode == "IDF" ? min(counts, 1) : counts;
  if (mode == "TF" || !node.has("weights")) return emit(call, 0, f32, frequency);
  emit(call, 0, f32,
       frequency * fetch(upload(call, node.reals("weights")), coordinate({shape.back()}, 0)));
}

constexpr std::array table{
    Operator{"NonZero", non_zero},
    Operator{"TfIdfVectorizer", count_ngrams},
    Operator{"Unique", unique},
};

}  // namespace

Operators search_operators() { return table; }

}  // namespace plumb::sdk
