#include "reference/totals.h"

#include "reference/spread.h"

namespace plumb::reference {

bool has_exact_sums(const Call& call, const Value& x, std::int64_t terms, bool squares) {
  if (!x.bound.empty()) return false;
  const Spread spread = Spread::of(x);
  const Spread total{static_cast<double>(terms) * spread.largest * (squares ? spread.largest : 1),
                     spread.grain * (squares ? spread.grain : 1)};
  return total.fits(call.profile().accumulator(x.type));
}

}  // namespace plumb::reference
