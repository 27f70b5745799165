#include "plugins/cpu/extension.h"

#include "plugins/cpu/recording.h"
#include "plugins/sdk/hosted.h"

namespace plumb::cpu {

std::optional<sdk::CustomNode> extension_node(const Node& node) {
  if (!sdk::is_executed_by_host(node)) return std::nullopt;
  const auto run = [](sdk::Call& call) {
    // The host's code may have effects and a state of its own.
    if (Recording* recording = Recording::active()) recording->give_up();
    std::vector<Tensor> inputs(call.inputs.size());
    for (std::size_t i = 0; i < inputs.size(); ++i) inputs[i] = call.host_input(i);
    // On this device, reading a value gives its own memory.
    sdk::execute_on_host(call.node, inputs,
                         [&](std::size_t index, ElementType type, const Shape& shape) {
                           return call.backend.read(call.output(index, type, shape));
                         });
    call.name_kernel("extension " + call.node.full_op());
  };
  return sdk::CustomNode{"implementation of an extension", run};
}

}  // namespace plumb::cpu
