#pragma once

#include "plugins/cpu/layers.h"

namespace plumb::cpu {

using Flags = dnnl::normalization_flags;

inline dnnl::prop_kind mode_for(bool keeps_moments) {
  return keeps_moments ? dnnl::prop_kind::forward_training : inference;
}

// Whether every input but the first has this shape.
bool has_parameters(const Call& call, const Shape& shape);

// The parameters are as many as there are of scale, shift, mean and variance, each in f32.
Arguments arguments_of(const View& x, const std::array<Value, 4>& parameters);
bool normalize(Call& call, Primitive& primitive, const View& x,
               const std::array<Value, 4>& parameters);

// This one goes the shared way by itself.
void batch_normalization(Call& call);

}  // namespace plumb::cpu
