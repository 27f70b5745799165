#pragma once

// Shared operators for which oneDNN has a primitive. Each function returns false, having set no
// output, where the primitive does not mean what ONNX means. The node then goes the shared way.

#include "plugins/cpu/primitive.h"

namespace plumb::cpu {

// Beyond this, the roles of a list of operands run into others.
inline constexpr std::size_t most_operands = DNNL_ARG_MULTIPLE_DST - DNNL_ARG_MULTIPLE_SRC;

// Not empty, and of a real type that f32 holds.
bool suits_primitive(const Value& x);

// An input in f32, row-major.
Value widened(const Call& call, std::size_t index);

// Declines if the primitive is empty. Otherwise gives its result, which has this layout, as the
// first output. Its type defaults to the first input's.
bool run(Call& call, Primitive& primitive, const Layout& result, Arguments arguments,
         std::optional<ElementType> output_type = {});

bool concat(Call& call);
bool resample(Call& call);

// These three have loops of their own, for the types that the primitives take.
bool align_regions(Call& call);
bool pool_regions(Call& call);
bool sample_grid(Call& call);

// This one goes the shared way by itself.
void recurrent(Call& call);

// For a node whose first `operands` inputs are data. A node that is fused into a formula stays
// there.
template <bool (*primitive)(Call&), std::size_t operands = SIZE_MAX>
void either(Call& call) {
  bool suits = !call.may_defer;
  for (std::size_t i = 0; i < std::min(operands, call.inputs.size()); ++i)
    suits = suits && call.has_input(i) && suits_primitive(*call.inputs[i]);
  if (!suits || !primitive(call)) sdk::run_shared(call);
}

}  // namespace plumb::cpu
