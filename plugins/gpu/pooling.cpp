#include "plugins/gpu/launch.h"

namespace plumb::gpu {

void pool(Call& call) {
  const Node& node = call.node;
  const Value& x = call.input(0);
  const auto geometry = sdk::Window::sliding(node, x.shape, node.integers("kernel_shape"));
  const Window window = pack(geometry);
  const Value& y = call.output(0, x.type, geometry.output_shape(x.shape[0], x.shape[1]));
  KernelSource source{{"common/window.cl", "pooling/pool.cl"}, "average_pool", define_type(x.type)};
  if (node.op == "AveragePool") {
    return launch(call, source, y.size(),
                  {y.size(), window, node.integer_or("count_include_pad", 0), x, y});
  }
  source.entry = "max_pool";
  const Value* indices = node.has_output(1) ? &call.output(1, ElementType::i64, y.shape) : nullptr;
  launch(call, source, y.size(),
         {y.size(), window, node.integer_or("storage_order", 0), x, y, indices});
}

}  // namespace plumb::gpu
