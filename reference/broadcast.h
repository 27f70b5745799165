#pragma once

#include "reference/indexing.h"

namespace plumb::reference {

// Walks operands that broadcast to one shape, in runs along which each advances by 0 or 1.
class Broadcast {
 public:
  // Throws when the shapes do not broadcast. A third operand may stretch the result further.
  Broadcast(const Shape& a, const Shape& b, const Shape& third = {});

  [[nodiscard]] const Shape& shape() const { return shape_; }

  // Calls visit(position in the result, position in a, position in b), in order.
  template <class Visit>
  void for_each(Visit visit) const {
    for (std::size_t run = 0; run < a_.starts.size(); ++run) {
      const std::size_t first = run * length_;
      const std::size_t a = a_.starts[run];
      const std::size_t b = b_.starts[run];
      for (std::size_t i = 0; i < length_; ++i) visit(first + i, a + i * a_.step, b + i * b_.step);
    }
  }

 private:
  struct Track {
    Integers starts;  // One for each run.
    std::size_t step = 0;
  };

  Shape shape_;
  std::size_t length_ = 1;
  Track a_;
  Track b_;
};

}  // namespace plumb::reference
