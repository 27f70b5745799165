#include "reference/value.h"

#include <utility>

#include "reference/strips.h"

namespace plumb::reference {
namespace {

template <class T>
std::vector<T> pick(const std::vector<T>& source, std::span<const std::int64_t> positions) {
  std::vector<T> picked(source.empty() ? 0 : positions.size());
  for (std::size_t i = 0; i < picked.size(); ++i) picked[i] = source[positions[i]];
  return picked;
}

}  // namespace

Value Value::container(ElementType kind, std::vector<Value> items) {
  return {.type = kind, .items = std::move(items)};
}

Value Value::zeros(ElementType type, Shape shape) {
  const std::size_t count = size_of_result(shape);
  Value value{type, std::move(shape)};
  if (is_real(type)) {
    value.reals = reference::zeros(count);
  } else {
    value.integers.resize(count);
  }
  return value;
}

Value Value::of(const Tensor& tensor) {
  Value value = view(tensor);
  value.widen();
  return value;
}

Value Value::view(const Tensor& tensor) {
  Value value{.type = tensor.type(), .shape = tensor.shape(), .verbatim = true};
  if (is_container(value.type)) {
    value.items.reserve(tensor.items().size());
    for (const Tensor& item : tensor.items()) value.items.push_back(of(item));
  } else if (const std::int64_t size = tensor.size(); size > 0) {
    value.stored = tensor.data();
    value.stored_size = size;
  }
  return value;
}

void Value::widen() {
  if (stored == nullptr) return;
  if (is_streamable(type)) {
    reals = numbers_of(*this);
  } else if (is_readable(type)) {
    integers = integers_of(*this);
  } else if (const auto tensor = Tensor::view(type, shape, const_cast<std::byte*>(stored));
             is_real(type)) {
    reals = tensor.reals();
  } else {
    integers = tensor.integers();
  }
  stored = nullptr;
  stored_size = 0;
}

Tensor Value::rounded() const {
  if (is_container(type)) {
    std::vector<Tensor> held(items.size());
    std::ranges::transform(items, held.begin(), &Value::rounded);
    return Tensor::container(type, std::move(held));
  }
  return is_real(type) ? Tensor::from_reals(type, shape, reals)
                       : Tensor::from_integers(type, shape, integers);
}

void Value::widen_bound(std::size_t i, double extra) {
  if (extra == 0) return;
  bound.resize(size());
  bound[i] = std::isnan(extra) ? infinity : bound[i] + extra;
}

void Value::allow_storing() {
  if (reals.empty() || (type == ElementType::f64 && bound.empty())) return;
  const bool was_exact = bound.empty();
  const FloatFormat format = info(type).format;
  map_bounds(*this, [format](Estimate x) {
    const double reach = std::abs(x.value) + x.bound;
    const double error =
        x.bound == 0 ? std::abs(format.round(x.value) - x.value) : format.half_ulp(reach);
    const bool open = format.round(reach) == infinity || std::isnan(error);
    return !std::isfinite(x.value) ? x.bound : open ? infinity : x.bound + error;
  });
  if (was_exact && all_zero(bound)) bound = Reals();
}

Value Value::gather(std::span<const std::int64_t> positions, Shape new_shape) const {
  return {type, std::move(new_shape), pick(reals, positions), pick(integers, positions),
          pick(bound, positions)};
}

void offer_choice(std::span<Value> outputs, std::initializer_list<std::size_t> affected,
                  Choice choice) {
  const auto shared = std::make_shared<const Choice>(std::move(choice));
  for (const std::size_t slot : affected) {
    outputs[slot].choice = shared;
    outputs[slot].choice_slot = slot;
  }
}

}  // namespace plumb::reference
