#include "reference/widening.h"

#include <sys/mman.h>

#include "models/limits.h"
#include "reference/vectors.h"

namespace plumb::reference {

Codes Codes::of(const Value& x) {
  const FloatFormat& format = info(x.type).format;
  return {reinterpret_cast<const std::uint16_t*>(x.stored), 23 - format.fraction_bits,
          static_cast<float>(format.min_normal() * 0x1p126), static_cast<float>(format.max)};
}

void read_numbers(const Value& x, std::size_t first, std::size_t count, double* to) {
  if (x.integers.empty()) {
    return visit_reals(
        x, [&](auto from) { in_lanes(count, [=](std::size_t i) { to[i] = from[first + i]; }); });
  }
  const std::int64_t* from = x.integers.data() + first;
  if (x.type == ElementType::u64) {
    for (std::size_t i = 0; i < count; ++i) to[i] = static_cast<std::uint64_t>(from[i]);
  } else {
    in_lanes(count, [=](std::size_t i) { to[i] = static_cast<double>(from[i]); });
  }
}

std::size_t size_of_result(const Shape& shape) {
  const std::int64_t count = element_count(shape);
  if (count > limits::elements) limits::check_shape(shape);
  return count;
}

Reals room_for(std::size_t count) {
  Reals reals;
  reals.reserve(count);
  // Faulting in small pages takes longer than most operators do.
  constexpr std::size_t huge_page = 2 << 20;
  void* start = reals.data();
  std::size_t bytes = count * sizeof(double);
  if (bytes >= huge_page && std::align(huge_page, huge_page, start, bytes) != nullptr) {
    madvise(start, bytes / huge_page * huge_page, MADV_HUGEPAGE);
  }
  return reals;
}

Reals zeros(std::size_t count) {
  Reals reals = room_for(count);
  reals.resize(count);
  return reals;
}

Reals numbers_of(const Value& x) {
  // A piece at a time, so that its zeros are overwritten while they are in the cache.
  constexpr std::size_t piece = 1024;
  Reals numbers = room_for(x.size());
  for (std::size_t first = 0; first < x.size(); first += piece) {
    numbers.resize(std::min(first + piece, x.size()));
    read_numbers(x, first, numbers.size() - first, &numbers[first]);
  }
  return numbers;
}

}  // namespace plumb::reference
