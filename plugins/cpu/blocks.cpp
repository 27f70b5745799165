#include "plugins/cpu/blocks.h"

#include <cmath>
#include <cstring>
#include <type_traits>

#include "plugins/cpu/domains.h"
#include "plugins/cpu/vector_math.h"

namespace plumb::cpu {
namespace {

using enum ElementType;
using enum sdk::Operation;
using std::int64_t;
using std::uint64_t;
using Arguments = std::array<const void*, 3>;

uint64_t whole_power(uint64_t base, uint64_t exponent) {
  uint64_t result = 1;
  for (; exponent != 0; exponent >>= 1, base *= base) result *= (exponent & 1) != 0 ? base : 1;
  return result;
}

template <class T>
INLINE inline bool within(const T* x, int64_t count, std::type_identity_t<T> lowest,
                          std::type_identity_t<T> highest) {
  // This vectorises, and searching does not.
  int outside = 0;
#pragma omp simd reduction(| : outside)
  for (int64_t i = 0; i < count; ++i) outside |= (x[i] >= lowest) & (x[i] <= highest) ? 0 : 1;
  return outside == 0;
}

#define EACH(formula)                                       \
  _Pragma("omp simd") for (int64_t i = 0; i < count; ++i) { \
    [[maybe_unused]] const T a = as[i];                     \
    [[maybe_unused]] const T b = bs[i];                     \
    [[maybe_unused]] const T c = cs[i];                     \
    y[i] = static_cast<T>(formula);                         \
  }                                                         \
  return;
#define LOOP(name, formula) \
  case op_##name: EACH(formula)
#define REAL_LOOP(name, real, integer) LOOP(name, real)
#define INTEGER_LOOP(name, real, integer) LOOP(name, integer)
#define UNARY_LOOP(name) LOOP(name, std::name(a))
#define VECTOR_LOOP(name) LOOP(name, math::name(a))
#define BINARY_LOOP(name) LOOP(name, std::name(a, b))

// Both checks misread what the table of operations expands to.
// NOLINTBEGIN(bugprone-branch-clone, misc-redundant-expression)
template <class T>
[[gnu::noinline]] void call_library(sdk::Operation operation, int64_t count, const T* as,
                                    const T* bs, const T* cs, T* y) {
  switch (operation) {
    LIBRARY_FUNCTIONS(UNARY_LOOP)
    LIBRARY_BINARY_FUNCTIONS(BINARY_LOOP)
    default: return;
  }
}

template <class T>
INLINE inline void apply_as(sdk::Operation operation, int64_t count, const Arguments& arguments,
                            void* result) {
  using std::fabs;
  const auto* as = static_cast<const T*>(arguments[0]);
  const auto* bs = static_cast<const T*>(arguments[1]);
  const auto* cs = static_cast<const T*>(arguments[2]);
  auto* y = static_cast<T*>(result);
  if constexpr (std::is_same_v<T, float>) {
    switch (operation) {
      VECTOR_FUNCTIONS(VECTOR_LOOP)
      case op_sin:
      case op_cos:
        if (!within(as, count, -math::largest_angle, math::largest_angle)) break;
        if (operation == op_sin) {
          EACH(math::sin(a))
        }
        EACH(math::cos(a))
      default: break;
    }
  }
  if constexpr (std::is_floating_point_v<T>) {
    // Networks square and cube with it.
    if (operation == op_pow && within(bs, count, 2, 2)) {
      EACH((a * a))
    }
    if (operation == op_pow && within(bs, count, 3, 3)) {
      EACH((a * a * a))
    }
    if (std::is_same_v<T, double> && operation == op_tanh) {
      EACH(math::tanh(a))
    }
    switch (operation) {
      GENERAL_OPERATIONS(REAL_LOOP)
      SIMPLE_FUNCTIONS(UNARY_LOOP)
      SIMPLE_BINARY_FUNCTIONS(BINARY_LOOP)
      default: return call_library(operation, count, as, bs, cs, y);
    }
  } else if constexpr (sizeof(T) == 8) {
    if (operation == op_whole_power && within(bs, count, 2, 2)) {
      EACH((U(a) * U(a)))
    }
    // Processors divide integers one at a time. For these, f64's quotient has the right whole part.
    constexpr T largest = T{1} << 52;
    constexpr T least = std::is_signed_v<T> ? -largest : 0;
    if ((operation == op_divide || operation == op_remainder) &&
        within(as, count, least, largest) && within(bs, count, least, largest)) {
      const auto quotient = [](T a, T b) INLINE {
        return static_cast<T>(static_cast<double>(a) / static_cast<double>(b == 0 ? 1 : b));
      };
      if (operation == op_divide) {
        EACH(b == 0 ? 0 : quotient(a, b))
      }
      EACH(b == 0 ? 0 : a - quotient(a, b) * b)
    }
    switch (operation) {
      GENERAL_OPERATIONS(INTEGER_LOOP)
      INTEGER_OPERATIONS(LOOP)
      LOOP(whole_power, whole_power(a, b))
      default: return;
    }
  } else {
    switch (operation) {
      NARROW_OPERATIONS(LOOP)
      default: return;
    }
  }
}

// Four vectors of totals hide each other's latency. Returns how many elements it took.
template <int64_t vectors, class T, class Combine>
INLINE inline int64_t reduce_in_lanes(Combine combine, int64_t count, const T* x, T& total) {
  constexpr int64_t lanes = 64 / sizeof(T);
  constexpr int64_t step = vectors * lanes;
  std::array<std::array<T, lanes>, vectors> totals;
  std::memcpy(totals.data(), x, sizeof(totals));
  int64_t done = step;
  for (; done + step <= count; done += step) {
#pragma GCC unroll 4
    for (int64_t k = 0; k < vectors; ++k) {
#pragma omp simd
      for (int64_t i = 0; i < lanes; ++i)
        totals[k][i] = combine(totals[k][i], x[done + k * lanes + i]);
    }
  }
#pragma GCC unroll 4
  for (int64_t k = 1; k < vectors; ++k) {
#pragma omp simd
    for (int64_t i = 0; i < lanes; ++i) totals[0][i] = combine(totals[0][i], totals[k][i]);
  }
  for (; done + lanes <= count; done += lanes) {
#pragma omp simd
    for (int64_t i = 0; i < lanes; ++i) totals[0][i] = combine(totals[0][i], x[done + i]);
  }
#pragma GCC unroll 4
  for (int64_t half = lanes / 2; half > 0; half /= 2) {
#pragma omp simd
    for (int64_t i = 0; i < half; ++i) totals[0][i] = combine(totals[0][i], totals[0][half + i]);
  }
  total = totals[0][0];
  return done;
}

template <class T, class Combine>
INLINE inline void accumulate_with(Combine combine, bool running, int64_t count, const T* x, T* y) {
  T total = x[0];
  int64_t done = 1;
  if (running) {
    for (y[0] = total; done < count; ++done) y[done] = total = combine(total, x[done]);
    return;
  }
  if (count * sizeof(T) >= 256) {
    done = reduce_in_lanes<4>(combine, count, x, total);
  } else if (count * sizeof(T) >= 64) {
    done = reduce_in_lanes<1>(combine, count, x, total);
  }
  for (; done < count; ++done) total = combine(total, x[done]);
  *y = total;
}

// NOLINTEND(bugprone-branch-clone, misc-redundant-expression)

template <class Visit>
INLINE inline void visit_narrow_or_domain(ElementType type, Visit visit) {
  switch (type) {
    case u8: return visit(std::uint8_t{});
    case u16: return visit(std::uint16_t{});
    case u32: return visit(std::uint32_t{});
    case i8: return visit(std::int8_t{});
    case i16: return visit(std::int16_t{});
    case i32: return visit(std::int32_t{});
    default: return visit_domain(type, visit);
  }
}

}  // namespace

CLONED void apply(sdk::Operation operation, ElementType type, int64_t count,
                  const Arguments& arguments, void* result) {
  visit_narrow_or_domain(
      type, [&]<class T>(T) INLINE { apply_as<T>(operation, count, arguments, result); });
}

CLONED void accumulate_row(sdk::Operation operation, ElementType type, bool running, int64_t count,
                           const void* x, void* y) {
  visit_narrow_or_domain(type, [&]<class T>(T) INLINE {
    const auto* in = static_cast<const T*>(x);
    auto* out = static_cast<T*>(y);
    if constexpr (std::is_integral_v<T> && sizeof(T) < 8) {
      // The compiler may reorder these by itself.
      T best = *in;
      if (operation == op_maximum) {
        for (int64_t i = 0; i < count; ++i) best = in[i] > best ? in[i] : best;
      } else {
        for (int64_t i = 0; i < count; ++i) best = in[i] < best ? in[i] : best;
      }
      *out = best;
    } else {
      visit_accumulation<T>(operation, [&](auto combine) INLINE {
        accumulate_with(combine, running, count, in, out);
      });
    }
  });
}

CLONED bool all_within(const float* x, int64_t count, float lowest, float highest) {
  return within(x, count, lowest, highest);
}

}  // namespace plumb::cpu
