#include "plugins/cpu/memory.h"

#include <algorithm>

#include "plugins/cpu/onednn.h"

namespace plumb::cpu {

namespace {

// Without AVX-512 FP16, oneDNN converts f16 in software, ten times slower than a convolution.
[[gnu::target_clones("arch=x86-64-v3", "default")]]
void widen(const _Float16* from, std::int64_t count, float* to) {
  for (std::int64_t i = 0; i < count; ++i) to[i] = from[i];
}

[[gnu::target_clones("arch=x86-64-v3", "default")]]
void narrow(const float* from, std::int64_t count, _Float16* to) {
  for (std::int64_t i = 0; i < count; ++i) to[i] = static_cast<_Float16>(from[i]);
}

}  // namespace

Value temporary(ElementType type, const Shape& shape) {
  return {type, shape, std::make_shared<HostBuffer>(Tensor(type, shape))};
}

void convert(const Value& from, const Value& to) {
  const std::int64_t count = from.size();
  if (count == 0) return;
  if (from.type == to.type) {
    std::copy_n(data(from), byte_size(from.type, from.shape), data(to));
    return;
  }
  if (from.type == ElementType::f16 && to.type == ElementType::f32) {
    return widen(data<_Float16>(from), count, data<float>(to));
  }
  if (from.type == ElementType::f32 && to.type == ElementType::f16) {
    return narrow(data<float>(from), count, data<_Float16>(to));
  }
  if ((from.type == ElementType::bf16 && to.type == ElementType::f32) ||
      (from.type == ElementType::f32 && to.type == ElementType::bf16)) {
    return reorder(plain(from, {count}), plain(to, {count}));
  }
  // oneDNN has no reorder between f16 and bf16. It saturates and rounds integers, where ONNX wraps
  // and truncates.
  const Value source = as_type(from, working_type(from.type));
  compute_as(working_type(to.type), to, [&](const Value& target) {
    visit_type(source.type, [&]<class From>(From) {
      const From* x = data<From>(source);
      if (to.type == ElementType::boolean) {
        std::transform(x, x + count, data<bool>(target), [](From value) { return value != 0; });
        return;
      }
      visit_type(target.type, [&]<class To>(To) {
        std::transform(x, x + count, data<To>(target),
                       [](From value) { return static_cast<To>(value); });
      });
    });
  });
}

Value as_type(const Value& value, ElementType type) {
  if (value.type == type) return value;
  Value converted = temporary(type, value.shape);
  convert(value, converted);
  return converted;
}

}  // namespace plumb::cpu
