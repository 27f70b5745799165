#include "reference/broadcast.h"

#include <optional>

namespace plumb::reference {

Broadcast::Broadcast(const Shape& a, const Shape& b, const Shape& third)
    : shape_(broadcast(broadcast(a, b), third)) {
  if (element_count(shape_) == 0) return;
  const auto last = [](const Shape& shape) { return shape.empty() ? 1 : shape.back(); };
  Shape outer = shape_;
  Shape outer_a = a;
  Shape outer_b = b;
  // A run takes in the last axes for as long as the same operands are stretched along them.
  std::optional<std::pair<bool, bool>> advancing;
  while (!outer.empty()) {
    if (outer.back() > 1) {
      const std::pair here{last(outer_a) > 1, last(outer_b) > 1};
      if (advancing.value_or(here) != here) break;
      advancing = here;
    }
    length_ *= outer.back();
    for (Shape* shape : {&outer, &outer_a, &outer_b}) {
      if (!shape->empty()) shape->pop_back();
    }
  }
  const auto track = [&](const Shape& own, bool advances) {
    Track result{broadcast_positions(own, outer), advances ? 1UZ : 0UZ};
    for (std::int64_t& start : result.starts) start *= advances ? length_ : 1;
    return result;
  };
  const auto [a_advances, b_advances] = advancing.value_or(std::pair{false, false});
  a_ = track(outer_a, a_advances);
  b_ = track(outer_b, b_advances);
}

}  // namespace plumb::reference
