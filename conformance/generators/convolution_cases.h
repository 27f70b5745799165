#pragma once

// The convolutions that are chosen one by one, and what they share with the sweeps.

#include "conformance/generators/convolution_layer.h"

namespace plumb::convolution_cases {

using Layer = ConvolutionLayer;

inline bool is_transposed(const Cases& cases) { return cases.op == "ConvTranspose"; }
inline bool is_deformable(const Cases& cases) { return cases.op == "DeformConv"; }
inline bool is_quantized(const Cases& cases) { return convolution_type_count(cases.op) == 4; }

// On exact and on random data, if the operator has a settled answer for its window.
void add(Cases& cases, const Layer& layer);

// Gives a layer any of the operator's types and optional operands.
Layer varied(const Cases& cases, Random& random, Layer layer);

// Runtimes pack constant weights ahead of time, in code that inputs never reach.
Layer with_constants(Layer layer);

void padded_1d(Cases& cases);
void chosen_layers(Cases& cases);

}  // namespace plumb::convolution_cases
