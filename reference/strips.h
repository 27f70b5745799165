#pragma once

// Elementwise work goes strip by strip, so that operands are widened and broadcast, and results
// first written, inside the nearest cache.

#include "reference/estimate.h"
#include "reference/vectors.h"
#include "reference/widening.h"

namespace plumb::reference {

inline constexpr std::size_t strip_length = 512;

struct alignas(64) StripBuffer : std::array<double, strip_length> {};

// The bounds of an exact strip.
inline constexpr StripBuffer no_bounds{};

// At most strip_length adjacent elements.
struct Strip {
  const double* values;
  const double* bounds;

  [[nodiscard]] Estimate operator[](std::size_t i) const { return {values[i], bounds[i]}; }
  [[nodiscard]] bool is_exact() const { return bounds == no_bounds.data(); }
};

// Calls visit(first, count) for each strip of so many elements.
template <class Visit>
void for_each_strip(std::size_t size, Visit visit) {
  for (std::size_t first = 0; first < size; first += strip_length) {
    visit(first, std::min(strip_length, size - first));
  }
}

// Reads the numbers of a value from first to last, as if it were broadcast to a shape.
class StripReader {
 public:
  explicit StripReader(const Value& x) : x_(&x) {}

  // Throws unless x broadcasts to the shape.
  StripReader(const Value& x, const Shape& shape) : StripReader(&x, shape) {}

  // Reads exact zeros in place of an operand that is absent.
  StripReader(const Value* operand, const Shape& shape);

  // Valid until the next call.
  Strip next(std::size_t count);

 private:
  struct Axis {
    std::size_t extent;
    std::size_t stride;
    std::size_t at = 0;
  };

  void advance(std::size_t count);

  const Value* x_;
  std::size_t position_ = 0;
  std::vector<Axis> axes_;  // Innermost first. Empty where nothing is broadcast.
  Reals wide_;              // Of a broadcast value that holds no doubles.
  StripBuffer values_;
  StripBuffer bounds_;
};

// Writes estimate(0) to estimate(count - 1). A bound that is NaN leaves its element undefined.
template <class Compute>
void write_estimates(std::size_t count, const Compute& estimate, double* values, double* bounds) {
  vectorized([=, &estimate] {
    independently(count, [=](std::size_t i) {
      const Estimate y = estimate(i);
      values[i] = y.value;
      bounds[i] = std::isnan(y.bound) ? infinity : y.bound;
    });
  });
}

// Room for the results of a step on the way.
struct StripScratch {
  StripBuffer values;
  StripBuffer bounds;

  template <class Compute>
  Strip fill(std::size_t count, const Compute& estimate) {
    write_estimates(count, estimate, values.data(), bounds.data());
    return strip();
  }
  void set(std::size_t i, Estimate x) {
    values[i] = x.value;
    bounds[i] = std::isnan(x.bound) ? infinity : x.bound;
  }
  [[nodiscard]] Strip strip() const { return {values.data(), bounds.data()}; }
};

// Builds a result from first element to last. It gets bounds only once one is not zero. Integers
// are given as doubles.
class StripWriter {
 public:
  StripWriter(ElementType type, Shape shape);

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] const Shape& shape() const { return y_.shape; }

  // No bound may be NaN.
  void append(std::size_t count, Strip strip);

  // Appends estimate(0) to estimate(count - 1).
  template <class Compute>
  void append(std::size_t count, const Compute& estimate) {
    StripScratch room;
    append(count, room.fill(count, estimate));
  }

  // The same for numbers without bounds.
  template <class Compute>
  void append_exact(std::size_t count, const Compute& number) {
    StripBuffer room;
    in_lanes(count, [number, to = room.data()](std::size_t i) { to[i] = number(i); });
    append(count, Strip{room.data(), no_bounds.data()});
  }

  // Whether each integer so far lies in its type, and is too small to have been rounded.
  [[nodiscard]] bool fits() const { return fits_; }

  [[nodiscard]] Value finish() { return std::move(y_); }

 private:
  void append_integers(std::size_t count, const double* numbers);

  std::size_t size_;
  bool real_;
  bool fits_ = true;
  Value y_;
};

bool all_zero(std::span<const double> numbers);
bool has_nan(std::span<const double> numbers);

// For a quick formula that gives NaN where a careful one has to take over.
template <class Mend>
void for_each_nan(std::size_t count, const double* numbers, Mend mend) {
  if (!has_nan({numbers, count})) return;
  for (std::size_t i = 0; i < count; ++i) {
    if (std::isnan(numbers[i])) mend(i);
  }
}

// For a `map` of doubles that is exact on plain data. Nothing if the data is not plain, or a result
// does not fit an integer type.
template <class Map>
std::optional<Value> map_plain(const Value& x, ElementType type, const Map& map) {
  if (!is_plain(x)) return std::nullopt;
  StripReader reader(x);
  StripWriter y(type, x.shape);
  for_each_strip(y.size(), [&](std::size_t, std::size_t count) {
    if (!y.fits()) return;
    y.append_exact(count,
                   [map, u = reader.next(count).values](std::size_t i) { return map(u[i]); });
  });
  return y.fits() ? std::optional(y.finish()) : std::nullopt;
}

// `map` takes and gives an Estimate.
template <class Map>
Value map_reals(const Value& x, ElementType type, const Map& map) {
  StripReader reader(x);
  StripWriter y(type, x.shape);
  for_each_strip(y.size(), [&](std::size_t, std::size_t count) {
    y.append(count, [map, strip = reader.next(count)](std::size_t i) { return map(strip[i]); });
  });
  return y.finish();
}

// Replaces each bound by `widened(estimate)`.
template <class Widened>
void map_bounds(Value& x, const Widened& widened) {
  const bool fresh = x.bound.empty();
  if (fresh) x.bound = room_for(x.reals.size());
  for_each_strip(x.reals.size(), [&](std::size_t first, std::size_t count) {
    if (fresh) x.bound.resize(first + count);
    in_lanes(count, [widened, values = &x.reals[first], bounds = &x.bound[first]](std::size_t i) {
      bounds[i] = widened(Estimate{values[i], bounds[i]});
    });
  });
}

}  // namespace plumb::reference
