#include "plugins/gpu/launch.h"
#include "plugins/sdk/operands.h"

namespace plumb::gpu {

void determinant(Call& call) {
  const Value& x = call.input(0);
  sdk::expect_rank(x, 2);
  const Shape batch(x.shape.begin(), x.shape.end() - 2);
  const std::int64_t side = x.shape.back();
  if (x.shape[batch.size()] != side) fail("the matrices {} are not square", to_string(x.shape));
  const Value& y = call.output(0, x.type, batch);
  const Value rest = allocate(call, sdk::domain_of(x.type), x.shape);
  const KernelSource source{{"matrix/determinant.cl"}, "determinant", define_type(x.type)};
  launch(call, source, y.size() * source.group_size, {side, x, rest, y});
}

}  // namespace plumb::gpu
