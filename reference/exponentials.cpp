#include "reference/exponentials.h"

#include <utility>

#include "reference/accumulation.h"
#include "reference/elementary.h"

namespace plumb::reference {
namespace {

// Relative. exp is good to 4 units in the last place, and magnifies the rounding of its argument.
double term_error(const Precision& precision, double below_peak) {
  return precision.roundoff * (8 + 3 * (below_peak > 1000 ? 1000 : below_peak)) +
         precision.function_error;
}

// Within it, the range of a term needs no further exp.
constexpr double small_bound = 0x1p-10;

}  // namespace

void Exponentials::take(const Row& row) {
  const double peak = peak_ = row.peak();
  if (!std::isfinite(peak)) return;
  const std::size_t size = row.reals.size();
  terms_.resize(size);
  const double* x = row.reals.data();
  double* terms = terms_.data();
  in_lanes(size, [=](std::size_t i) { terms[i] = elementary::exp(x[i] - peak); });
  const auto [sum, weighted_error] = sum_lanes<2>(size, [=, precision = precision_](std::size_t i) {
    return std::array{terms[i], terms[i] * term_error(precision, peak - x[i])};
  });
  sum_ = least_sum_ = greatest_sum_ = sum;
  // The worst case for the sum, since a peak can swallow every small term.
  if (std::exchange(length_, size) != size) {
    order_error_ = worst_case_error(precision_.roundoff, std::ssize(row.reals));
  }
  sum_error_ = weighted_error / sum + order_error_;
  if (row.bound.empty()) return;

  least_.resize(size);
  greatest_.resize(size);
  const double* bounds = row.bound.data();
  double* least = least_.data();
  double* greatest = greatest_.data();
  in_lanes(size, [=](std::size_t i) {
    least[i] = terms[i] * (1 - bounds[i]);
    greatest[i] = terms[i] * (1 + bounds[i] * (1 + bounds[i]));
  });
  for (std::size_t i = row.largest_bound() < small_bound ? size : 0; i < size; ++i) {
    if (bounds[i] < small_bound) continue;
    least[i] = std::exp(row[i].low() - peak);
    greatest[i] = std::exp(row[i].high() - peak);
  }
  const auto sums =
      sum_lanes<2>(size, [=](std::size_t i) { return std::array{least[i], greatest[i]}; });
  least_sum_ = sums[0];
  greatest_sum_ = sums[1];
}

Estimate Exponentials::log_sum(const Row& row) {
  take(row);
  if (!std::isfinite(peak_)) return {peak_, row.largest_bound()};
  const double inherited = std::log(std::max(greatest_sum_ / sum_, sum_ / least_sum_));
  // Where it cannot overflow, the peak may stay in the argument of exp, and be rounded there.
  const Estimate peak{peak_, inherited + 3 * precision_.roundoff * std::abs(peak_)};
  return precision_.add(peak, precision_.log({sum_, sum_ * sum_error_}));
}

// Implementations disagree on a row whose peak is infinite or NaN.
Estimate Exponentials::log_shift(const Row& row) {
  const Estimate shift = -log_sum(row);
  return {shift.value, std::isfinite(shift.value) ? shift.bound : infinity};
}

// Relative: the error of a term, that of the sum, and a division.
void Exponentials::normalize(const Row& row, StripWriter& y) {
  take(row);
  const bool finite = std::isfinite(peak_);
  const bool open = !finite || !std::isfinite(greatest_sum_) || least_sum_ == 0;
  const double shared_error = sum_error_ + precision_.division_error();
  for_each_strip(row.reals.size(), [&](std::size_t first, std::size_t count) {
    const double* terms = finite ? &terms_[first] : no_bounds.data();
    const auto append = [&](auto inherit) {
      y.append(count, [=, x = &row.reals[first], precision = precision_, peak = peak_,
                       sum = sum_](std::size_t i) {
        const double share = terms[i] / sum;
        const double inherited = inherit(i, share);
        const double relative = term_error(precision, peak - x[i]) + shared_error;
        // Fast exp functions clamp their argument near the bottom of the normal range.
        return Estimate{share, inherited + (share + inherited) * relative + precision.floor};
      });
    };
    if (open) {
      y.append(count, [terms](std::size_t i) { return Estimate{terms[i], infinity}; });
    } else if (row.bound.empty()) {
      append([](std::size_t, double) { return 0.0; });
    } else {
      append([least = &least_[first], greatest = &greatest_[first], least_sum = least_sum_,
              greatest_sum = greatest_sum_](std::size_t i, double share) {
        return farthest(share, least[i] / greatest_sum, greatest[i] / least_sum);
      });
    }
  });
}

Value softmax(const Call& call, const Value& x, const Rows& rows) {
  Exponentials exponentials({call.profile(), x.type});
  StripWriter y(x.type, x.shape);
  for (std::int64_t r = 0; r < rows.count(); ++r) exponentials.normalize(rows[r], y);
  return rows.restored(y.finish());
}

Value log_softmax(const Call& call, const Value& x, const Rows& rows) {
  const Precision precision(call.profile(), x.type);
  Exponentials exponentials(precision);
  StripWriter y(x.type, x.shape);
  for (std::int64_t r = 0; r < rows.count(); ++r) {
    const Row row = rows[r];
    row.map_into(y, [precision, shift = exponentials.log_shift(row)](Estimate element) {
      return precision.add(element, shift);
    });
  }
  return rows.restored(y.finish());
}

}  // namespace plumb::reference
