#include "models/ir/types.h"

#include <algorithm>
#include <array>

#include "models/error.h"

namespace plumb::ir {
namespace {

using enum ElementType;

constexpr auto stored_types = std::to_array<StoredType>({
    {"f32", "FP32", f32},
    {"f16", "FP16", f16},
    {"bf16", "BF16", bf16},
    {"f64", "FP64", f64},
    {"f8e4m3", "F8E4M3", f8e4m3fn},
    {"f8e5m2", "F8E5M2", f8e5m2},
    {"f8e8m0", "F8E8M0", f8e8m0},
    {"f4e2m1", "F4E2M1", f4e2m1},
    {"i4", "I4", i4},
    {"i8", "I8", i8},
    {"i16", "I16", i16},
    {"i32", "I32", i32},
    {"i64", "I64", i64},
    {"u2", "U2", u2},
    {"u4", "U4", u4},
    {"u8", "U8", u8},
    {"u16", "U16", u16},
    {"u32", "U32", u32},
    {"u64", "U64", u64},
    {"boolean", "BOOL", boolean},
    {"u1", "BIN", u8, 1},
    {"u3", "U3", u8, 3},
    {"u6", "U6", u8, 6},
    {"nf4", "NF4", f32, 4},
});

// The quantiles of a normal distribution that the codes of nf4 stand for.
constexpr std::array nf4_values{-1.0,
                                -0.6961928009986877,
                                -0.5250730514526367,
                                -0.39491748809814453,
                                -0.28444138169288635,
                                -0.18477343022823334,
                                -0.09105003625154495,
                                0.0,
                                0.07958029955625534,
                                0.16093020141124725,
                                0.24611230194568634,
                                0.33791524171829224,
                                0.44070982933044434,
                                0.5626170039176941,
                                0.7229568362236023,
                                1.0};

bool has_no_elements_here(std::string_view name) {
  const std::string lower = lower_case(name);
  return lower == "dynamic" || lower == "undefined" || lower == "unspecified" || lower == "string";
}

}  // namespace

std::size_t StoredType::bytes_for(const Shape& shape) const {
  return is_widened() ? (element_count(shape) * packed_bits + 7) / 8 : byte_size(type, shape);
}

Tensor StoredType::read(const Shape& shape, const InputFile& file, std::size_t offset) const {
  if (!is_widened()) {
    Tensor tensor(type, shape);
    file.read(offset, tensor.bytes());
    // Any byte but zero is true.
    if (type == boolean) {
      for (std::byte& flag : tensor.bytes()) flag = std::min(flag, std::byte{1});
    }
    return tensor;
  }
  const std::string bytes = file.read(offset, bytes_for(shape));
  Tensor tensor(type, shape);
  for (std::int64_t i = 0, count = tensor.size(); i < count; ++i) {
    int code = 0;
    for (int place = 0; place < packed_bits; ++place) {
      const std::int64_t bit = i * packed_bits + place;
      // Only u1 starts at the high end of a byte.
      const std::int64_t shift = packed_bits == 1 ? 7 - bit % 8 : bit % 8;
      code |= ((bytes[bit / 8] >> shift) & 1) << place;
    }
    if (type == f32) {
      reinterpret_cast<float*>(tensor.data())[i] = static_cast<float>(nf4_values[code]);
    } else {
      tensor.data()[i] = static_cast<std::byte>(code);
    }
  }
  return tensor;
}

const StoredType& type_named(std::string_view name) {
  const auto* found = std::ranges::find(stored_types, name, &StoredType::name);
  if (found != stored_types.end()) return *found;
  if (has_no_elements_here(name)) fail<Unsupported>("the element type {} is not supported", name);
  fail("'{}' is not an element type", name);
}

ElementType type_of_precision(std::string_view precision) {
  for (const StoredType& stored : stored_types) {
    if (stored.precision == precision || stored.name == lower_case(precision)) return stored.type;
  }
  if (!has_no_elements_here(precision)) fail("'{}' is not a precision", precision);
  return undefined;
}

const StoredType& stored_as(ElementType type) {
  const auto* found = std::ranges::find(stored_types, type, &StoredType::type);
  if (found != stored_types.end()) return *found;
  if (type == undefined) fail<Unsupported>("the element type of a value is not known");
  fail<Unsupported>("the element type {} cannot be written as IR", name_of(type));
}

}  // namespace plumb::ir
