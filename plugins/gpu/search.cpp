#include "plugins/gpu/launch.h"

#include <algorithm>
#include <utility>

#include "plugins/sdk/operands.h"

namespace plumb::gpu {

void top_k(Call& call) {
  const sdk::TopK top(call);
  const Value& x = call.input(0);
  const Value& values = call.output(0, x.type, top.output_shape);
  const Value& indices = call.output(1, ElementType::i64, top.output_shape);
  if (values.size() == 0) return;

  constexpr std::int64_t ways = 4;
  const auto source = [&](const char* entry) {
    return KernelSource{{"common/any_type.cl", "search/top_k.cl"}, entry, text("-DWAYS={}", ways)};
  };
  const std::int64_t count = x.size();
  Value entries = allocate(call, ElementType::u64, {count, 2});
  Value merged = allocate(call, ElementType::u64, {count, 2});
  launch(call, source("top_k_keys"), count,
         {count, top.length, top.inner, x.type, top.largest ? 1 : 0, x, entries});
  for (std::int64_t run = 1; run < top.length; run *= ways) {
    launch(call, source("top_k_merge"), count,
           {count, top.length, run, top.count, entries, merged});
    std::swap(entries, merged);
  }
  launch(call, source("top_k_gather"), values.size(),
         {values.size(), top.length, top.inner, top.count, info(x.type).bits / 8, entries, x,
          values, indices});
}

void suppress_non_maxima(Call& call) {
  using namespace sdk;
  const Value& scores = call.input(1);
  const auto [batch, classes, boxes] = extents<3>(scores);
  expect_shape(call.input(0), {batch, boxes, 4});
  const std::int64_t most = std::clamp<std::int64_t>(integer_input(call, 2, 0), 0, boxes);
  const auto threshold = [&](std::size_t i) {
    return call.has_input(i) ? call.input(i).reshaped({}) : Value();
  };
  const Value order = sorting_order(call, scores, true);
  const Value taken = allocate(call, ElementType::i32, {batch, classes, most});
  const Gpu& gpu = gpu_of(call);
  const KernelSource source{
      {"search/suppression.cl"}, "suppression", gpu.exact_division(), gpu.wide_group()};
  launch(call, source, most > 0 ? batch * classes * source.group_size : 0,
         {classes, boxes, most, call.node.integer("center_point_box") != 0 ? 1 : 0, call.input(0),
          scores, order, threshold(3), threshold(4), taken});

  const Value found = positions_where(call, taken >= 0).along(0, 2);
  const Expression column = coordinate({3}, 0);
  emit(call, 0, ElementType::i64,
       where(column == 0, found / most / classes,
             where(column == 1, found / most % classes, fetch(taken, found))));
}

}  // namespace plumb::gpu
