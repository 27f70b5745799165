// Products of 8-bit integers. oneDNN multiplies u8 by i8, so each factor is shifted to that type
// along with its zero point. The zero points are then taken off the sums:
//   sum (a - za)(b - zb) = sum ab - za sum b - zb sum a + n za zb

#include <algorithm>
#include <numeric>
#include <utility>

#include "plugins/cpu/integer_primitives.h"
#include "plugins/cpu/primitive.h"
#include "plugins/cpu/recording.h"
#include "plugins/cpu/taps.h"
#include "plugins/cpu/threads.h"
#include "plugins/cpu/unfolded_convolution.h"
#include "plugins/sdk/operands.h"

namespace plumb::cpu {
namespace {

using enum ElementType;
using sdk::Expression;
using sdk::WindowAxis;

// c = a b, of m by k and k by n. With `transposed`, both factors are stored that way.
void multiply(bool transposed, std::int64_t m, std::int64_t n, std::int64_t k,
              const std::uint8_t* a, const std::int8_t* b, std::int32_t* c) {
  if (k == 0) return void(std::fill_n(c, m * n, 0));
  const ThreadsFor threads(work_of_products(static_cast<double>(m * n) * static_cast<double>(k) / 2,
                                            (m + n) * k / 4 + m * n));
  const auto add = [&](const std::uint8_t* left, float kept) {
    const char form = transposed ? 'T' : 'N';
    const std::int32_t offset = 0;
    if (dnnl::gemm_u8s8s32(form, form, 'F', m, n, k, 1, left, transposed ? m : k, 0, b,
                           transposed ? k : n, 0, kept, c, n, &offset) != dnnl::status::success)
      fail("oneDNN's matrix product failed");
  };
  if (has_vnni()) return add(a, 0);
  // With the top bit taken apart, nothing saturates.
  std::vector<std::uint8_t> part(m * k);
  for (const int mask : {0x7f, 0x80}) {
    std::transform(a, a + m * k, part.begin(), [=](std::uint8_t x) { return x & mask; });
    add(part.data(), mask == 0x80 ? 1 : 0);
  }
}

// What a number of one 8-bit type gains on its way to the other.
int shift_between(ElementType from, ElementType to) {
  return from == to ? 0 : to == u8 ? 128 : -128;
}

Value shifted(const Call& call, Value x, ElementType type) {
  if (std::exchange(x.type, type) == type) return x;
  return fresh(call, type, operate(sdk::op_bit_xor, {x, 0x80}));
}

// The sums of x, seen as [outer, length, inner], along its middle axis.
template <class T>
void add_up(const T* x, std::int64_t outer, std::int64_t length, std::int64_t inner,
            std::uint32_t* y) {
  std::fill_n(y, outer * inner, 0);
  for (std::int64_t o = 0; o < outer; ++o, y += inner) {
    if (inner == 1) *y = std::accumulate(x + o * length, x + (o + 1) * length, 0U);
    for (std::int64_t row = o * length; inner > 1 && row < (o + 1) * length; ++row) {
      for (std::int64_t i = 0; i < inner; ++i) y[i] += x[row * inner + i];
    }
  }
}

template <class T>
Value sums_of(const Value& x, const Shape& shape, std::int64_t outer, std::int64_t length,
              std::int64_t inner) {
  Value sums = temporary(i32, shape);
  launch(
      [=](const Value& from, const Value& to) {
        add_up(data<T>(from), outer, length, inner, data<std::uint32_t>(to));
      },
      x, sums);
  return sums;
}

// Whether no sum of products with u8 can be too large for f32 to hold.
bool has_exact_sums(const Value& weights, std::int64_t outputs, bool outputs_first) {
  const std::int64_t terms = weights.size() / outputs;
  const auto* w = data<std::int8_t>(weights);
  Integers sizes(outputs);
  for (std::int64_t i = 0; i < (outputs_first ? outputs : terms); ++i) {
    for (std::int64_t j = 0; j < (outputs_first ? terms : outputs); ++j)
      sizes[outputs_first ? i : j] += std::abs(*w++);
  }
  return std::ranges::max(sizes) * UINT8_MAX <= 1 << 24;
}

// Those of a constant are kept with the node's primitives, since it may be one that invoked this.
std::shared_ptr<IntegerWeights> weights_of(const Call& call, const Value& given,
                                           std::int64_t outputs, bool outputs_first) {
  using Kept = std::shared_ptr<IntegerWeights>;
  std::list<KeptPrimitive>& kept = kept_primitives(&call);
  for (const KeptPrimitive& entry : kept) {
    const auto* known = std::any_cast<Kept>(&entry.recipe);
    if (known != nullptr && (*known)->given.buffer == given.buffer) return *known;
  }
  auto weights = std::make_shared<IntegerWeights>(given, shifted(call, given, i8));
  const std::int64_t terms = given.size() / outputs;
  weights->sums = sums_of<std::int8_t>(weights->shifted, {outputs}, outputs_first ? outputs : 1,
                                       terms, outputs_first ? 1 : outputs);
  if (!given.constant) return weights;
  weights->suits_primitives =
      terms > 0 && has_vnni() && has_exact_sums(weights->shifted, outputs, outputs_first);
  kept.emplace_front(weights);
  return weights;
}

// Absent where all are known to be 0, which saves summing the other factor. One that may change
// from run to run is not looked at, so that the run can be replayed.
std::optional<Value> zero_points(const Call& call, const Value* given, int shift) {
  if (given != nullptr && !given->constant)
    return fresh(call, i64, given->reshaped(given->size() == 1 ? Shape{} : given->shape) + shift);
  Integers all = given == nullptr ? Integers{0} : call.backend.read(*given).integers();
  for (std::int64_t& point : all) point += shift;
  if (std::ranges::count(all, 0) == std::ssize(all)) return std::nullopt;
  return upload(call, all).reshaped(all.size() == 1 ? Shape{} : given->shape);
}

// Wraps to i32, in which a formula then needs no wider numbers.
Expression less(const Call& call, const Expression& sums, const Expression& excess) {
  return sums - compute(call, i32, excess);
}

// The windows over some items, as [channels, taps, items, windows]. Padding is left as it is.
void unfold(const Geometry& conv, std::int64_t items, const std::uint8_t* x,
            std::uint8_t* columns) {
  const std::int64_t count = conv.window.product(&WindowAxis::output);
  const std::int64_t size = conv.window.product(&WindowAxis::input);
  const std::int64_t channels = conv.groups * conv.group_inputs;
  const std::int64_t rows = conv.taps() * items;
  share_out(rows, channels * rows * count / 4, [&](std::int64_t first, std::int64_t end) {
    for (std::int64_t row = first; row < end; ++row) {
      unfold_tap(conv.window, row / items, channels, x + row % items * channels * size, size,
                 columns + row * count, rows * count);
    }
  });
}

// The products as [group, batch, window, output]. Also sums each window, if there is a place for
// it. Small items share a matrix product.
Value unfolded_products(const Call& call, const Geometry& conv, const Value& x, std::int64_t x_zero,
                        const Value& w, const Value& window_sums) {
  call.name_kernel("gemm_u8s8s32");
  const std::int64_t m = conv.window.product(&WindowAxis::output);
  const std::int64_t n = conv.group_outputs;
  const std::int64_t k = conv.group_inputs * conv.taps();
  Value products = temporary(i32, {conv.groups, conv.batch, m, n});
  const auto kernel = [=](const Value& items, const Value& weights, const Value& y,
                          const Value& sums) {
    const std::int64_t most = items_in_cache(conv.batch, conv.groups * k * m);
    for (std::int64_t start = 0; start < conv.batch; start += most) {
      const std::int64_t count = std::min(most, conv.batch - start);
      const Value columns = filled(u8, {conv.groups, k, count, m}, x_zero);
      unfold(conv, count, data<std::uint8_t>(items) + start * (items.size() / conv.batch),
             data<std::uint8_t>(columns));
      for (std::int64_t group = 0; group < conv.groups; ++group) {
        const std::uint8_t* terms = data<std::uint8_t>(columns) + group * k * count * m;
        const std::int64_t window = (group * conv.batch + start) * m;
        multiply(true, count * m, n, k, terms, data<std::int8_t>(weights) + group * n * k,
                 data<std::int32_t>(y) + window * n);
        if (sums.buffer) add_up(terms, 1, k, count * m, data<std::uint32_t>(sums) + window);
      }
    }
  };
  launch(kernel, x, w, products, window_sums);
  return products;
}

}  // namespace

void integer_convolution(Call& call, const sdk::Convolution& conv) {
  const std::int64_t m = conv.window.product(&WindowAxis::output);
  const std::int64_t n = conv.group_outputs;
  const std::int64_t k = conv.group_inputs * conv.taps();
  const Value x = shifted(call, conv.x, u8);
  const std::shared_ptr<IntegerWeights> w = weights_of(call, conv.w, conv.outputs(), true);
  const std::int64_t x_zero = conv.x_zero_point + shift_between(conv.x.type, u8);
  const auto w_zero = zero_points(call, conv.w_zero_point, shift_between(conv.w.type, i8));
  const auto by_channel = [&](const Value& list) {
    return list.reshaped(list.size() == 1 ? Shape{} : Shape{conv.groups, n, 1});
  };

  const Value window_sums = w_zero ? temporary(i32, {conv.groups, conv.batch, 1, m}) : Value{};
  const std::optional<Value> packed = w->suits_primitives && !w_zero && x.size() > 0
                                          ? packed_convolution(call, conv, x, x_zero, *w)
                                          : std::nullopt;
  const View products =
      packed ? View(packed->reshaped({conv.batch, m, conv.groups, n})).transposed({0, 2, 3, 1})
             : View(unfolded_products(call, Geometry(conv), x, x_zero, w->shifted, window_sums))
                   .transposed({1, 0, 3, 2});

  Expression excess = by_channel(w->sums) * x_zero;
  if (conv.bias != nullptr) excess = excess - by_channel(*conv.bias);
  Expression sums = less(call, products, excess);
  if (w_zero)
    sums = sums - compute(call, i32, by_channel(*w_zero)) *
                      compute(call, i32, View(window_sums).transposed({1, 0, 2, 3}) - k * x_zero);
  const Value y = call.output(0, conv.output_type, conv.output_shape).reshaped(sums.shape());
  if (conv.w_scale == nullptr) return assign(call, y, sums);
  const IntegerRange range = range_of(conv.output_type);
  const Expression level =
      rint(compute(call, i32, sums) * (by_channel(*conv.w_scale) * conv.scale_ratio));
  assign(call, y,
         clamp(level + conv.y_zero_point, static_cast<double>(range.min),
               static_cast<double>(range.max)));
}

// A batch of right factors, or a vector, goes the shared way.
void integer_product(Call& call) {
  const Shape& a_shape = call.input(0).shape;
  const Shape& b_shape = call.input(1).shape;
  if (a_shape.size() < 2 || b_shape.size() != 2 || a_shape.back() != b_shape[0] ||
      call.input(0).size() == 0 || call.input(1).size() == 0)
    return sdk::run_shared(call);
  const auto [k, n] = sdk::extents<2>(call.input(1));
  const std::int64_t m = call.input(0).size() / k;
  const Value a = shifted(call, call.input(0), u8);
  const std::shared_ptr<IntegerWeights> b = weights_of(call, call.input(1), n, false);
  Shape shape = a_shape;
  shape.back() = n;
  const std::optional<Value> packed =
      b->suits_primitives ? packed_product(call, a, *b) : std::nullopt;
  const Value products = packed ? *packed : temporary(i32, shape);
  if (!packed) {
    call.name_kernel("gemm_u8s8s32");
    launch(
        [=](const Value& left, const Value& right, const Value& y) {
          multiply(false, m, n, k, data<std::uint8_t>(left), data<std::int8_t>(right),
                   data<std::int32_t>(y));
        },
        a, b->shifted, products);
  }

  auto a_zero = zero_points(call, call.optional_input(2), shift_between(call.type(0), u8));
  if (a_zero && a_zero->rank() == 1) a_zero = a_zero->along(0, 2);
  Expression sums = products;
  if (a_zero) sums = less(call, sums, *a_zero * b->sums);
  if (const auto b_zero =
          zero_points(call, call.optional_input(3), shift_between(call.type(1), i8))) {
    shape.back() = 1;
    const Expression rows = sums_of<std::uint8_t>(a, shape, m, k, 1);
    sums =
        sums - compute(call, i32, *b_zero) * compute(call, i32, a_zero ? rows - *a_zero * k : rows);
  }
  emit(call, 0, i32, sums);
}

}  // namespace plumb::cpu
