#pragma once

#include "reference/strips.h"
#include "reference/summation.h"

namespace plumb::reference {

// The elements that an operator combines into one result or one statistic.
struct Row {
  std::span<const double> reals;
  std::span<const std::int64_t> integers;
  std::span<const double> bound;

  [[nodiscard]] Estimate operator[](std::size_t i) const {
    return {reals[i], bound.empty() ? 0 : bound[i]};
  }
  [[nodiscard]] Strip strip(std::size_t first) const {
    return {&reals[first], bound.empty() ? no_bounds.data() : &bound[first]};
  }
  [[nodiscard]] double largest_bound() const;

  // The largest of the reals times the sign. NaN if any is.
  [[nodiscard]] double peak(double sign = 1) const;

  [[nodiscard]] Terms terms() const;

  // |x|^p for each element.
  [[nodiscard]] Terms powers(const Precision& precision, std::int64_t p) const;

  // Appends what `map` makes of each Estimate.
  template <class Map>
  void map_into(StripWriter& y, const Map& map) const {
    for_each_strip(reals.size(), [&](std::size_t first, std::size_t count) {
      y.append(count, [map, x = strip(first)](std::size_t i) { return map(x[i]); });
    });
  }
};

// A tensor in which some axes are moved to the end, so that what they span is contiguous. It
// refers to the value, which may be streamed, and copies it only once a row is asked for whose
// elements are not adjacent.
class Rows {
 public:
  // Negative axes count from the back.
  Rows(const Value& x, const Integers& axes);

  // Over axes first to last - 1.
  Rows(const Value& x, std::size_t first, std::size_t last);

  [[nodiscard]] std::int64_t count() const { return count_; }
  [[nodiscard]] std::int64_t length() const { return length_; }
  [[nodiscard]] const Value& value() const;

  // For each row of reals without bounds, its Terms::sum and Terms::magnitude, added to these.
  void add_up(double* sums, double* magnitudes) const;

  // Writes each row's largest element, or with a sign of -1 its smallest; of equals, the first.
  // False, and nothing written, unless the data is plain and that spares moving it.
  bool find_peaks(double sign, double* peaks) const;

  // The row of a streamed value is valid until the next is asked for.
  [[nodiscard]] Row operator[](std::int64_t row) const;

  // The shape of a result with one element for each row.
  [[nodiscard]] Shape reduced_shape(bool keep_axes = true) const;

  // Puts a result that was written row by row into the order of the tensor.
  [[nodiscard]] Value restored(Value by_rows) const;

 private:
  [[nodiscard]] bool spans(std::size_t axis) const { return (spanned_ >> axis & 1) != 0; }
  void span(std::size_t axis);
  void arrange();
  [[nodiscard]] Integers order() const;

  template <class Take>
  void read_side_by_side(const Take& take) const;

  const Value& x_;
  std::uint64_t spanned_ = 0;  // A bit for each axis.
  std::int64_t count_ = 1;
  std::int64_t length_ = 1;
  bool in_order_ = true;
  std::int64_t step_ = 0;  // Between a row's elements, where they lie evenly apart.
  mutable std::optional<Value> moved_;

  // The rows of a streamed value that were widened last.
  mutable Reals wide_;
  mutable std::int64_t first_wide_ = 0;
  mutable std::int64_t end_wide_ = 0;
};

// first to last - 1
Integers axes_between(std::size_t first, std::size_t last);

// The place of the largest or smallest element in a row that is not empty.
struct Winner {
  std::int64_t index;  // The first of equals, or the last.
  bool certain;        // No NaN takes part, and no error of an earlier node could change it.

  static Winner of(const Row& row, ElementType type, bool largest, bool last = false);
};

}  // namespace plumb::reference
