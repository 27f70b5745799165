// Shrinking stops at a local minimum, and one cause can show in several ways and operators. So
// several shrunk cases may be one fault. Nothing can prove that, and each stays in view.

#include <algorithm>

#include "conformance/generators/generator.h"
#include "conformance/shrink/faults.h"

namespace plumb {
namespace {

using enum Trait::Kind;

Traits steering(const Fault& fault) { return only(fault.proven, {setting, version}); }

// Plain data may hit a rare value by luck, and small cases are sought, so neither tells a cause.
Traits telling(const Fault& fault) {
  Traits traits = only(fault.proven, {setting, version, type, data, form});
  traits.erase({data, std::string(unusual_values)});
  return traits;
}

// Types and constants count whichever operand has them. Two choices of one attribute count as one
// where something else is needed as well.
bool has_all(const Fault& fault, const Traits& needed) {
  return std::ranges::all_of(needed, [&](const Trait& need) {
    return std::ranges::any_of(fault.kept, [&](const Trait& own) {
      if (own.kind != need.kind) return false;
      if (need.kind != setting) return own.quality() == need.quality();
      return own == need ||
             (needed.size() > 1 && !need.name().empty() && own.name() == need.name());
    });
  });
}

bool are_of_one_family(const std::string& a, const std::string& b) {
  const Generator* first = find_generator(a);
  const Generator* second = find_generator(b);
  return a == b || (first != nullptr && second != nullptr && first->family == second->family);
}

bool look_alike(const Fault& simpler, const Symptom& other) {
  const Symptom& own = simpler.needs.symptom;
  if (!own.mistake.empty() && !other.mistake.empty()) return own.mistake == other.mistake;
  if (own.kind == Symptom::Kind::shape && !steering(simpler).empty()) {
    return other.may_follow_from_shape();
  }
  return own.words == other.words || (own.is_of_values() && other.is_of_values());
}

bool has_same_cause(const Fault& simpler, const Fault& other) {
  const Likeness& a = simpler.needs;
  const Likeness& b = other.needs;
  if (a.known != b.known || !look_alike(simpler, b.symptom)) return false;
  if (a.op.empty() && b.op.empty()) return true;
  if (a.has_message()) {
    return are_of_one_family(a.op, b.op) ||
           message_of(simpler.example()) == message_of(other.example());
  }
  const Traits needed = telling(simpler);
  if (!has_all(other, needed)) return false;
  const bool mutual = has_all(simpler, telling(other));
  if (!steering(simpler).empty()) return a.op == b.op || (mutual && are_of_one_family(a.op, b.op));
  const bool same_words = a.symptom.words == b.symptom.words;
  if (a.op == b.op) return mutual || (!needed.empty() && same_words);
  if (!mutual || !same_words || needed.empty()) return false;

  // Operators seldom share code for reals, but they do for integers and empty tensors. Long
  // integers tend to be narrowed throughout a device.
  const auto needs = [&](std::string_view quality) {
    return std::ranges::any_of(needed, [&](const Trait& t) { return t.words.ends_with(quality); });
  };
  if (needs("-bit integers") && a.symptom.is_of_values()) return true;
  return are_of_one_family(a.op, b.op) &&
         (needs(" integers") || needs(empty_operand) || a.op.contains(b.op) || b.op.contains(a.op));
}

}  // namespace

std::vector<Fault> merged(std::vector<Fault> faults) {
  std::ranges::stable_sort(faults, {}, [](const Fault& fault) {
    return std::tuple(!fault.is_tested(), telling(fault).size(),
                      fault.needs.symptom.kind != Symptom::Kind::shape, fault.example().elements);
  });
  std::vector<Fault> kept;
  for (Fault& fault : faults) {
    const auto is_twin = [&](const Fault& other) {
      return other.example().id == fault.example().id || other.needs_the_same_as(fault);
    };
    const auto is_kin = [&](const Fault& variant) {
      return variant.needs.op == fault.needs.op && has_same_cause(variant, fault);
    };
    const auto same = std::ranges::find_if(kept, [&](const Fault& earlier) {
      return is_twin(earlier) || has_same_cause(earlier, fault) ||
             std::ranges::any_of(earlier.variants, is_kin);
    });
    if (same == kept.end()) {
      kept.push_back(std::move(fault));
      continue;
    }
    same->members.append_range(fault.members);
    if (is_twin(*same)) continue;
    const auto twin = std::ranges::find_if(same->variants, is_twin);
    if (twin == same->variants.end()) {
      same->variants.push_back(std::move(fault));
    } else {
      twin->members.append_range(fault.members);
    }
  }
  for (Fault& fault : kept) std::ranges::stable_sort(fault.variants, std::greater(), &Fault::count);
  std::ranges::stable_sort(kept, std::greater(), &Fault::count);
  return kept;
}

}  // namespace plumb
