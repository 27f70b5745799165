#pragma once

#include <set>

#include "conformance/cases/spec.h"

namespace plumb {

// Something true of a case, in words that follow "only with": "dilations > 1".
struct Trait {
  enum class Kind : std::uint8_t {
    setting,  // Of an attribute, or of an optional operand.
    version,  // That a later opset changes the operator.
    type,
    data,  // Unusual values, or none at all.
    form,  // Constants and changing shapes.
    size,
    remark,  // The shrinker does not vary it, so only statistics can tell that it matters.
  };

  Kind kind;
  std::string words;
  std::uint8_t name_length = 0;  // Of a start that names an operand or attribute.

  [[nodiscard]] std::string_view name() const {
    return std::string_view(words).substr(0, name_length);
  }

  // What is said of it: "constant", "SAME".
  [[nodiscard]] std::string_view quality() const {
    return std::string_view(words).substr(name_length);
  }

  auto operator<=>(const Trait&) const = default;
};

// A case that has a trait also has those that follow from it. All but the remarks are departures
// from the plainest case, so those that survive shrinking are needed for the fault.
using Traits = std::set<Trait>;

inline constexpr std::string_view unusual_values = "unusual values";
inline constexpr std::string_view before_opset = "an opset before ";
inline constexpr std::string_view empty_operand = "an empty operand";

// With a data set, only that one's data counts.
Traits traits_of(const CaseSpec& spec, std::optional<std::size_t> data_set = std::nullopt);

Traits shared_by(const Traits& some, const Traits& others);

Traits only(const Traits& traits, std::initializer_list<Trait::Kind> kinds);

}  // namespace plumb
