// oneDNN has no primitives for these.

#include <algorithm>
#include <numeric>

#include "plugins/cpu/memory.h"
#include "plugins/sdk/shapes.h"

namespace plumb::cpu {
namespace {

template <class T>
void select_top(const sdk::TopK& top, const T* x, T* values, std::int64_t* indices) {
  Integers order(top.length);
  for (std::int64_t line = 0; line < top.outer * top.inner; ++line) {
    const T* in = x + line / top.inner * top.length * top.inner + line % top.inner;
    // NaN counts as the largest, which keeps the order strict.
    const auto less = [&](std::int64_t i, std::int64_t j) {
      const T a = in[i * top.inner];
      const T b = in[j * top.inner];
      return a < b || (!std::isnan(a) && std::isnan(b));
    };
    std::ranges::iota(order, 0);
    std::ranges::partial_sort(order, order.begin() + top.count,
                              [&](std::int64_t i, std::int64_t j) {
                                return less(i, j) == less(j, i) ? i < j : less(i, j) != top.largest;
                              });
    for (std::int64_t k = 0; k < top.count; ++k) {
      const std::int64_t at = (line / top.inner * top.count + k) * top.inner + line % top.inner;
      values[at] = in[order[k] * top.inner];
      indices[at] = order[k];
    }
  }
}

}  // namespace

void top_k(Call& call) {
  const sdk::TopK top(call);
  const Value x = as_type(call.input(0), working_type(call.input(0).type));
  const Value& values = call.output(0, call.input(0).type, top.output_shape);
  const Value& indices = call.output(1, ElementType::i64, top.output_shape);
  compute_as(x.type, values, [&](const Value& y) {
    visit_type(x.type, [&]<class T>(T) {
      select_top(top, data<T>(x), data<T>(y), data<std::int64_t>(indices));
    });
  });
}

void non_zero(Call& call) {
  const Value x = as_type(call.input(0), ElementType::boolean);
  const std::span flags(data<bool>(x), x.size());
  const std::int64_t count = std::ranges::count(flags, true);
  auto* column = data<std::int64_t>(call.output(0, ElementType::i64, {std::ssize(x.shape), count}));
  for (std::int64_t i = 0; i < std::ssize(flags); ++i) {
    if (!flags[i]) continue;
    std::int64_t rest = i;
    for (std::size_t axis = x.shape.size(); axis-- > 0; rest /= x.shape[axis]) {
      column[axis * count] = rest % x.shape[axis];
    }
    ++column;
  }
}

}  // namespace plumb::cpu
