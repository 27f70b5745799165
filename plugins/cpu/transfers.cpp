#include "plugins/cpu/transfers.h"

#include <immintrin.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <type_traits>
#include <utility>

#include "plugins/common/clones.h"

namespace plumb::cpu {
namespace {

using enum ElementType;
using std::int64_t;
using std::uint64_t;

template <class Visit>
INLINE inline void visit_width(int64_t width, Visit visit) {
  switch (width) {
    case 1: return visit(std::uint8_t{});
    case 2: return visit(std::uint16_t{});
    case 4: return visit(std::uint32_t{});
    default: return visit(uint64_t{});
  }
}

INLINE inline bool is_inside(uint64_t position, const Places& places) {
  const auto size = static_cast<uint64_t>(places.size);
  return position < size;
}

// Calls whole(row, start) for each row that lies inside the tensor, and part(row, start) for
// others.
template <class Whole, class Part>
INLINE inline void for_each_row(const Places& places, Tile tile, Whole whole, Part part) {
  const uint64_t reach = (tile.columns - 1) * places.stride;
  for (int64_t row = 0; row < tile.rows; ++row) {
    const int64_t start =
        places.starts == nullptr ? places.first + row * places.pitch : places.starts[row];
    if (is_inside(start, places) && is_inside(start + reach, places)) {
      whole(row * tile.columns, start);
    } else {
      part(row * tile.columns, static_cast<uint64_t>(start));
    }
  }
}

// Transposes a square whose rows are a vector each: every round interleaves its two halves.
template <class T, std::size_t... lane>
INLINE inline void transpose_square(const T* x, int64_t x_pitch, T* y, int64_t y_pitch,
                                    std::index_sequence<lane...> /*lanes*/) {
  constexpr int64_t side = sizeof...(lane);
  using Row [[gnu::vector_size(side * sizeof(T))]] = T;
  struct Held {
    Row row;
  };
  std::array<Held, side> rows;
  (std::memcpy(&rows[lane], x + lane * x_pitch, sizeof(Row)), ...);
#pragma GCC unroll 4
  for (int64_t done = 1; done < side; done *= 2) {
    const auto interleaved = [&]<std::size_t row> INLINE {
      constexpr std::size_t first = row % 2 * side / 2;
      return Held{__builtin_shufflevector(rows[row / 2].row, rows[side / 2 + row / 2].row,
                                          (first + lane / 2 + lane % 2 * side)...)};
    };
    rows = {interleaved.template operator()<lane>()...};
  }
  (std::memcpy(y + lane * y_pitch, &rows[lane], sizeof(Row)), ...);
}

// Loads a tile whose columns are contiguous, if it holds a square. The last squares overlap others.
template <class T>
INLINE inline bool load_transposed(const Places places, const Tile tile, T* y) {
  constexpr int64_t side = square_bytes / sizeof(T);
  if (places.pitch != 1 || places.stride <= 1 || places.starts != nullptr ||
      std::min(tile.rows, tile.columns) < side || !is_inside(places.first, places) ||
      !is_inside(places.first + (tile.columns - 1) * places.stride + tile.rows - 1, places))
    return false;
  const T* x = reinterpret_cast<const T*>(places.data) + places.first;
  for (int64_t i = 0; i < tile.columns; i += side) {
    for (int64_t j = 0; j < tile.rows; j += side) {
      const int64_t column = std::min(i, tile.columns - side);
      const int64_t row = std::min(j, tile.rows - side);
      transpose_square(x + column * places.stride + row, places.stride,
                       y + row * tile.columns + column, tile.columns,
                       std::make_index_sequence<side>());
    }
  }
  return true;
}

template <class T>
INLINE inline void load_as(const Places places, const Tile tile, T* __restrict y) {
  if (sizeof(T) <= 2 && load_transposed(places, tile, y)) return;
  const T* x = reinterpret_cast<const T*>(places.data);
  const int64_t count = tile.columns;
  const auto checked = [&](uint64_t at) INLINE { return is_inside(at, places) ? x[at] : T{0}; };
  if (count == 1 && places.starts != nullptr) {
    const int64_t* starts = places.starts;
    uint64_t farthest = 0;
#pragma omp simd reduction(max : farthest)
    for (int64_t i = 0; i < tile.rows; ++i) farthest = std::max<uint64_t>(farthest, starts[i]);
    if (is_inside(farthest, places)) {
#pragma GCC novector
#pragma GCC unroll 8
      for (int64_t i = 0; i < tile.rows; ++i) y[i] = x[starts[i]];
    } else if (places.size == 0) {
      std::fill_n(y, tile.rows, 0);
    } else {
      // No branch could foresee which lie outside.
#pragma GCC unroll 4
      for (int64_t i = 0; i < tile.rows; ++i) {
        const uint64_t mask = 0 - static_cast<uint64_t>(is_inside(starts[i], places));
        y[i] = x[starts[i] & mask] & mask;
      }
    }
    return;
  }
  const auto whole = [&](int64_t done, int64_t start) INLINE {
    if (places.stride == 1) {
      std::memcpy(y + done, x + start, count * sizeof(T));
    } else if (places.stride == 0) {
      std::fill_n(y + done, count, x[start]);
    } else if (places.stride == 2) {
      for (int64_t i = 0; i < count; ++i) y[done + i] = x[start + 2 * i];
    } else {
#pragma GCC novector
#pragma GCC unroll 4
      for (int64_t i = 0; i < count; ++i) y[done + i] = x[start + i * places.stride];
    }
  };
  for_each_row(places, tile, whole, [&](int64_t done, uint64_t start) INLINE {
    const uint64_t last = start + (count - 1) * places.stride;
    if (static_cast<int64_t>(start & last) < 0) return void(std::fill_n(y + done, count, 0));
#pragma GCC novector
    for (int64_t i = 0; i < count; ++i) y[done + i] = checked(start + i * places.stride);
  });
}

template <class T>
void store_as(const Places places, const Tile tile, const T* x) {
  T* y = reinterpret_cast<T*>(places.data);
  const int64_t count = tile.columns;
  const auto whole = [&](int64_t done, int64_t start) {
    // The block may be the tensor's own memory.
    if (places.stride == 1) return void(std::memmove(y + start, x + done, count * sizeof(T)));
#pragma GCC novector
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; ++i) y[start + i * places.stride] = x[done + i];
  };
  for_each_row(places, tile, whole, [&](int64_t done, uint64_t at) {
    for (int64_t i = 0; i < count; ++i, at += places.stride) {
      if (is_inside(at, places)) y[at] = x[done + i];
    }
  });
}

struct Bf16 {
  std::uint16_t bits;
};

struct Bool {
  std::uint8_t byte;
};

template <class To, class From>
INLINE inline To converted(From x) {
  if constexpr (std::is_same_v<From, Bf16>) {
    return std::bit_cast<float>(static_cast<std::uint32_t>(x.bits) << 16);
  } else if constexpr (std::is_same_v<To, Bf16>) {
    // To nearest even. The carry could turn a NaN into something else.
    const auto bits = std::bit_cast<std::uint32_t>(x);
    return {static_cast<std::uint16_t>(std::isnan(x) ? (bits >> 16) | 0x40
                                                     : (bits + 0x7fff + ((bits >> 16) & 1)) >> 16)};
  } else if constexpr (std::is_same_v<From, Bool>) {
    return x.byte != 0 ? 1 : 0;
  } else if constexpr (std::is_same_v<To, Bool>) {
    return {x != 0};
  } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    // ONNX leaves the result out of range open, but C++ would leave the whole program so.
    using Whole = std::conditional_t<(sizeof(To) < 4), std::int32_t, To>;
    constexpr auto lowest = static_cast<From>(std::numeric_limits<Whole>::lowest());
    constexpr From beyond = 2 * static_cast<From>((std::numeric_limits<Whole>::max() >> 1) + 1);
    return static_cast<To>(static_cast<Whole>(x > lowest && x < beyond ? x : lowest));
  } else {
    return static_cast<To>(x);
  }
}

template <class From, class To>
INLINE inline void convert_as(int64_t count, const void* x, void* y) {
  const auto* in = static_cast<const From*>(x);
  auto* out = static_cast<To*>(y);
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) out[i] = converted<To>(in[i]);
}

// The compiler does not vectorise conversions of f16.
[[gnu::target("avx2,f16c")]] void convert_halves_with_f16c(bool widens, int64_t count,
                                                           const void* x, void* y) {
  int64_t i = 0;
  if (widens) {
    const auto* in = static_cast<const _Float16*>(x);
    auto* out = static_cast<float*>(y);
    for (; i + 8 <= count; i += 8) {
      _mm256_storeu_ps(out + i,
                       _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(in + i))));
    }
    return convert_as<_Float16, float>(count - i, in + i, out + i);
  }
  const auto* in = static_cast<const float*>(x);
  auto* out = static_cast<_Float16*>(y);
  for (; i + 8 <= count; i += 8) {
    _mm_storeu_si128(reinterpret_cast<__m128i*>(out + i),
                     _mm256_cvtps_ph(_mm256_loadu_ps(in + i), _MM_FROUND_TO_NEAREST_INT));
  }
  convert_as<float, _Float16>(count - i, in + i, out + i);
}

void convert_halves(bool widens, int64_t count, const void* x, void* y) {
  if (__builtin_cpu_supports("x86-64-v3")) return convert_halves_with_f16c(widens, count, x, y);
  (widens ? convert_as<_Float16, float> : convert_as<float, _Float16>)(count, x, y);
}

template <class Visit>
INLINE inline void visit_storage(ElementType type, Visit visit) {
  switch (type) {
    case f32: return visit(float{});
    case bf16: return visit(Bf16{});
    case boolean: return visit(Bool{});
    case f64: return visit(double{});
    case i8: return visit(std::int8_t{});
    case i16: return visit(std::int16_t{});
    case i32: return visit(std::int32_t{});
    case i64: return visit(int64_t{});
    case u8: return visit(std::uint8_t{});
    case u16: return visit(std::uint16_t{});
    case u32: return visit(std::uint32_t{});
    default: return visit(uint64_t{});
  }
}

template <class T>
constexpr bool is_domain = sizeof(T) == 8 || std::is_same_v<T, float>;

template <class T>
constexpr bool is_whole = std::is_integral_v<T> || std::is_same_v<T, Bool>;

template <class Stored, class Number>
constexpr bool computes_as =
    is_domain<Stored>               ? is_domain<Number>
    : std::is_same_v<Number, float> ? !std::is_same_v<Stored, std::uint32_t>
                                    : std::is_same_v<Number, int64_t> && std::is_integral_v<Stored>;

}  // namespace

CLONED void load(const Places& from, Tile tile, void* block) {
  visit_width(from.width, [&]<class T>(T) INLINE { load_as(from, tile, static_cast<T*>(block)); });
}

void store(const Places& to, Tile tile, const void* block) {
  visit_width(to.width, [&]<class T>(T) { store_as(to, tile, static_cast<const T*>(block)); });
}

CLONED void count_up(const int64_t* starts, int64_t step, Tile tile, int64_t* block) {
  for (int64_t row = 0; row < tile.rows; ++row, block += tile.columns) {
    uint64_t number = starts[row];
#pragma omp simd linear(number : step)
    for (int64_t i = 0; i < tile.columns; ++i) {
      block[i] = static_cast<int64_t>(number);
      number += step;
    }
  }
}

CLONED void quantize_block(ElementType type, int64_t count, const void* x, const void* shift,
                           void* y) {
  const auto* numbers = static_cast<const float*>(x);
  const auto* shifts = static_cast<const float*>(shift);
  auto* out = static_cast<std::uint8_t*>(y);
  const float lowest = type == u8 ? 0 : INT8_MIN;
  const float highest = lowest + UINT8_MAX;
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) {
    const float level = std::rint(numbers[i]) + shifts[i];
    const float raised = level > lowest ? level : lowest;
    const float clamped = raised < highest ? raised : highest;
    out[i] = static_cast<std::uint8_t>(static_cast<std::int32_t>(level == level ? clamped : 0));
  }
}

CLONED void convert_block(ElementType from, ElementType to, int64_t count, const void* x, void* y) {
  if (from == f16 || to == f16) return convert_halves(from == f16, count, x, y);
  visit_storage(from, [&]<class From>(From) INLINE {
    visit_storage(to, [&]<class To>(To) INLINE {
      if constexpr (!std::is_same_v<From, To> && (computes_as<From, To> || computes_as<To, From> ||
                                                  (is_whole<From> && is_whole<To>)))
        convert_as<From, To>(count, x, y);
    });
  });
}

}  // namespace plumb::cpu
