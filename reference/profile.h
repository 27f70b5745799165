#pragma once

#include <span>
#include <string_view>

#include "models/element_type.h"

namespace plumb::reference {

// What a device may do for speed. The run chooses it; no device gets its own tolerance.
struct Profile {
  std::string_view name;
  bool tf32_operands = false;            // f32 factors may be cut to 10 fraction bits.
  bool f16_accumulator = false;          // f16 data may be summed in f16.
  bool transformed_convolution = false;  // Winograd's algorithm, up to F(4,3).
  double function_error = 0;             // Extra relative error of exp and division.

  // The narrowest format in which data of this type may be summed.
  [[nodiscard]] const FloatFormat& accumulator(ElementType type) const;

  // The relative error of one operation in it.
  [[nodiscard]] double roundoff(ElementType type) const;
};

// Processors may treat anything below this as zero. No f16 value is that small: conversions
// to and from f16 must keep its subnormals.
inline double flush_limit(ElementType type) {
  return info(type == ElementType::f64 ? type : ElementType::f32).format.min_normal();
}

// The default comes first.
std::span<const Profile> profiles();
const Profile& profile_named(std::string_view name);

}  // namespace plumb::reference
