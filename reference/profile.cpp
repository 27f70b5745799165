#include "reference/profile.h"

#include <array>

#include "models/error.h"

namespace plumb::reference {

const FloatFormat& Profile::accumulator(ElementType type) const {
  const bool own = type == ElementType::f64 || (type == ElementType::f16 && f16_accumulator);
  return info(own ? type : ElementType::f32).format;
}

double Profile::roundoff(ElementType type) const {
  // In f64 the reference errs as much as the device does.
  return accumulator(type).unit_roundoff() * (type == ElementType::f64 ? 2 : 1);
}

std::span<const Profile> profiles() {
  static constexpr std::array all{
      Profile{.name = "default"},
      Profile{.name = "tf32", .tf32_operands = true},
      Profile{.name = "f16-accumulate", .f16_accumulator = true},
      Profile{.name = "winograd", .transformed_convolution = true},
      // 8192 units in the last place of f32: OpenCL's limit for relaxed built-in functions.
      Profile{.name = "fast-math", .function_error = 0x1p-10},
  };
  return all;
}

const Profile& profile_named(std::string_view name) {
  std::vector<std::string> names;
  for (const Profile& profile : profiles()) {
    if (profile.name == lower_case(name)) return profile;
    names.emplace_back(profile.name);
  }
  fail("unknown profile '{}'; the profiles are {}", name, join(names, ", "));
}

}  // namespace plumb::reference
