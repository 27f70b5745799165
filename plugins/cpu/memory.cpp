#include "plugins/cpu/memory.h"

#include <algorithm>

#include "plugins/cpu/onednn.h"

namespace plumb::cpu {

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
  // oneDNN has no reorder between f16 and bf16.
  if (working_type(from.type) == to.type || working_type(to.type) == from.type) {
    return reorder(plain(from, {count}), plain(to, {count}));
  }
  // It saturates and rounds integers, where ONNX wraps and truncates.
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
