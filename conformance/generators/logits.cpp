#include "conformance/generators/logits.h"

#include <algorithm>

namespace plumb {

Tensor draw_logits(const Draw& draw, std::int64_t row) {
  if (!is_real(draw.type) || draw.fill == Fill::ties || draw.fill == Fill::special) {
    return draw.tensor();
  }
  Random& random = draw.random;
  const double offset = random.sign() * 200;
  return draw.reals([&] {
    const double logit = random.uniform(-4, 4);
    // exp overflows or underflows unless the maximum is subtracted first.
    if (draw.fill == Fill::scaled) return offset + logit;
    // About one dominant value in each row, which a partial maximum may miss.
    if (draw.fill == Fill::wide) {
      return logit + (random.one_in(std::max<std::int64_t>(row, 1)) ? 120 : 0);
    }
    // As an attention mask leaves them.
    if (draw.fill == Fill::extremes && random.one_in(4)) return -infinity;
    return logit;
  });
}

}  // namespace plumb
