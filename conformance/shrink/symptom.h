#pragma once

#include "reports/report.h"

namespace plumb {

// The way in which a case fails, without what depends on its sizes and data.
struct Symptom {
  // A special value is one that is not finite, or was never written.
  enum class Kind : std::uint8_t { imprecise, wrong, special, shape, message, fatal, other };

  Kind kind = Kind::other;
  std::string words;    // "wrong values"
  std::string mistake;  // The known mistake that gives the device's answer, if any.

  static Symptom of(const CaseResult& failure);

  [[nodiscard]] bool is_of_values() const { return kind <= Kind::special; }

  // A size that is worked out wrongly also shows as shifted values, or as a refusal. A crash or a
  // stray write is graver, and is never put down to it.
  [[nodiscard]] bool may_follow_from_shape() const { return kind <= Kind::message; }

  // Whether a smaller case still shows this fault. A small error may grow as a sum gets shorter.
  [[nodiscard]] bool persists_in(const Symptom& smaller) const;

  auto operator<=>(const Symptom&) const = default;
};

// The end of a long message: a runtime says where it was before it says what went wrong.
std::string last_words(const std::string& message);

// The whole reason, without its numbers and the operator's name.
std::string message_of(const CaseResult& failure);

// Which data set the reason blames, if it names one.
std::optional<std::size_t> failing_data_set(const CaseResult& failure);

}  // namespace plumb
