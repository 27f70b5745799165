#include <algorithm>

#include "plugins/cpu/onednn.h"
#include "plugins/sdk/shapes.h"

namespace plumb::cpu {
namespace {

template <class T>
T wrapping_sum(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    __builtin_add_overflow(a, b, &a);
    return a;
  } else {
    return a + b;
  }
}

// oneDNN would take integers through f32, and is slow where both operands repeat.
void add_directly(const sdk::Broadcast& broadcast, const Value& a, const Value& b, const Value& y) {
  const auto [length, a_step, b_step] = broadcast.axes.front();
  visit_type(y.type, [&]<class T>(T) {
    for (std::int64_t first = 0, end = y.size(); first < end; first += length) {
      const auto [a_first, b_first] = broadcast.locate(first);
      const T* left = data<T>(a) + a_first;
      const T* right = data<T>(b) + b_first;
      T* out = data<T>(y) + first;
      for (std::int64_t i = 0; i < length; ++i) {
        out[i] = wrapping_sum(left[i * a_step], right[i * b_step]);
      }
    }
  });
}

}  // namespace

void add(Call& call) {
  const sdk::Broadcast broadcast(call.input(0).shape, call.input(1).shape);
  const Value& output = call.output(0, call.input(0).type, broadcast.shape);
  if (output.size() == 0) return;
  const ElementType type = working_type(output.type);
  const Value a = as_type(call.input(0), type);
  const Value b = as_type(call.input(1), type);
  compute_as(type, output, [&](const Value& y) {
    if (!is_real(type) || a.size() != y.size() || b.size() != y.size()) {
      return add_directly(broadcast, a, b, y);
    }
    const Shape flat{y.size()};
    const auto layout = plain_layout(type, flat);
    execute<dnnl::binary>(call, {engine(), dnnl::algorithm::binary_add, layout, layout, layout},
                          {{DNNL_ARG_SRC_0, plain(a, flat)},
                           {DNNL_ARG_SRC_1, plain(b, flat)},
                           {DNNL_ARG_DST, plain(y, flat)}});
  });
}

void relu(Call& call) {
  const Value& output = call.output(0, call.input(0).type, call.input(0).shape);
  if (output.size() == 0) return;
  const Value x = as_type(call.input(0), working_type(output.type));
  const Shape flat{x.size()};
  compute_as(x.type, output, [&](const Value& y) {
    if (!is_real(x.type)) {
      return visit_type(x.type, [&]<class T>(T zero) {
        std::transform(data<T>(x), data<T>(x) + flat[0], data<T>(y),
                       [&](T value) { return std::max(value, zero); });
      });
    }
    const auto layout = plain_layout(x.type, flat);
    execute<dnnl::eltwise_forward>(
        call,
        {engine(), dnnl::prop_kind::forward_inference, dnnl::algorithm::eltwise_relu, layout,
         layout, 0.0F, 0.0F},
        {{DNNL_ARG_SRC, plain(x, flat)}, {DNNL_ARG_DST, plain(y, flat)}});
  });
}

void cast(Call& call) {
  const Value& x = call.input(0);
  convert(x, call.output(0, type_from_onnx(call.node.integer("to")), x.shape));
}

}  // namespace plumb::cpu
