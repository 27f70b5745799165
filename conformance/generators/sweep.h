#pragma once

// Many random cases of one operator, from a function that draws one.

#include "conformance/generators/draft.h"
#include "conformance/generators/reading.h"

namespace plumb {

struct Sweep {
  static constexpr std::size_t output = -1;

  void (*draw)(Draft&);
  int count;                    // Of standard cases, beside the sharp ones.
  std::size_t typed_input = 0;  // The one that has the draft's type, or `output`.
  std::vector<ElementType> left_out;

  // For a function that draws one data set. The sweep chooses the extents, adds a case for each
  // type of each version, and joins several drawings into a dynamic case. A case without fills gets
  // those that suit a copy.
  void add_to(Cases& cases) const;

  // For one that draws all data sets, and may drop a case. It has more of f32, f16 and bf16.
  void add_whole_to(Cases& cases) const;
};

// For a row of a generator table.
template <void (*draw)(Draft&), int count>
void sweep(Cases& cases) {
  Sweep{draw, count}.add_to(cases);
}

// Calls `add` for f32, f16 and bf16 at the latest version, for cases too slow to be swept.
void for_common_reals(Cases& cases, const std::function<void(ElementType, int opset)>& add);

}  // namespace plumb
