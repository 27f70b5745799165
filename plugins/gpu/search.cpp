#include "plugins/gpu/launch.h"

#include <utility>

namespace plumb::gpu {
namespace {

Value temporary(const Call& call, ElementType type, const Shape& shape) {
  return {type, shape, call.backend.allocate(type, shape)};
}

}  // namespace

void top_k(Call& call) {
  const sdk::TopK top(call);
  const Value& x = call.input(0);
  const Value& values = call.output(0, x.type, top.output_shape);
  const Value& indices = call.output(1, ElementType::i64, top.output_shape);
  if (values.size() == 0) return;

  const auto source = [](const char* entry) {
    return KernelSource{{"common/any_type.cl", "search/top_k.cl"}, entry};
  };
  const std::int64_t count = x.size();
  Value entries = temporary(call, ElementType::u64, {count, 2});
  Value merged = temporary(call, ElementType::u64, {count, 2});
  launch(call, source("top_k_keys"), count,
         {count, top.length, top.inner, x.type, top.largest ? 1 : 0, x, entries});
  for (std::int64_t run = 1; run < top.length; run *= 2) {
    launch(call, source("top_k_merge"), count, {count, top.length, run, entries, merged});
    std::swap(entries, merged);
  }
  launch(call, source("top_k_gather"), values.size(),
         {values.size(), top.length, top.inner, top.count, info(x.type).bits / 8, entries, x,
          values, indices});
}

void non_zero(Call& call) {
  constexpr std::int64_t chunk = 128;
  const auto source = [](const char* entry) {
    return KernelSource{{"common/any_type.cl", "search/non_zero.cl"}, entry};
  };
  const Value& x = call.input(0);
  const std::int64_t chunks = (x.size() + chunk - 1) / chunk;
  const Value counts = temporary(call, ElementType::i32, {chunks});
  launch(call, source("non_zero_count"), chunks, {chunks, chunk, x.size(), x.type, x, counts});

  Integers table = x.shape;
  std::int64_t total = 0;
  for (const std::int64_t count : call.backend.read(counts).integers()) {
    table.push_back(std::exchange(total, total + count));
  }
  const std::int64_t rank = std::ssize(x.shape);
  const Value& y = call.output(0, ElementType::i64, {rank, total});
  const Tensor host = Tensor::from_integers(ElementType::i32, {std::ssize(table)}, table);
  const Value starts{host.type(), host.shape(), call.backend.attach(host, Gpu::Role::input, 0)};
  launch(call, source("non_zero_write"), chunks,
         {chunks, chunk, x.size(), x.type, rank, total, x, starts, y});
}

}  // namespace plumb::gpu
