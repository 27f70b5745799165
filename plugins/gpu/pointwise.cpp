#include "plugins/gpu/launch.h"

namespace plumb::gpu {
namespace {

KernelSource arithmetic(const char* entry, ElementType type) {
  return {{"common/broadcast.cl", "pointwise/arithmetic.cl"}, entry, define_type(type)};
}

}  // namespace

void add(Call& call) {
  const sdk::Broadcast broadcast(call.input(0).shape, call.input(1).shape);
  const Value& y = call.output(0, call.input(0).type, broadcast.shape);
  if (y.size() == 0) return;
  launch(call, arithmetic("add", y.type), y.size(),
         {y.size(), pack(broadcast), call.input(0), call.input(1), y});
}

void relu(Call& call) {
  const Value& x = call.input(0);
  launch(call, arithmetic("relu", x.type), x.size(),
         {x.size(), x, call.output(0, x.type, x.shape)});
}

void cast(Call& call) {
  const Value& x = call.input(0);
  const Value& y = call.output(0, type_from_onnx(call.node.integer("to")), x.shape);
  launch(call, {{"common/any_type.cl", "pointwise/cast.cl"}, "cast"}, x.size(),
         {x.size(), x.type, y.type, x, y});
}

}  // namespace plumb::gpu
