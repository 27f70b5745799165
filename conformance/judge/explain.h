#pragma once

// Puts into words how an output differs from the reference's.

#include "conformance/judge/compare.h"

namespace plumb {

// One output, or one item of it.
struct Compared {
  std::string name;
  const reference::Value& expected;
  const Tensor& actual;
  const reference::Value& answer;  // The actual values, with choices settled.
};

// "has the shape [2], not [3]". Empty if the two can be compared element by element.
std::string structure_mismatch(const reference::Value& expected, const Tensor& actual);

// Gives the verdict its reason, place and examples. `wrong` holds row-major positions, and `excess`
// the share of its bound that each uses.
void explain_wrong(const Comparison& comparison, const Compared& compared,
                   std::span<const std::int64_t> wrong, std::span<const double> excess,
                   Verdict& verdict);

}  // namespace plumb
