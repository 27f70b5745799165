#include "conformance/shrink/symptom.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>

#include "models/parse_number.h"
#include "models/text.h"

namespace plumb {
namespace {

constexpr std::string_view set_label = "data set ";

constexpr std::size_t longest_message = 120;
constexpr std::size_t shortest_message = 24;

// Twice the spacing of bf16, the coarsest type that is computed in.
constexpr double slight_error = 1.0 / 64;

bool is_word_letter(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

// The operator's name, each word with a digit, and each list of those, becomes one "#".
std::string without_details(std::string_view message, std::string_view op) {
  std::string result;
  while (!message.empty()) {
    const std::size_t letters = std::ranges::find_if_not(message, is_word_letter) - message.begin();
    const std::string_view word = message.substr(0, std::max(letters, 1UZ));
    message.remove_prefix(word.size());
    if (word != op && word.find_first_of("0123456789?") == std::string_view::npos) {
      result += word;
      continue;
    }
    if (result.ends_with('-')) result.pop_back();
    const std::size_t before = result.find_last_not_of(",. ");
    if (before != std::string::npos && result[before] == '#') result.resize(before);
    result += '#';
  }
  return result;
}

Symptom of_values(std::span<const WrongElement> examples) {
  Symptom found{Symptom::Kind::imprecise, "imprecise values"};
  for (const WrongElement& example : examples) {
    const auto expected = parse_number<double>(example.expected);
    const auto actual = parse_number<double>(example.actual);
    if (!expected || !actual) return {Symptom::Kind::wrong, "wrong values"};
    if (std::isnan(*expected)) {
      found = {Symptom::Kind::special, "a number in place of NaN"};
    } else if (std::isinf(*expected)) {
      found = {Symptom::Kind::special, "a lost infinity"};
    } else if (!std::isfinite(*actual)) {
      found = {Symptom::Kind::special, "NaN or infinity in place of a number"};
    } else if (std::abs(*actual - *expected) > slight_error * std::abs(*expected)) {
      return {Symptom::Kind::wrong, "wrong values"};
    }
  }
  return found;
}

}  // namespace

std::string last_words(const std::string& message) {
  if (message.size() <= longest_message) return message;
  const std::string tail = message.substr(message.size() - longest_message);
  for (std::size_t end = tail.size() - shortest_message; end > 2; --end) {
    const std::string_view before(tail.data(), end);
    if (before.ends_with(": ") || before.ends_with(". ")) return tail.substr(end);
  }
  return "..." + tail.substr(tail.find(' ') + 1);
}

std::string message_of(const CaseResult& failure) {
  return without_details(failure.reason, failure.op);
}

Symptom Symptom::of(const CaseResult& failure) {
  const std::string_view reason = failure.reason;
  if (failure.status == Status::timed_out) return {Kind::fatal, "a hang"};
  // Corrupt memory shows at any later stage, and by any signal.
  if (failure.status == Status::crashed) return {Kind::fatal, "a crash"};
  if (!failing_data_set(failure)) {
    return {Kind::message, last_words(message_of(failure))};
  }

  // Stray writes come first, and are the graver fault.
  const std::string_view first = reason.substr(0, reason.find("; "));
  const std::string_view finding = first.substr(first.find("): ") + 3);
  if (finding.contains(" has the shape ")) return {Kind::shape, "a wrong shape"};
  if (failure.examples.empty() || !finding.ends_with(" wrong")) {
    return {Kind::other, without_details(finding, failure.op)};
  }
  if (!failure.where.empty() && failure.where.front().starts_with("never written")) {
    return {Kind::special, "elements that are never written"};
  }
  Symptom symptom = of_values(failure.examples);
  constexpr std::string_view known = "matches a known mistake: ";
  for (const std::string& note : failure.notes) {
    if (note.starts_with(known) && symptom.mistake.empty()) {
      symptom.mistake = note.substr(known.size());
    }
  }
  return symptom;
}

bool Symptom::persists_in(const Symptom& smaller) const {
  const bool grew = kind == Kind::imprecise && smaller.kind == Kind::wrong;
  return (grew || words == smaller.words) && (mistake.empty() || mistake == smaller.mistake);
}

std::optional<std::size_t> failing_data_set(const CaseResult& failure) {
  const std::string& reason = failure.reason;
  const std::size_t label = reason.find(set_label);
  if (failure.status != Status::failed || !failure.stage.empty() || label == std::string::npos ||
      !reason.contains("): ")) {
    return std::nullopt;
  }
  std::size_t set = 0;
  std::from_chars(&reason[label + set_label.size()], reason.data() + reason.size(), set);
  return set;
}

}  // namespace plumb
