// Apart from the other blocks, because here a product and a sum must not be contracted.

#include "plugins/cpu/blocks.h"
#include "plugins/cpu/domains.h"

namespace plumb::cpu {

CLONED void apply_pair(sdk::Operation first, sdk::Operation second, std::int64_t count,
                       const std::array<const void*, 3>& arguments, void* result) {
  const auto* a = static_cast<const float*>(arguments[0]);
  const auto* b = static_cast<const float*>(arguments[1]);
  const auto* c = static_cast<const float*>(arguments[2]);
  auto* y = static_cast<float*>(result);
  visit_accumulation<float>(first, [&](auto inner) INLINE {
    visit_accumulation<float>(second, [&](auto outer) INLINE {
#pragma omp simd
      for (std::int64_t i = 0; i < count; ++i) y[i] = outer(inner(a[i], b[i]), c[i]);
    });
  });
}

}  // namespace plumb::cpu
