#include "reference/widening.h"

#include <sys/mman.h>

#include "models/limits.h"
#include "reference/profile.h"
#include "reference/vectors.h"

namespace plumb::reference {
namespace {

bool holds_integers(const Value& x) {
  return x.stored == nullptr ? !x.integers.empty() : !is_real(x.type);
}

const std::int64_t* words_of(const Value& x) {
  return x.stored == nullptr ? x.integers.data() : reinterpret_cast<const std::int64_t*>(x.stored);
}

template <class Visit>
auto visit_integers(const Value& x, Visit visit) {
  using enum ElementType;
  switch (x.stored == nullptr ? i64 : x.type) {
    case boolean:
    case u8: return visit(reinterpret_cast<const std::uint8_t*>(x.stored));
    case i8: return visit(reinterpret_cast<const std::int8_t*>(x.stored));
    case u16: return visit(reinterpret_cast<const std::uint16_t*>(x.stored));
    case i16: return visit(reinterpret_cast<const std::int16_t*>(x.stored));
    case u32: return visit(reinterpret_cast<const std::uint32_t*>(x.stored));
    case i32: return visit(reinterpret_cast<const std::int32_t*>(x.stored));
    default: return visit(words_of(x));
  }
}

// Magnitudes order as their bits do. Taking one away makes zero the largest.
template <class Numbers>
bool are_finite_and_normal(Numbers numbers, std::size_t count, double limit) {
  using Real = std::remove_cvref_t<decltype(numbers[0])>;
  using Bits = std::conditional_t<sizeof(Real) == 4, std::uint32_t, std::uint64_t>;
  return vectorized([=] {
    Bits least = ~Bits{0};
    Bits largest = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const auto bits = std::bit_cast<Bits>(std::abs(numbers[i]));
      least = std::min(least, bits - 1);
      largest = std::max(largest, bits);
    }
    return least >= std::bit_cast<Bits>(static_cast<Real>(limit)) - 1 &&
           std::isfinite(std::bit_cast<Real>(largest));
  });
}

}  // namespace

Codes Codes::of(const Value& x) {
  const FloatFormat& format = info(x.type).format;
  return {reinterpret_cast<const std::uint16_t*>(x.stored), 23 - format.fraction_bits,
          static_cast<float>(format.min_normal() * 0x1p126), static_cast<float>(format.max)};
}

void read_numbers(const Value& x, std::size_t first, std::size_t count, double* to) {
  const auto read = [&](auto from) {
    in_lanes(count, [=](std::size_t i) { to[i] = static_cast<double>(from[first + i]); });
  };
  if (!holds_integers(x)) return visit_reals(x, read);
  if (x.type != ElementType::u64) return visit_integers(x, read);
  read(reinterpret_cast<const std::uint64_t*>(words_of(x)));
}

bool are_plain(std::span<const double> numbers, double flush_limit) {
  return are_finite_and_normal(numbers.data(), numbers.size(), flush_limit);
}

bool is_plain(const Value& x) {
  if (!x.bound.empty()) return false;
  if (!holds_integers(x)) {
    return visit_reals(x, [&](auto numbers) {
      return are_finite_and_normal(numbers, x.size(), flush_limit(x.type));
    });
  }
  if (info(x.type).bits < 64) return true;
  const std::uint64_t offset = is_signed(x.type) ? std::uint64_t{1} << 52 : 0;
  return !any_lane(x.size(), [offset, words = words_of(x)](std::size_t i) {
    return (static_cast<std::uint64_t>(words[i]) + offset) >> 53 != 0;
  });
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
  Reals numbers = room_for(x.size());
  if (const float* floats = floats_of(x)) {
    numbers.assign(floats, floats + x.size());
    return numbers;
  }
  // A piece at a time, so that its zeros are overwritten while they are in the cache.
  constexpr std::size_t piece = 1024;
  for (std::size_t first = 0; first < x.size(); first += piece) {
    numbers.resize(std::min(first + piece, x.size()));
    read_numbers(x, first, numbers.size() - first, &numbers[first]);
  }
  return numbers;
}

std::vector<std::int64_t> integers_of(const Value& x) {
  return visit_integers(
      x, [&](const auto* from) { return std::vector<std::int64_t>(from, from + x.size()); });
}

}  // namespace plumb::reference
