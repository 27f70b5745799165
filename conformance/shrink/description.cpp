#include <algorithm>

#include "conformance/shrink/faults.h"
#include "models/text.h"

namespace plumb {
namespace {

constexpr std::size_t most_named_operators = 3;

// Fewer failures share a trait by chance too often.
constexpr std::int64_t least_for_statistics = 8;

// Without those that follow from another.
std::string in_words(const Traits& traits) {
  std::vector<std::string> words;
  words.reserve(traits.size());
  for (const Trait& trait : traits) words.push_back(trait.words);
  for (const Trait& trait : traits) {
    const std::string name = trait.words.substr(0, trait.words.find(' '));
    if (trait.kind == Trait::Kind::version) {
      std::erase_if(words, [&](const std::string& other) {
        return other.starts_with(before_opset) &&
               std::pair(other.size(), other) > std::pair(trait.words.size(), trait.words);
      });
    }
    if (trait.words == "an axis over 1024") std::erase(words, "an axis over 8");
    if (trait.words.ends_with(" > 1")) std::erase(words, name + " > 0");
    if (trait.words.starts_with(name + " = ")) {
      std::erase_if(words,
                    [&](const auto& w) { return w.starts_with(name + " ") && w != trait.words; });
    }
    if (trait.words != name + " given") std::erase(words, name + " given");
  }
  return join(words, " and ");
}

Traits shared_by_all(const Fault& fault) {
  Traits shared = fault.origin->second.shared;
  for (const auto* member : fault.members) shared = shared_by(shared, member->second.shared);
  return shared;
}

}  // namespace

std::string title_of(const Fault& fault) {
  std::set<std::string> others;
  for (const auto* member : fault.members) others.insert(member->first.op);
  others.erase(fault.example().op);
  std::vector<std::string> names{fault.example().op};
  names.append_range(others);
  if (names.size() > most_named_operators) {
    names.resize(most_named_operators);
    names.back() += " and others";
  }
  const Symptom& symptom = fault.needs.symptom;
  std::string words = symptom.words;
  const Traits needed = shared_by(fault.needs.traits, shared_by_all(fault));
  if (symptom.kind == Symptom::Kind::message) {
    words = last_words(one_line(fault.example().reason));
  } else if (!needed.empty()) {
    words += " with " + in_words(needed);
  }
  return text("{}: {}", join(names, ", "), words);
}

std::vector<std::string> common_ground(const Fault& fault, std::vector<const Traits*> passed) {
  const auto lacking = [&](const Trait& trait) {
    return std::ranges::count_if(passed, [&](const Traits* t) { return !t->contains(trait); });
  };
  Traits named;
  const auto name = [&](const Trait& trait) {
    named.insert(trait);
    std::erase_if(passed, [&](const Traits* traits) { return !traits->contains(trait); });
  };

  // First what shrinking has shown to be needed, then what most of the passes lack.
  const Traits shared = shared_by_all(fault);
  if (fault.is_tested()) std::ranges::for_each(shared_by(fault.needs.traits, shared), name);
  while (fault.count() >= least_for_statistics && !shared.empty()) {
    const Trait best = std::ranges::max(shared, {}, lacking);
    if (lacking(best) < least_for_statistics || 2 * lacking(best) < std::ssize(passed)) break;
    name(best);
  }
  if (named.empty()) return {};
  return {"only with " + in_words(named)};
}

}  // namespace plumb
