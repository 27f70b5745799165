#pragma once

#include <type_traits>

#include "models/error.h"
#include "plugins/cpu/operators.h"

namespace plumb::cpu {

struct HostBuffer : sdk::Buffer {
  // In row-major order. Not for use from several threads.
  virtual std::byte* plain_data() { return bytes; }

  // The other buffer whose memory that is, if any.
  virtual std::shared_ptr<sdk::Buffer> backing() { return nullptr; }

  std::byte* bytes = nullptr;
  bool is_scratch = false;  // The device's own memory, and not the host's.
};

std::shared_ptr<HostBuffer> borrowed(const Tensor& host);

// It is copied to row-major order when data() is first asked for.
std::shared_ptr<sdk::Buffer> alias_of(const View& view);

// For kernels. See recording.h for what any other use costs.
std::byte* bytes_in(sdk::Buffer& buffer);

template <class T = std::byte>
T* data(const Value& value) {
  return reinterpret_cast<T*>(bytes_in(*value.buffer));
}

// Where an element lies, for a kernel to look up when it runs.
struct Address {
  // NOLINTNEXTLINE(google-explicit-constructor): a value stands for its first element.
  Address(const Value& value, std::int64_t element = 0);

  template <class T = std::byte>
  [[nodiscard]] T* get() const {
    return reinterpret_cast<T*>(bytes_in(*buffer) + offset);
  }

  std::shared_ptr<sdk::Buffer> buffer;
  std::int64_t offset;  // In bytes.
};

// With few sizes, layer after layer works in the same cached memory.
std::size_t capacity_for(std::size_t bytes);
std::shared_ptr<HostBuffer> scratch(std::size_t bytes);

Value temporary(ElementType type, const Shape& shape);
Value filled(ElementType type, const Shape& shape, std::uint8_t byte);

// Bytes that a model keeps, such as packed weights.
Value lasting(std::size_t bytes);

// Converts to the target's type, and names no kernel. See evaluate() for the call.
void copy(const Call* call, const View& from, const View& to);

// Converts each element to the type of `to`.
void convert(const Value& from, const Value& to);

// The value itself if it has the type, and otherwise a converted copy.
Value as_type(const Value& value, ElementType type);

// Runs compute(result) on a result of the given type, and converts that to y's if it differs.
template <class Compute>
void compute_as(ElementType type, const Value& y, Compute compute) {
  const Value result = y.type == type ? y : temporary(type, y.shape);
  compute(result);
  if (y.type != type) convert(result, y);
}

// The type in which plain loops handle an element type: f32 for every narrower real.
inline ElementType working_type(ElementType type) {
  return is_real(type) && type != ElementType::f64 ? ElementType::f32 : type;
}

// Calls visit(T{}) with the C++ type of a working type.
template <class Visit>
void visit_type(ElementType type, Visit visit) {
  switch (type) {
    case ElementType::f32: return visit(float{});
    case ElementType::f64: return visit(double{});
    case ElementType::i8: return visit(std::int8_t{});
    case ElementType::i16: return visit(std::int16_t{});
    case ElementType::i32: return visit(std::int32_t{});
    case ElementType::i64: return visit(std::int64_t{});
    case ElementType::boolean:
    case ElementType::u8: return visit(std::uint8_t{});
    case ElementType::u16: return visit(std::uint16_t{});
    case ElementType::u32: return visit(std::uint32_t{});
    case ElementType::u64: return visit(std::uint64_t{});
    default: fail("{} is not supported", name_of(type));
  }
}

}  // namespace plumb::cpu
