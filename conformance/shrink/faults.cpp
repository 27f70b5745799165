#include "conformance/shrink/faults.h"

#include <algorithm>

#include "models/error.h"

namespace plumb {
namespace {

using enum Trait::Kind;
using Entry = Census::value_type;

// A fault that needs no setting would explain everything, so a few other failures are tried first.
constexpr int most_vague_tries = 4;

Likeness likeness(const CaseResult& failure, const std::optional<Traits>& traits) {
  return {!failure.known.empty(), Symptom::of(failure), failure.op,
          only(traits.value_or(Traits()), {setting, version, type, data, form, size})};
}

bool is_smaller(const CaseResult& a, const CaseResult& b) {
  return std::tie(a.elements, a.id) < std::tie(b.elements, b.id);
}

bool is_specific(const Likeness& needs) { return !only(needs.traits, {setting, version}).empty(); }

bool agree_in(const Likeness& a, const Likeness& b, std::initializer_list<Trait::Kind> kinds) {
  return only(a.traits, kinds) == only(b.traits, kinds);
}

Likeness needs_of(const Likeness& origin, const std::optional<Shrunk>& shrunk) {
  // Such a crash is the work of an earlier case, so nothing about this one tells its cause.
  if (shrunk && !shrunk->recurred && shrunk->result.status == Status::crashed) {
    return {origin.known, {Symptom::Kind::fatal, "a crash that does not come again"}};
  }
  if (!shrunk || !shrunk->minimal) {
    return {origin.known, origin.symptom, origin.op, only(origin.traits, {type, data})};
  }
  Likeness needs = likeness(shrunk->result, traits_of(shrunk->essence));
  // A device may lack the later versions, or they may lack the case.
  std::erase_if(needs.traits, [&](const Trait& trait) {
    return trait.kind == version && !shrunk->proven.contains(trait);
  });
  return needs;
}

Fault fault_of(const Entry* entry, std::optional<Shrunk> shrunk, const Ordinary& ordinary) {
  const Likeness& origin = entry->first;
  Fault fault{entry, shrunk, needs_of(origin, shrunk)};
  const bool tested = shrunk && shrunk->minimal;
  fault.kept = tested ? shrunk->kept : origin.traits;
  fault.proven = tested ? shrunk->proven : fault.needs.traits;
  if (const auto usual = ordinary.find(origin.op); usual != ordinary.end()) {
    for (const Trait& trait : usual->second) {
      fault.needs.traits.erase(trait);
      fault.proven.erase(trait);
    }
  }
  return fault;
}

bool explains(const Fault& fault, const Likeness& other, bool last_try) {
  const Likeness& origin = fault.origin->first;
  if (other.known != origin.known || other.op != origin.op) return false;
  // A device's own words are the best evidence.
  if (other.has_message()) return other.symptom == origin.symptom;
  // The shrunk case may have another type than its origin: one as plain as still fails.
  const bool same_types = agree_in(other, origin, {type});
  const auto has = [&](const Trait& trait) {
    return other.traits.contains(trait) || (trait.kind == type && same_types);
  };
  if (fault.needs.op.empty() ||
      (other.symptom != origin.symptom && other.symptom != fault.needs.symptom) ||
      !std::ranges::all_of(fault.needs.traits, has) || !agree_in(other, origin, {data})) {
    return false;
  }
  if (is_specific(fault.needs)) return true;
  return same_types &&
         (last_try || std::ranges::includes(origin.traits, only(other.traits, {setting})));
}

// The smallest of each operator, so that all have had a turn before any has a second.
std::vector<const Entry*> next_origins(std::span<const Entry* const> unexplained) {
  std::set<std::pair<std::string_view, bool>> served;
  std::vector<const Entry*> origins;
  for (const Entry* entry : unexplained) {
    if (served.emplace(entry->first.op, entry->first.known).second) origins.push_back(entry);
  }
  return origins;
}

// Of the failures with one message, only the first is worth the time.
std::vector<std::optional<Shrunk>> shrink_those_that_can(std::span<const Entry* const> origins,
                                                         std::set<std::string>& messages,
                                                         const ShrinkAll& shrink_all) {
  std::vector<CaseResult> batch;
  std::vector<std::size_t> left_out;
  for (std::size_t i = 0; i < origins.size(); ++i) {
    const auto& [key, kin] = *origins[i];
    if (kin.generated && !key.known && kin.smallest.status != Status::error &&
        (!key.has_message() || messages.insert(message_of(kin.smallest)).second)) {
      batch.push_back(kin.smallest);
    } else {
      left_out.push_back(i);
    }
  }
  std::vector<std::optional<Shrunk>> shrunk = shrink_all(batch);
  for (const std::size_t i : left_out) shrunk.emplace(shrunk.begin() + i);
  return shrunk;
}

}  // namespace

std::optional<Traits> spelled_traits(const CaseResult& failure) try {
  return traits_of(CaseSpec::parse(failure.id), failing_data_set(failure));
} catch (const Error&) {
  return std::nullopt;
}

Likeness likeness_of(const CaseResult& failure) {
  return likeness(failure, spelled_traits(failure));
}

void add_to_census(const CaseResult& failure, Census& census) {
  const std::optional<Traits> traits = spelled_traits(failure);
  const Traits own = traits.value_or(Traits());
  Kin& kin = census[likeness(failure, traits)];
  kin.shared = kin.count++ == 0 ? own : shared_by(kin.shared, own);
  if (kin.count > 1 && !is_smaller(failure, kin.smallest)) return;
  kin.smallest = failure;
  kin.generated = traits.has_value();
}

std::int64_t Fault::count() const {
  std::int64_t sum = 0;
  for (const Entry* member : members) sum += member->second.count;
  return sum;
}

std::vector<Fault> find_faults(const Census& census, const Ordinary& ordinary,
                               const ShrinkAll& shrink_all) {
  std::vector<const Entry*> unexplained;
  unexplained.reserve(census.size());
  for (const Entry& entry : census) unexplained.push_back(&entry);
  std::ranges::sort(unexplained, is_smaller,
                    [](const Entry* entry) -> const CaseResult& { return entry->second.smallest; });
  std::vector<Fault> faults;
  std::map<Likeness, int> vague_tries;
  std::set<std::string> messages;
  while (!unexplained.empty()) {
    const std::vector<const Entry*> origins = next_origins(unexplained);
    const auto shrunk = shrink_those_that_can(origins, messages, shrink_all);
    for (std::size_t i = 0; i < origins.size(); ++i) {
      const Likeness& origin = origins[i]->first;
      Fault& fault = faults.emplace_back(fault_of(origins[i], shrunk[i], ordinary));
      const bool last_try = !is_specific(fault.needs) &&
                            ++vague_tries[needs_of(origin, std::nullopt)] >= most_vague_tries;
      std::erase_if(unexplained, [&](const Entry* entry) {
        if (entry != origins[i] && !explains(fault, entry->first, last_try)) return false;
        fault.members.push_back(entry);
        return true;
      });
    }
  }
  return merged(std::move(faults));
}

}  // namespace plumb
