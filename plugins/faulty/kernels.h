#pragma once

// Real f32 kernels. They take shapes and window positions from the reference, but no value.

#include "plugins/faulty/arithmetic.h"
#include "plugins/faulty/step.h"

namespace plumb::faulty {

// Joined by commas.
std::string kernel_operators();

// Gives the step its results, unless no kernel takes its operator and type.
void compute(Step& step, const Arithmetic& arithmetic);

// f32, f16 and bf16.
bool computes_in_f32(ElementType type);

Floats floats(std::span<const double> reals);

// An operand in the shape of a result, or `absent` everywhere.
Floats spread(const Step& s, std::size_t input, const Shape& shape, float absent);

// Rewrites each row of a softmax.
void map_softmax_rows(Step& step, const std::function<void(Floats&)>& rewrite);

}  // namespace plumb::faulty
