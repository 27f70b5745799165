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

std::pair<double*, double*> StripWriter::extend(std::size_t count) {
  const std::size_t first = y_.size();
  real_ ? y_.reals.resize(first + count) : y_.integers.resize(first + count);
  if (!y_.bound.empty()) y_.bound.resize(first + count);
  return {real_ ? y_.reals.data() + first : integers_.data(),
          y_.bound.empty() ? first_bounds_.data() : y_.bound.data() + first};
}

void StripWriter::append(std::size_t count, Strip strip) {
  append(count, [strip](std::size_t i) { return strip[i]; });
}

void StripWriter::settle(std::size_t count) {
  const std::size_t first = y_.size() - count;
  if (!real_) {
    in_lanes(count, [from = integers_.data(), to = y_.integers.data() + first](std::size_t i) {
      to[i] = static_cast<std::int64_t>(from[i]);
    });
  }
  const std::span bounds(first_bounds_.data(), count);
  if (!y_.bound.empty() || all_zero(bounds)) return;
  y_.bound = room_for(size_);
  y_.bound.resize(first);
  y_.bound.insert(y_.bound.end(), bounds.begin(), bounds.end());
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
