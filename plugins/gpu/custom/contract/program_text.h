#pragma once

#include "plugins/gpu/custom/contract/plan.h"

namespace plumb::gpu::custom {

// How a macro gives an array.
enum class ArrayForm : std::uint8_t {
  literal,  // As OpenVINO does: (int []){ 1,2, }
  named,    // The name of a constant array. Loops over many literals have crashed on NVIDIA.
};

// The built-in macros, the layer's Define lines, and its sources, each marked with its origin.
std::string program_text(const Layer& layer, const Node& node, const Plan& plan,
                         ArrayForm form = ArrayForm::literal);

// NVIDIA's compiler ignores those marks. This turns each "<kernel>:31" of its log into "a.cl:3".
// Oclgrind's does too, and has another word for the nameless program.
std::string with_origins(std::string log, std::string_view program,
                         std::string_view nameless = "<kernel>:");

// What may explain a failed build: the Define lines that came out empty for want of an attribute.
std::string missing_params(const Layer& layer, const Node& node);

}  // namespace plumb::gpu::custom
