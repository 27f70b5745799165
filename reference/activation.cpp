#include "models/error.h"
#include "reference/functions.h"

namespace plumb::reference {

Activation::Activation(const Profile& profile, ElementType type, const Function& function,
                       Parameters parameters)
    : function_(&function),
      parameters_(parameters),
      flush_limit_(flush_limit(type)),
      of_nan_(function.by_cases ? infinity : 0) {
  using enum Function::Method;
  constexpr std::array both_zeros{0.0, -0.0};
  std::array<double, 2> of_zeros{};
  function.value.over(2, both_zeros.data(), parameters, of_zeros.data());
  std::tie(of_zero_, of_negative_zero_) = of_zeros;
  if (function_->method == exact) return;
  rounds_below_ = infinity;
  const double roundoff = std::max(
      profile.roundoff(type), function_->f32_constants ? profile.roundoff(ElementType::f32) : 0);
  relative_error_ = 2 * roundoff * function_->ulps;
  if (function_->method != arithmetic) relative_error_ += profile.function_error;
  // Fast exp functions clamp their argument near the bottom of the normal range.
  absolute_error_ = 2 * flush_limit_ + profile.accumulator(type).half_ulp(0);
  if (function_->method == absolute) absolute_error_ += profile.function_error / 2;
}

void Activation::measure_moves(std::size_t count, Strip x, const double* y, double* moves) const {
  if (function_->spread != nullptr) {
    for (std::size_t i = 0; i < count; ++i) moves[i] = function_->spread(x[i], parameters_);
    return;
  }
  StripBuffer ends;
  StripBuffer highs;
  for (const auto& [side, results] : {std::pair{-1.0, moves}, std::pair{1.0, highs.data()}}) {
    in_lanes(count, [x, side, to = ends.data()](std::size_t i) {
      to[i] = x.values[i] + side * x.bounds[i];
    });
    function_->value.over(count, ends.data(), parameters_, results);
  }
  in_lanes(count, [=, high = highs.data()](std::size_t i) {
    moves[i] = farthest(y[i], moves[i], high[i]);
  });
}

void Activation::operator()(std::size_t count, Strip x, double* values, double* bounds) const {
  apply(count, x, x.is_exact() && are_plain({x.values, count}, flush_limit_), values, bounds);
}

void Activation::apply(std::size_t count, Strip x, bool plain, double* values,
                       double* bounds) const {
  StripBuffer results;
  StripBuffer scales;
  const double* y = results.data();
  function_->value.over(count, x.values, parameters_, results.data());
  const bool scaled = function_->scale.loop != nullptr;
  if (scaled) function_->scale.over(count, x.values, y, parameters_, scales.data());
  const double* given = scaled ? scales.data() : y;
  if (plain) {
    const auto estimate = [=, *this](std::size_t i) {
      return Estimate{y[i], own_error(y[i], std::abs(given[i]))};
    };
    return write_estimates(count, estimate, values, bounds);
  }
  StripBuffer moves;
  if (!x.is_exact()) measure_moves(count, x, y, moves.data());
  const auto estimate = [=, *this, moved = x.is_exact() ? x.bounds : moves.data()](std::size_t i) {
    return bounded(x[i], y[i], std::abs(given[i]), moved[i]);
  };
  write_estimates(count, estimate, values, bounds);
}

Value Activation::operator()(const Value& x) const {
  if (!is_real(x.type)) return of_integers(x);
  StripReader reader(x);
  StripWriter writer(x.type, x.shape);
  const bool plain = is_plain(x);
  for_each_strip(x.size(), [&](std::size_t, std::size_t count) {
    const Strip strip = reader.next(count);
    StripScratch y;
    if (plain && function_->method == Function::Method::exact) {
      function_->value.over(count, strip.values, parameters_, y.values.data());
      return writer.append(count, Strip{y.values.data(), no_bounds.data()});
    }
    apply(count, strip, plain, y.values.data(), y.bounds.data());
    writer.append(count, y.strip());
  });
  Value y = writer.finish();
  y.lowest = function_->lowest;
  y.highest = function_->highest;
  return y;
}

// The standard does not say whether a result past the type wraps or saturates.
Value Activation::of_integers(const Value& x) const {
  if (function_->integer == nullptr) {
    fail<Unsupported>("the standard does not say how {} rounds an integer", function_->op);
  }
  Value y = Value::zeros(x.type, x.shape);
  const IntegerRange range = range_of(x.type);
  for (std::size_t i = 0; i < y.integers.size(); ++i) {
    const WideInteger operand = number_of(x.type, x.integers[i]);
    const auto result = function_->integer(operand, parameters_);
    y.integers[i] = static_cast<std::int64_t>(result.value_or(0));
    if (!result || *result < range.min || *result > range.max) {
      y.integers[i] = wrap_to(y.type, y.integers[i]);
      y.leave_undefined(i);
    } else if (x.bound_at(i) > 0) {
      const Estimate near = number_at(x, i);
      const double value = function_->value(near.value, parameters_);
      double moved = 0;
      measure_moves(1, {&near.value, &near.bound}, &value, &moved);
      // A double may be too coarse to show the move.
      const double least = std::abs(near.value) + near.bound < 0x1p53 ? 0 : near.bound;
      y.widen_bound(
          i, within_type(std::max(inherited_error(near, value, moved), least), *result, range));
    }
  }
  return y;
}

}  // namespace plumb::reference
