// Products of 8-bit integers. oneDNN multiplies u8 by i8, so each factor is shifted to that type
// along with its zero point. The zero points are then taken off the sums:
//   sum (a - za)(b - zb) = sum ab - za sum b - zb sum a + n za zb

#include <algorithm>
#include <cstring>
#include <numeric>
#include <oneapi/dnnl/dnnl.hpp>
#include <utility>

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

bool has_vnni() {
  const auto has = [](dnnl::cpu_isa wanted) {
    const auto bits = static_cast<unsigned>(wanted);
    return (static_cast<unsigned>(dnnl::get_effective_cpu_isa()) & bits) == bits;
  };
  return has(dnnl::cpu_isa::avx512_core_vnni) || has(dnnl::cpu_isa::avx2_vnni);
}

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
  // Without VNNI a pair of products saturates at 16 bits, unless the top bit is taken apart.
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

// Absent where all are 0, which saves summing the other factor.
std::optional<Value> zero_points(const Call& call, const Value* given, int shift) {
  Integers all = given == nullptr ? Integers{0} : call.backend.read(*given).integers();
  for (std::int64_t& point : all) point += shift;
  if (std::ranges::count(all, 0) == std::ssize(all)) return std::nullopt;
  return upload(call, all).reshaped(all.size() == 1 ? Shape{} : given->shape);
}

// Wraps to i32, in which a formula then needs no wider numbers.
Expression less(const Call& call, const Expression& sums, const Expression& excess) {
  return sums - compute(call, i32, excess);
}

// The windows over one group of one item, as a matrix of terms by outputs. Padding is left as it
// is.
void unfold(const Geometry& conv, const std::uint8_t* x, std::uint8_t* columns) {
  const std::int64_t count = conv.window.product(&WindowAxis::output);
  const std::int64_t step = conv.window.axes.back().stride;
  const std::int64_t rows = conv.group_inputs * conv.taps();
  share_out(rows, rows * count / 4, [&](std::int64_t first, std::int64_t end) {
    for (std::int64_t row = first; row < end; ++row) {
      const std::uint8_t* plane = x + row / conv.taps() * conv.window.product(&WindowAxis::input);
      std::uint8_t* out = columns + row * count;
      for_each_stretch(conv.window, false, row % conv.taps(),
                       [=](std::int64_t o, std::int64_t i, std::int64_t length) {
                         if (step == 1) return void(std::memcpy(out + o, plane + i, length));
                         for (std::int64_t j = 0; j < length; ++j) out[o + j] = plane[i + j * step];
                       });
    }
  });
}

}  // namespace

void integer_convolution(Call& call, const sdk::Convolution& conv) {
  call.name_kernel("gemm_u8s8s32");
  const std::int64_t m = conv.window.product(&WindowAxis::output);
  const std::int64_t n = conv.group_outputs;
  const std::int64_t k = conv.group_inputs * conv.taps();
  const Value x = shifted(call, conv.x, u8);
  const Value w = shifted(call, conv.w, i8);
  const std::int64_t x_zero = conv.x_zero_point + shift_between(conv.x.type, u8);
  const auto w_zero = zero_points(call, conv.w_zero_point, shift_between(conv.w.type, i8));
  const auto by_channel = [&](const Value& list) {
    return list.reshaped(list.size() == 1 ? Shape{} : Shape{conv.groups, n, 1});
  };

  const Value products = temporary(i32, {conv.batch, conv.groups, m, n});
  const Value window_sums = temporary(i32, {conv.batch, conv.groups, 1, m});
  const auto kernel = [=, geometry = Geometry(conv), adds_windows = w_zero.has_value()](
                          const Value& items, const Value& weights, const Value& y,
                          const Value& sums) {
    const Value columns = filled(u8, {k, m}, x_zero);
    const std::int64_t size = geometry.group_inputs * geometry.window.product(&WindowAxis::input);
    for (std::int64_t item = 0; item < geometry.batch * geometry.groups; ++item) {
      unfold(geometry, data<std::uint8_t>(items) + item * size, data<std::uint8_t>(columns));
      multiply(true, m, n, k, data<std::uint8_t>(columns),
               data<std::int8_t>(weights) + item % geometry.groups * n * k,
               data<std::int32_t>(y) + item * m * n);
      if (adds_windows)
        add_up(data<std::uint8_t>(columns), 1, k, m, data<std::uint32_t>(sums) + item * m);
    }
  };
  launch(kernel, x, w, products, window_sums);

  Expression excess =
      by_channel(sums_of<std::int8_t>(w, {conv.outputs()}, conv.outputs(), k, 1)) * x_zero;
  if (conv.bias != nullptr) excess = excess - by_channel(*conv.bias);
  Expression sums = less(call, View(products).transposed({0, 1, 3, 2}), excess);
  if (w_zero)
    sums = sums -
           compute(call, i32, by_channel(*w_zero)) * compute(call, i32, window_sums - k * x_zero);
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
  call.name_kernel("gemm_u8s8s32");
  const auto [k, n] = sdk::extents<2>(call.input(1));
  const std::int64_t m = call.input(0).size() / k;
  const Value a = shifted(call, call.input(0), u8);
  const Value b = shifted(call, call.input(1), i8);
  Shape shape = a_shape;
  shape.back() = n;
  const Value products = temporary(i32, shape);
  launch(
      [=](const Value& left, const Value& right, const Value& y) {
        multiply(false, m, n, k, data<std::uint8_t>(left), data<std::int8_t>(right),
                 data<std::int32_t>(y));
      },
      a, b, products);

  auto a_zero = zero_points(call, call.optional_input(2), shift_between(call.type(0), u8));
  if (a_zero && a_zero->rank() == 1) a_zero = a_zero->along(0, 2);
  Expression sums = products;
  if (a_zero) sums = less(call, sums, *a_zero * sums_of<std::int8_t>(b, {n}, 1, k, n));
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
