#include <array>

#include "reference/alternatives.h"
#include "reference/exponentials.h"
#include "reference/totals.h"
#include "reference/windows.h"

namespace plumb::reference {
namespace {

constexpr Reading noop_returns_input{
    "with noop_with_empty_axes the input is returned, without the step on each element", false};

Integers given_axes(const Call& call) {
  const Value* axes = call.optional_input(1);
  if (axes == nullptr) return call.node.integers_or("axes", {});
  call.needs_exact(*axes);
  return axes->integers;
}

// A global pool is a reduction over the spatial axes.
Integers reduced_axes(const Call& call) {
  const Shape& shape = call.unwidened(0).shape;
  if (call.node.op.starts_with("Global")) return axes_between(2, 2 + spatial(shape).size());
  Integers axes = given_axes(call);
  if (!axes.empty() || call.node.integer_or("noop_with_empty_axes", 0) != 0) return axes;
  return axes_between(0, shape.size());
}

struct Reduction {
  const Call& call;
  const Value& x;
  Rows rows;
  Shape shape;
  Summation summation;

  Reduction(const Call& of_call, const Value& data)
      : call(of_call),
        x(data),
        rows(x, reduced_axes(call)),
        shape(rows.reduced_shape(call.node.integer_or("keepdims", 1) != 0)),
        summation(call, x.type, rows.length()) {}

  template <class Reduce>
  [[nodiscard]] Value reals(Reduce reduce) const {
    Value y = bounded_zeros(x.type, shape);
    for (std::int64_t r = 0; r < rows.count(); ++r) store(y, r, reduce(rows[r]));
    return y;
  }

  // `finish` makes an Estimate of each row's Terms.
  template <class Finish>
  [[nodiscard]] Value totals(Finish finish) const {
    if (!x.bound.empty()) return reals([&](const Row& row) { return finish(row.terms()); });
    Value y = bounded_zeros(x.type, shape);
    double* sums = y.reals.data();
    double* magnitudes = y.bound.data();
    rows.add_up(sums, magnitudes);
    write_estimates(
        y.size(), [=](std::size_t r) { return finish(Terms{sums[r], magnitudes[r]}); }, sums,
        magnitudes);
    return y;
  }

  template <class Step>
  [[nodiscard]] Value integers(IntegerTotal start, Step step) const {
    Value y = Value::zeros(x.type, shape);
    const IntegerRange range = range_of(x.type);
    for (std::int64_t r = 0; r < rows.count(); ++r) {
      IntegerTotal total = start;
      for (const std::int64_t element : rows[r].integers) step(total, number_of(x.type, element));
      total.store(y, r, range);
      if (rows[r].largest_bound() > 0) y.leave_undefined(r);
    }
    return y;
  }

  // Nothing unless the magnitudes of each row add up to a number that the type and a double hold.
  [[nodiscard]] std::optional<Value> small_integer_sums() const {
    if (!x.bound.empty() || x.type == ElementType::u64) return std::nullopt;
    const double limit = std::min(static_cast<double>(range_of(x.type).max), 0x1p52);
    Value y = Value::zeros(x.type, shape);
    for (std::int64_t r = 0; r < rows.count(); ++r) {
      const auto [sum, magnitude] =
          sum_lanes<2>(rows.length(), [at = rows[r].integers.data()](std::size_t i) {
            const auto term = static_cast<double>(at[i]);
            return std::array{term, std::abs(term)};
          });
      if (magnitude > limit) return std::nullopt;
      y.integers[r] = static_cast<std::int64_t>(sum);
    }
    return y;
  }

  // Of x itself when p is 0, and otherwise of |x|^p.
  [[nodiscard]] Value sums(std::int64_t p) const {
    if (!is_real(x.type)) {
      if (auto y = p == 0 ? small_integer_sums() : std::nullopt) return std::move(*y);
      return integers(IntegerTotal::sum(), [p](IntegerTotal& total, WideInteger term) {
        p == 2 ? total.add_square(term) : total.add(p == 1 && term < 0 ? -term : term);
      });
    }
    const auto total = [own = summation](const Terms& terms) { return own.total(terms); };
    const auto of_powers = [&](const Row& row) {
      return total(row.powers(summation.precision, p));
    };
    Value y = p == 0 ? totals(total) : reals(of_powers);
    if (p <= 2 && has_exact_sums(call, x, rows.length(), p == 2)) y.bound.clear();
    return y;
  }
};

// A function of each sum. The standard does not say how its result becomes an integer.
template <class Finish>
Outputs finish_sums(const Call& call, std::int64_t p, Finish finish) {
  const ElementType type = call.unwidened(0).type;
  Value y = Reduction(call, call.streamed(0)).sums(p);
  if (!is_real(type)) y = as_f32_arithmetic(y);
  const Precision precision(call.profile(), y.type);
  y.bound.resize(y.size());
  for (std::size_t i = 0; i < y.size(); ++i) store(y, i, finish(precision, estimate_at(y, i)));
  if (is_real(type)) return only(std::move(y));
  Alternatives roundings;
  y = roundings.to_integers(y, type);
  return std::move(roundings).offered_with(std::move(y));
}

// The rounding of a sum in any order, relative to the sum of its magnitudes.
template <int p>
Outputs reduce_sum(const Call& call) {
  return only(Reduction(call, call.streamed(0)).sums(p));
}

Outputs lp_norm(const Call& call, std::int64_t p) {
  return finish_sums(call, p, [p](const Precision& precision, Estimate sum) {
    return sum.value == 0 && sum.bound == 0 ? sum
                                            : precision.power(sum, 1 / static_cast<double>(p));
  });
}

Outputs reduce_l2(const Call& call) { return lp_norm(call, 2); }
Outputs global_lp_pool(const Call& call) { return lp_norm(call, norm_order(call.node)); }

Outputs reduce_log_sum(const Call& call) {
  return finish_sums(call, 0,
                     [](const Precision& precision, Estimate sum) { return precision.log(sum); });
}

Outputs reduce_log_sum_exp(const Call& call) {
  const auto of = [&](const Value& x) {
    const Reduction reduction(call, x);
    Exponentials exponentials(reduction.summation.precision);
    return reduction.reals([&](const Row& row) { return exponentials.log_sum(row); });
  };
  const Value& x = call.streamed(0);
  if (is_real(x.type)) return only(of(x));
  Alternatives roundings;
  Value y = roundings.to_integers(of(as_f32_arithmetic(x)), x.type);
  return std::move(roundings).offered_with(std::move(y));
}

// A sum and a division. An integer mean that is not whole may be rounded either way.
Outputs reduce_mean(const Call& call) {
  const Reduction reduction(call, call.streamed(0));
  if (is_real(reduction.x.type)) {
    return only(reduction.totals(
        [own = reduction.summation](const Terms& terms) { return own.mean(terms); }));
  }
  const std::int64_t count = reduction.rows.length();
  Value y = reduction.sums(0);
  Alternatives roundings;
  for (std::size_t i = 0; i < y.size(); ++i) {
    if (count == 0) y.leave_undefined(i);
    if (y.bound_at(i) > 0) continue;
    const WideInteger sum = number_of(y.type, y.integers[i]);
    y.integers[i] = static_cast<std::int64_t>(sum / count);
    const WideInteger other = sum / count + (sum < 0 ? -1 : 1);
    if (sum % count != 0) roundings.allow_between(i, other, other);
  }
  return std::move(roundings).offered_with(std::move(y));
}

Outputs reduce_prod(const Call& call) {
  const Reduction reduction(call, call.streamed(0));
  if (!is_real(reduction.x.type)) {
    return only(reduction.integers(IntegerTotal::product(),
                                   [](IntegerTotal& total, WideInteger x) { total.multiply(x); }));
  }
  return only(reduction.reals([&](const Row& row) {
    Factors factors;
    for (std::size_t i = 0; i < row.reals.size(); ++i) factors.multiply(row[i]);
    return factors.product(reduction.summation);
  }));
}

// Exact: one of the inputs, or for none the opposite extreme. The standard is silent on NaN.
template <bool largest>
Outputs reduce_extreme(const Call& call) {
  const Reduction reduction(call, call.streamed(0));
  const ElementType type = reduction.x.type;
  constexpr double sign = largest ? 1 : -1;
  Value y = Value::zeros(type, reduction.shape);
  if (reduction.rows.length() == 0) {
    std::ranges::fill(y.reals, largest ? -infinity : infinity);
    for (std::int64_t& element : y.integers) {
      element = static_cast<std::int64_t>(largest ? range_of(type).min : range_of(type).max);
    }
    return only(std::move(y));
  }
  if (reduction.rows.find_peaks(sign, y.reals.data())) return only(std::move(y));
  for (std::int64_t r = 0; r < reduction.rows.count(); ++r) {
    const Row row = reduction.rows[r];
    if (row.bound.empty() && !row.reals.empty()) {
      // Only the sign of a zero depends on which element it is.
      y.reals[r] = sign * row.peak(sign);
      if (std::abs(y.reals[r]) > 0) continue;
    }
    const auto [index, certain] = Winner::of(row, type, largest);
    if (row.reals.empty()) {
      y.integers[r] = row.integers[index];
      if (!certain) y.leave_undefined(r);
      continue;
    }
    y.reals[r] = row.reals[index];
    const auto is_nan = [](double x) { return std::isnan(x); };
    y.widen_bound(r, certain                                  ? row[index].bound
                     : std::ranges::any_of(row.reals, is_nan) ? infinity
                                                              : row.largest_bound());
  }
  return only(std::move(y));
}

// Exact, ties included.
template <bool largest>
Outputs arg_extreme(const Call& call) {
  const Value& x = call.streamed(0);
  const Rows rows(x, Integers{call.node.integer("axis")});
  if (rows.length() == 0) fail("the axis is empty");
  const bool last = call.node.integer_or("select_last_index", 0) != 0;
  Value y = Value::zeros(ElementType::i64, rows.reduced_shape(call.node.integer("keepdims") != 0));
  for (std::int64_t r = 0; r < rows.count(); ++r) {
    const auto [index, certain] = Winner::of(rows[r], x.type, largest, last);
    y.integers[r] = index;
    if (!certain) y.leave_undefined(r);
  }
  return only(std::move(y));
}

// For the reductions that change an element even when no axis is reduced.
template <Outputs (*reduce)(const Call&)>
Outputs compound(const Call& call) {
  const bool noop =
      call.node.integer_or("noop_with_empty_axes", 0) != 0 && given_axes(call).empty();
  return noop && call.follows(noop_returns_input) ? only(call.input(0)) : reduce(call);
}

}  // namespace

std::span<const Operator> reduction_operators() {
  static constexpr std::array table{
      Operator{"ReduceSum", 1, reduce_sum<0>},
      Operator{"ReduceL1", 1, compound<reduce_sum<1>>},
      Operator{"ReduceSumSquare", 1, compound<reduce_sum<2>>},
      Operator{"ReduceL2", 1, compound<reduce_l2>},
      Operator{"ReduceLogSum", 1, compound<reduce_log_sum>},
      Operator{"ReduceLogSumExp", 1, reduce_log_sum_exp},
      Operator{"ReduceMean", 1, reduce_mean},
      Operator{"ReduceProd", 1, reduce_prod},
      Operator{"ReduceMax", 1, reduce_extreme<true>},
      Operator{"ReduceMin", 1, reduce_extreme<false>},
      Operator{"ArgMax", 1, arg_extreme<true>},
      Operator{"ArgMin", 1, arg_extreme<false>},
      Operator{"GlobalAveragePool", 1, reduce_mean},
      Operator{"GlobalMaxPool", 1, reduce_extreme<true>},
      Operator{"GlobalLpPool", 2, global_lp_pool},
  };
  return table;
}

}  // namespace plumb::reference
