#include "plugins/cpu/blocks.h"

#include <cmath>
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

INLINE inline bool within(const float* x, int64_t count, float lowest, float highest) {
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
      case op_pow:
        // Networks square and cube with it.
        if (within(bs, count, 2, 2)) {
          EACH((a * a))
        }
        if (!within(bs, count, 3, 3)) break;
        EACH((a * a * a))
      default: break;
    }
  }
  if constexpr (std::is_floating_point_v<T>) {
    switch (operation) {
      GENERAL_OPERATIONS(REAL_LOOP)
      SIMPLE_FUNCTIONS(UNARY_LOOP)
      SIMPLE_BINARY_FUNCTIONS(BINARY_LOOP)
      default: return call_library(operation, count, as, bs, cs, y);
    }
  } else if constexpr (sizeof(T) == 8) {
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

template <class T, class Combine>
INLINE inline void accumulate_with(Combine combine, bool running, int64_t count, const T* x, T* y) {
  T total = x[0];
  int64_t done = 1;
  if (running) {
    for (y[0] = total; done < count; ++done) y[done] = total = combine(total, x[done]);
    return;
  }
  constexpr int64_t lanes = 256 / sizeof(T);
  if (count >= lanes) {
    std::array<T, lanes> totals;
    for (int64_t i = 0; i < lanes; ++i) totals[i] = x[i];
    for (done = lanes; done + lanes <= count; done += lanes) {
#pragma omp simd
      for (int64_t i = 0; i < lanes; ++i) totals[i] = combine(totals[i], x[done + i]);
    }
#pragma GCC unroll 8
    for (int64_t half = lanes / 2; half > 0; half /= 2) {
#pragma omp simd
      for (int64_t i = 0; i < half; ++i) totals[i] = combine(totals[i], totals[half + i]);
    }
    total = totals[0];
  }
  for (; done < count; ++done) total = combine(total, x[done]);
  *y = total;
}

// NOLINTEND(bugprone-branch-clone, misc-redundant-expression)

}  // namespace

CLONED void apply(sdk::Operation operation, ElementType type, int64_t count,
                  const Arguments& arguments, void* result) {
  switch (type) {
    case u8: return apply_as<std::uint8_t>(operation, count, arguments, result);
    case u16: return apply_as<std::uint16_t>(operation, count, arguments, result);
    case u32: return apply_as<std::uint32_t>(operation, count, arguments, result);
    default:
      visit_domain(type,
                   [&]<class T>(T) INLINE { apply_as<T>(operation, count, arguments, result); });
  }
}

CLONED void accumulate_row(sdk::Operation operation, ElementType domain, bool running,
                           int64_t count, const void* x, void* y) {
  visit_domain(domain, [&]<class T>(T) INLINE {
    visit_accumulation<T>(operation, [&](auto combine) INLINE {
      accumulate_with(combine, running, count, static_cast<const T*>(x), static_cast<T*>(y));
    });
  });
}

CLONED bool all_within(const float* x, int64_t count, float lowest, float highest) {
  return within(x, count, lowest, highest);
}

}  // namespace plumb::cpu
