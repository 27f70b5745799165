#pragma once

// Products of u8 with constant i8 weights, which are packed once. Neither has a zero point here.

#include "plugins/cpu/memory.h"
#include "plugins/sdk/convolution.h"

namespace plumb::cpu {

// Without VNNI a pair of products saturates at 16 bits.
bool has_vnni();

// Weights in i8, as [outputs, terms] or [terms, outputs].
struct IntegerWeights {
  Value given;  // That they were made from.
  Value shifted;
  Value sums;  // i32, for each output.

  // The primitives pass their sums through f32.
  bool suits_primitives = false;
  std::any packing;
};

// Both give nothing where oneDNN has no good primitive.
std::optional<Value> packed_product(const Call& call, const Value& a, IntegerWeights& b);

// x is padded with the number. The result has its channels last.
std::optional<Value> packed_convolution(const Call& call, const sdk::Convolution& conv,
                                        const Value& x, std::uint8_t padding, IntegerWeights& w);

}  // namespace plumb::cpu
