#include "reference/rows.h"

#include <numeric>

#include "models/limits.h"
#include "reference/copying.h"
#include "reference/indexing.h"

namespace plumb::reference {
namespace {

template <class T, class Key>
std::int64_t best_index(std::span<const T> row, bool last, Key key) {
  std::int64_t best = 0;
  auto best_key = key(row[0]);
  for (std::int64_t i = 1; i < std::ssize(row); ++i) {
    if (const auto own = key(row[i]); own > best_key || (last && own == best_key)) {
      best = i;
      best_key = own;
    }
  }
  return best;
}

double total_of(std::span<const double> numbers) {
  if (numbers.empty()) return 0;
  return sum_lanes<1>(numbers.size(),
                      [x = numbers.data()](std::size_t i) { return std::array{x[i]}; })[0];
}

template <class Map>
Terms terms_of(const Row& row, Map map) {
  const auto [sum, magnitude] =
      sum_lanes<2>(row.reals.size(), [map, x = row.reals.data()](std::size_t i) {
        return std::array{map(x[i]), finite_size(map(x[i]))};
      });
  return {sum, magnitude, total_of(row.bound)};
}

}  // namespace

double Row::largest_bound() const {
  if (bound.empty()) return 0;
  return max_lanes<1>(bound.size(),
                      [x = bound.data()](std::size_t i) { return std::array{x[i]}; })[0];
}

double Row::peak(double sign) const {
  const auto [largest, nans] = max_lanes<2>(reals.size(), [sign, x = reals.data()](std::size_t i) {
    return std::array{sign * x[i], std::isnan(x[i]) ? 1.0 : 0.0};
  });
  return nans > 0 ? not_a_number : largest;
}

Terms Row::terms() const {
  return terms_of(*this, [](double x) { return x; });
}

Terms Row::powers(const Precision& precision, std::int64_t p) const {
  if (p == 1) return terms_of(*this, [](double x) { return std::abs(x); });
  Terms terms;
  if (p != 2) {
    for (std::size_t i = 0; i < reals.size(); ++i)
      terms.add(power_of_size(precision, (*this)[i], p));
    return terms;
  }
  terms = terms_of({reals}, [](double x) { return x * x; });
  if (bound.empty()) {
    // One rounding for each square, added up at the end.
    terms.inherited =
        precision.roundoff * terms.magnitude + precision.floor * static_cast<double>(reals.size());
    return terms;
  }
  terms.inherited = sum_lanes<1>(reals.size(), [precision, x = strip(0)](std::size_t i) {
    return std::array{precision.multiply(x[i], x[i]).bound};
  })[0];
  return terms;
}

Rows::Rows(const Value& x, const Integers& axes) : x_(x) {
  for (const std::int64_t axis : axes) span(normalize_axis(axis, x.shape.size()));
  arrange();
}

Rows::Rows(const Value& x, std::size_t first, std::size_t last) : x_(x) {
  for (std::size_t axis = first; axis < last; ++axis) span(normalize_axis(axis, x.shape.size()));
  arrange();
}

void Rows::span(std::size_t axis) {
  if (axis >= limits::rank) limits::check_shape(x_.shape);
  if (spans(axis)) fail("axis {} is named twice", axis);
  spanned_ |= std::uint64_t{1} << axis;
}

void Rows::arrange() {
  if (std::ssize(x_.shape) > limits::rank) limits::check_shape(x_.shape);
  bool even = true;
  std::int64_t behind = 1;  // The extents since the last spanned axis.
  for (std::size_t axis = 0; axis < x_.shape.size(); ++axis) {
    const std::int64_t extent = x_.shape[axis];
    if (extent == 1) continue;
    in_order_ = in_order_ && (spans(axis) || length_ == 1);
    even = even && (!spans(axis) || behind == 1 || length_ == 1);
    behind = spans(axis) ? 1 : behind * extent;
    (spans(axis) ? length_ : count_) *= extent;
  }
  in_order_ = in_order_ || x_.size() == 0;
  if (even && !in_order_) step_ = behind;
}

const Value& Rows::value() const {
  if (in_order_) return x_;
  if (!moved_) moved_ = transposed(x_, x_.shape, order());
  return *moved_;
}

// Calls take(row, number) for each element, as the tensor lies in memory.
template <class Take>
void Rows::read_side_by_side(const Take& take) const {
  visit_reals(x_, [&](auto numbers) {
    vectorized([=, count = count_, length = length_, step = step_] {
      for (std::int64_t row = 0, at = 0; row < count; row += step) {
        for (std::int64_t i = 0; i < length; ++i, at += step) {
          independently(step, [=](std::size_t k) { take(row + k, numbers[at + k]); });
        }
      }
    });
  });
}

void Rows::add_up(double* sums, double* magnitudes) const {
  const auto add = [=](std::size_t row, double sum, double magnitude) {
    sums[row] += sum;
    magnitudes[row] += magnitude;
  };
  if (step_ > 0) {
    return read_side_by_side([=](std::size_t row, double x) { add(row, x, finite_size(x)); });
  }
  for (std::int64_t row = 0; row < count_; ++row) {
    const Terms terms = (*this)[row].terms();
    add(row, terms.sum, terms.magnitude);
  }
}

bool Rows::find_peaks(double sign, double* peaks) const {
  if (step_ == 0 || !is_real(x_.type) || !is_plain(x_)) return false;
  std::fill_n(peaks, count_, -sign * infinity);
  read_side_by_side([=](std::size_t row, double x) {
    const double peak = peaks[row];
    peaks[row] = sign * x > sign * peak ? x : peak;
  });
  return true;
}

// The axes that tell the rows apart, and then those that they span.
Integers Rows::order() const {
  Integers axes;
  axes.reserve(x_.shape.size());
  for (const bool spanned : {false, true}) {
    for (std::size_t axis = 0; axis < x_.shape.size(); ++axis) {
      if (spans(axis) == spanned) axes.push_back(static_cast<std::int64_t>(axis));
    }
  }
  return axes;
}

Row Rows::operator[](std::int64_t row) const {
  const Value& x = value();
  if (x.stored == nullptr) {
    const auto part = [&](const auto& all) {
      return all.empty() ? std::span(all) : std::span(all).subspan(row * length_, length_);
    };
    return {part(x.reals), part(x.integers), part(x.bound)};
  }
  if (row < first_wide_ || row >= end_wide_) {
    first_wide_ = row;
    end_wide_ = std::min<std::int64_t>(count_, row + (strip_length + length_ - 1) / length_);
    wide_.resize((end_wide_ - row) * length_);
    read_numbers(x, row * length_, wide_.size(), wide_.data());
  }
  return {std::span(wide_).subspan((row - first_wide_) * length_, length_)};
}

Shape Rows::reduced_shape(bool keep_axes) const {
  Shape shape;
  shape.reserve(x_.shape.size());
  for (std::size_t axis = 0; axis < x_.shape.size(); ++axis) {
    if (keep_axes || !spans(axis)) shape.push_back(spans(axis) ? 1 : x_.shape[axis]);
  }
  return shape;
}

Value Rows::restored(Value by_rows) const {
  if (in_order_) return by_rows;
  const Integers forward = order();
  Integers back(forward.size());
  for (std::int64_t axis = 0; axis < std::ssize(back); ++axis) back[forward[axis]] = axis;
  return transposed(by_rows, value().shape, back);
}

Integers axes_between(std::size_t first, std::size_t last) {
  Integers axes(last - std::min(first, last));
  std::ranges::iota(axes, first);
  return axes;
}

Winner Winner::of(const Row& row, ElementType type, bool largest, bool last) {
  const int sign = largest ? 1 : -1;
  if (row.reals.empty()) {
    const auto key = [&](std::int64_t x) { return sign * number_of(type, x); };
    return {best_index(row.integers, last, key), row.largest_bound() == 0};
  }
  const double peak = sign * row.peak(sign);
  if (std::isnan(peak))
    return {best_index(row.reals, last, [&](double x) { return sign * x; }), false};
  Winner winner{
      last ? row.reals.rend() - std::ranges::find(row.reals.rbegin(), row.reals.rend(), peak) - 1
           : std::ranges::find(row.reals, peak) - row.reals.begin(),
      true};
  const Estimate best = row[winner.index];
  for (std::int64_t i = 0; i < std::ssize(row.bound); ++i) {
    const double margin = best.bound + row.bound[i];
    if (i != winner.index && margin > 0 && !(std::abs(best.value - row.reals[i]) > margin)) {
      winner.certain = false;
    }
  }
  return winner;
}

}  // namespace plumb::reference
