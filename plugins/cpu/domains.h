#pragma once

// From a domain or an operation to its C++ form.

#include <type_traits>

#include "plugins/common/clones.h"
#include "plugins/sdk/formula.h"

// For the formulas of kernels/operations.h.
#define U(x) static_cast<std::uint64_t>(x)

namespace plumb::cpu {

// Calls visit(T{}).
template <class Visit>
INLINE inline void visit_domain(ElementType domain, Visit visit) {
  switch (domain) {
    case ElementType::f32: return visit(float{});
    case ElementType::f64: return visit(double{});
    case ElementType::i64: return visit(std::int64_t{});
    default: return visit(std::uint64_t{});
  }
}

// Calls visit(combine), where combine(a, b) is one of ACCUMULATING_OPERATIONS.
// NOLINTBEGIN(bugprone-branch-clone, misc-redundant-expression): they misread the table.
template <class T, class Visit>
INLINE inline void visit_accumulation(sdk::Operation operation, Visit visit) {
#define VISIT(name, real, integer)                 \
  case sdk::op_##name:                             \
    return visit([](T a, T b) INLINE {             \
      if constexpr (std::is_floating_point_v<T>) { \
        return static_cast<T>(real);               \
      } else {                                     \
        return static_cast<T>(integer);            \
      }                                            \
    });
  switch (operation) {
    ACCUMULATING_OPERATIONS(VISIT)
    default: return;
  }
#undef VISIT
}
// NOLINTEND(bugprone-branch-clone, misc-redundant-expression)

}  // namespace plumb::cpu
