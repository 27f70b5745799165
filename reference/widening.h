#pragma once

// Reads the numbers of a value, whether it is widened yet or not.

#include "reference/operator.h"

namespace plumb::reference {

// Whether these functions can read such a tensor as it is stored.
inline bool is_streamable(ElementType type) {
  using enum ElementType;
  return type == f32 || type == f64 || type == f16 || type == bf16;
}

// read_numbers() can also read integers as they are stored, unless they are packed.
inline bool is_readable(ElementType type) {
  return is_real(type) ? is_streamable(type) : is_numeric(type) && info(type).bits >= 8;
}

// An operand that is read strip by strip, integers too.
inline const Value& readable(const Call& call, std::size_t index) {
  const Value& x = call.unwidened(index);
  return is_readable(x.type) ? x : call.input(index);
}

// Elements of f16 or bf16. Moved to where f32 has its fraction, a code is off only by a power of
// two.
struct Codes {
  const std::uint16_t* codes;
  int shift;
  float scale;
  float largest;

  static Codes of(const Value& x);

  float operator[](std::size_t i) const {
    const std::uint32_t code = codes[i];
    const std::uint32_t moved = (code & 0x7fff) << shift;
    const float size = std::bit_cast<float>(moved) * scale;
    const std::uint32_t bits =
        size <= largest ? std::bit_cast<std::uint32_t>(size) : moved | 0x7f800000;
    return std::bit_cast<float>(bits | (code & 0x8000) << 16);
  }
};

// The elements, if they lie in memory as this type. Otherwise null.
inline const float* floats_of(const Value& x) {
  return x.type == ElementType::f32 ? reinterpret_cast<const float*>(x.stored) : nullptr;
}
inline const double* doubles_of(const Value& x) {
  if (x.stored == nullptr) return x.reals.empty() ? nullptr : x.reals.data();
  return x.type == ElementType::f64 ? reinterpret_cast<const double*>(x.stored) : nullptr;
}

// Calls visit(elements) with something that can be indexed.
template <class Visit>
auto visit_reals(const Value& x, Visit visit) {
  if (x.stored == nullptr || x.type == ElementType::f64) return visit(doubles_of(x));
  return x.type == ElementType::f32 ? visit(floats_of(x)) : visit(Codes::of(x));
}

// Of any numeric type. Past 2^53 an integer is rounded.
void read_numbers(const Value& x, std::size_t first, std::size_t count, double* to);

// Whether each is finite, and none may be read as zero that is not.
bool are_plain(std::span<const double> numbers, double flush_limit);

// Whether its numbers are such, have no bounds, and lose nothing as doubles. Most data is plain,
// and needs none of the special cases that take most of a formula's time.
bool is_plain(const Value& x);

// How many elements a result of this shape has. Throws beyond the limit of one tensor.
std::size_t size_of_result(const Shape& shape);

// Empty, with room for so many numbers.
Reals room_for(std::size_t count);

Reals zeros(std::size_t count);

Reals numbers_of(const Value& x);

// Of a readable type.
std::vector<std::int64_t> integers_of(const Value& x);

inline Value widened_copy(Value x) {
  x.widen();
  return x;
}

}  // namespace plumb::reference
