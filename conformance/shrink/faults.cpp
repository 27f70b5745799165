#include "conformance/shrink/faults.h"

#include <algorithm>

#include "conformance/parallel.h"
#include "models/error.h"

namespace plumb {
namespace {

using enum Trait::Kind;
using Entry = Census::value_type;

// A fault that needs no setting would explain everything, so a few other failures are tried first.
constexpr std::size_t most_vague_tries = 4;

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

Fault fault_of(const Entry* entry, const std::optional<Shrunk>& shrunk, const Ordinary& ordinary) {
  const Likeness& origin = entry->first;
  Fault fault{entry, shrunk, needs_of(origin, shrunk), {}, origin.traits};
  fault.proven = fault.needs.traits;
  if (shrunk && shrunk->minimal) {
    fault.kept = shrunk->kept;
    fault.proven = shrunk->proven;
  }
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
                                                         const Experiments& experiments) {
  std::vector<std::size_t> chosen;
  for (std::size_t i = 0; i < origins.size(); ++i) {
    const auto& [key, kin] = *origins[i];
    if (kin.generated && !key.known && kin.smallest.status != Status::error &&
        (!key.has_message() || messages.insert(message_of(kin.smallest)).second)) {
      chosen.push_back(i);
    }
  }
  std::vector<std::optional<Shrunk>> shrunk(origins.size());
  in_parallel(chosen.size(), experiments.threads, [&](std::size_t i) {
    shrunk[chosen[i]] = experiments.shrink(origins[chosen[i]]->second.smallest);
  });
  return shrunk;
}

// A member that has what the fault needs may fail for another reason. It is run without each need.
// Where there is none to take away, those least like the origin are shrunk.
std::vector<Fault> hidden_in(const Fault& fault, std::span<const Fault> known,
                             const Ordinary& ordinary, const Experiments& experiments) {
  std::vector<Fault> found;
  if (!fault.is_tested() || fault.needs.has_message()) return found;
  const auto novelty = [&](const Entry* entry) {
    return std::ranges::count_if(entry->first.traits, [&](const Trait& trait) {
      return trait.kind != version && !fault.origin->first.traits.contains(trait);
    });
  };
  const auto is_any = [&](const auto& holds) {
    return std::ranges::any_of(known, holds) || std::ranges::any_of(found, holds);
  };
  std::vector<const Entry*> members = fault.members;
  std::erase(members, fault.origin);
  std::ranges::stable_sort(members, std::greater(), novelty);
  std::size_t tries = 0;
  for (const Entry* member : members) {
    std::optional<CaseResult> suspect = member->second.smallest;
    if (const Traits needed = shared_by(fault.proven, member->first.traits); !needed.empty()) {
      suspect = experiments.without(*suspect, needed);
      if (!suspect) continue;
      const Likeness rest = likeness_of(*suspect);
      if (is_any([&](const Fault& other) { return explains(other, rest, false); })) continue;
    } else if (novelty(member) == 0) {
      continue;
    }
    Fault hidden = fault_of(member, experiments.shrink(*suspect), ordinary);
    if (hidden.is_tested() &&
        !is_any([&](const Fault& f) { return f.needs_the_same_as(hidden); })) {
      hidden.members = {member};
      found.push_back(std::move(hidden));
    } else if (++tries == most_vague_tries) {
      break;
    }
  }
  return found;
}

void add_hidden(std::vector<Fault>& faults, const Ordinary& ordinary,
                const Experiments& experiments) {
  std::vector<std::vector<Fault>> hidden(faults.size());
  in_parallel(faults.size(), experiments.threads, [&](std::size_t i) {
    hidden[i] = hidden_in(faults[i], faults, ordinary, experiments);
  });
  for (std::size_t i = 0; i < hidden.size(); ++i) {
    for (const Fault& fault : hidden[i]) std::erase(faults[i].members, fault.origin);
    faults.append_range(hidden[i]);
  }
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

bool Fault::needs_the_same_as(const Fault& other) const {
  return needs == other.needs &&
         only(proven, {setting, data}) == only(other.proven, {setting, data});
}

std::int64_t Fault::count() const {
  std::int64_t sum = 0;
  for (const Entry* member : members) sum += member->second.count;
  return sum;
}

std::vector<Fault> find_faults(const Census& census, const Ordinary& ordinary,
                               const Experiments& experiments) {
  std::vector<const Entry*> unexplained;
  unexplained.reserve(census.size());
  for (const Entry& entry : census) unexplained.push_back(&entry);
  std::ranges::sort(unexplained, is_smaller,
                    [](const Entry* entry) -> const CaseResult& { return entry->second.smallest; });
  std::vector<Fault> faults;
  std::map<Likeness, std::size_t> vague_tries;
  std::set<std::string> messages;
  while (!unexplained.empty()) {
    const std::vector<const Entry*> origins = next_origins(unexplained);
    const auto shrunk = shrink_those_that_can(origins, messages, experiments);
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
  add_hidden(faults, ordinary, experiments);
  return merged(std::move(faults));
}

}  // namespace plumb
