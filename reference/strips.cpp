#include "reference/strips.h"

#include <utility>

#include "reference/indexing.h"

namespace plumb::reference {

StripReader::StripReader(const Value* operand, const Shape& shape) : x_(operand) {
  if (operand == nullptr || operand->shape == shape) return;
  const Value& x = *operand;
  check_broadcasts_to(x.shape, shape);
  if (std::cmp_equal(x.size(), element_count(shape))) return;
  axes_.reserve(shape.size());
  std::size_t stride = 1;
  for (std::size_t back = 1; back <= shape.size(); ++back) {
    const std::size_t extent = shape[shape.size() - back];
    if (extent == 1) continue;
    const bool stretched = back > x.shape.size() || x.shape[x.shape.size() - back] == 1;
    if (!axes_.empty() && stretched == (axes_.back().stride == 0)) {
      axes_.back().extent *= extent;
    } else {
      axes_.push_back({extent, stretched ? 0 : stride});
    }
    if (!stretched) stride *= extent;
  }
  if (doubles_of(x) == nullptr) wide_ = numbers_of(x);
}

void StripReader::advance(std::size_t count) {
  for (Axis& axis : axes_) {
    axis.at += count;
    position_ += count * axis.stride;
    if (axis.at < axis.extent) return;
    position_ -= axis.extent * axis.stride;
    axis.at = 0;
    count = 1;
  }
}

Strip StripReader::next(std::size_t count) {
  if (x_ == nullptr) return {no_bounds.data(), no_bounds.data()};
  const double* values = wide_.empty() ? doubles_of(*x_) : wide_.data();
  const bool exact = x_->bound.empty();
  if (axes_.empty() || (axes_[0].stride == 1 && axes_[0].at + count <= axes_[0].extent)) {
    const std::size_t first = position_;
    if (axes_.empty()) position_ += count;
    advance(count);
    if (values == nullptr) read_numbers(*x_, first, count, values_.data());
    return {values == nullptr ? values_.data() : values + first,
            exact ? no_bounds.data() : &x_->bound[first]};
  }
  vectorized([=, this] {
    for (std::size_t done = 0; done < count;) {
      const std::size_t run = std::min(count - done, axes_[0].extent - axes_[0].at);
      const auto copy = [run, stretched = axes_[0].stride == 0](const double* from, double* to) {
        if (stretched) {
          independently(run, [to, one = *from](std::size_t i) { to[i] = one; });
        } else {
          independently(run, [=](std::size_t i) { to[i] = from[i]; });
        }
      };
      copy(values + position_, &values_[done]);
      if (!exact) copy(&x_->bound[position_], &bounds_[done]);
      advance(run);
      done += run;
    }
  });
  return {values_.data(), exact ? no_bounds.data() : bounds_.data()};
}

StripWriter::StripWriter(ElementType type, Shape shape)
    : size_(size_of_result(shape)), real_(is_real(type)), y_{type, std::move(shape)} {
  if (real_) {
    y_.reals = room_for(size_);
  } else {
    y_.integers.reserve(size_);
  }
}

void StripWriter::append(std::size_t count, Strip strip) {
  const std::size_t first = y_.size();
  if (real_) {
    y_.reals.insert(y_.reals.end(), strip.values, strip.values + count);
  } else {
    append_integers(count, strip.values);
  }
  if (y_.bound.empty()) {
    if (strip.is_exact() || all_zero({strip.bounds, count})) return;
    y_.bound = room_for(size_);
    y_.bound.resize(first);
  }
  y_.bound.insert(y_.bound.end(), strip.bounds, strip.bounds + count);
}

void StripWriter::append_integers(std::size_t count, const double* numbers) {
  const IntegerRange range = range_of(y_.type);
  constexpr WideInteger most = (WideInteger{1} << 53) - 1;
  const auto lowest = static_cast<double>(static_cast<std::int64_t>(std::max(range.min, -most)));
  const auto highest = static_cast<double>(static_cast<std::int64_t>(std::min(range.max, most)));
  alignas(64) std::array<std::int64_t, strip_length> integers;
  const bool strays = any_lane(count, [=, to = integers.data()](std::size_t i) {
    const double x = numbers[i];
    to[i] = static_cast<std::int64_t>(std::abs(x) < 0x1p63 ? x : 0);
    return std::min(std::max(x, lowest), highest) != x;
  });
  fits_ = fits_ && !strays;
  y_.integers.insert(y_.integers.end(), integers.data(), integers.data() + count);
}

bool has_nan(std::span<const double> numbers) {
  return any_lane(numbers.size(), [x = numbers.data()](std::size_t i) { return std::isnan(x[i]); });
}

bool all_zero(std::span<const double> numbers) {
  if (!numbers.empty() && numbers[0] != 0) return false;
  return vectorized([=] {
    std::uint64_t bits = 0;
    for (const double x : numbers) bits |= std::bit_cast<std::uint64_t>(x);
    return bits << 1 == 0;
  });
}

}  // namespace plumb::reference
