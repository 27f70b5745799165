#pragma once

#include "plugins/sdk/backend.h"

namespace plumb::cpu {

using sdk::Call;
using sdk::Value;
using sdk::View;

// Returns the name of the kernel. A call, if there is one, keeps a primitive for its next run.
const std::string& evaluate(const Call* call, const sdk::Formula& formula);

// The same without oneDNN.
void interpret(const sdk::Formula& formula);

// Shorter rows are not worth reducing one at a time.
inline constexpr std::int64_t shortest_vector_row = 16;

void accumulate(const sdk::Accumulation& task);
void combine_at(const sdk::Combination& task);

void convolution(Call& call);
void pool(Call& call);
void matrix_product(Call& call);
void integer_product(Call& call);
void determinant(Call& call);
void top_k(Call& call);
void arg_extreme(Call& call);
void gather_elements(Call& call);
void suppress_non_maxima(Call& call);

std::span<const sdk::Operator> layer_operators();
std::span<const sdk::Operator> normalization_operators();
std::span<const sdk::Operator> pointwise_operators();

}  // namespace plumb::cpu
