#include "conformance/grouping.h"

#include <algorithm>
#include <cctype>

#include "conformance/parallel.h"
#include "conformance/runner/interrupt.h"
#include "conformance/shrink/faults.h"
#include "conformance/shrink/laboratory.h"
#include "conformance/shrink/moves.h"
#include "conformance/shrink/reproducer.h"
#include "reports/wording.h"

namespace plumb {
namespace {

constexpr std::size_t passes_per_operator = 400;
constexpr std::size_t least_passes = 8;

// By a hash of the id, which gives the same sample in any order.
using Passes = std::map<std::uint64_t, Traits>;

std::map<std::string, Passes> sample_passes(const CaseStream& cases, const Census& census) {
  std::map<std::string, Passes> passes;
  for (const auto& [likeness, kin] : census) {
    if (kin.generated) passes[likeness.op];
  }
  cases([&](const StoredCase& stored) {
    const auto found = passes.find(stored.op);
    if (stored.status != Status::passed || found == passes.end()) return;
    Passes& kept = found->second;
    const std::uint64_t hash = Random(stable_hash(stored.id)).bits();
    if (kept.size() == passes_per_operator && hash > kept.rbegin()->first) return;
    if (const auto traits = spelled_traits({.id = stored.id})) kept[hash] = *traits;
    if (kept.size() > passes_per_operator) kept.erase(std::prev(kept.end()));
  });
  return passes;
}

FailureGroup describe_group(const Fault& fault, std::map<std::string, Passes>& passes) {
  std::set<std::string> operators;
  std::vector<const Traits*> passed;
  for (const auto* member : fault.members) {
    if (!operators.insert(member->first.op).second) continue;
    for (const auto& [hash, traits] : passes[member->first.op]) passed.push_back(&traits);
  }
  return {title_of(fault), common_ground(fault, std::move(passed)), fault.example()};
}

std::string folder_name(const CaseResult& failure) {
  std::string name = failure.op.substr(0, 60);
  std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return text("{}-{:08x}", name, stable_hash(failure.id) >> 32);
}

// Null for a case that is no model with data, or that the sample does not hold.
std::optional<CaseRef> find_case(const Inquiry& inquiry, const Fault& fault,
                                 const CaseResult& failure) {
  const auto sampled = std::ranges::find(
      inquiry.sample, failure.id, [](const Failure& f) -> const std::string& { return f.ref.id; });
  if (sampled != inquiry.sample.end()) {
    return sampled->ref.run && !sampled->ref.build ? std::nullopt : std::optional(sampled->ref);
  }
  if (!fault.origin->second.generated) return std::nullopt;
  return CaseRef{failure.id, failure.op};
}

// A shrunk case counts only if it also fails in a fresh process, as it must for its replay.
void document(const Inquiry& inquiry, const Fault& fault, FailureGroup& group) try {
  CaseResult& shown = group.shrunk;
  const CaseResult& original = fault.origin->second.smallest;
  if (inquiry.options.shrink_budget.count() == 0 || interruption() != 0 ||
      !original.known.empty() || original.status == Status::error) {
    return;
  }
  std::optional<CaseRef> ref = find_case(inquiry, fault, shown);
  if (!ref) return;
  Evidence evidence = gather_evidence(*ref, shown, inquiry.options);
  if (shown.id != original.id && !is_failure(evidence.result.status)) {
    shown = original;
    evidence = gather_evidence({shown.id, shown.op}, shown, inquiry.options);
  }
  if (interruption() != 0) return;
  if (shown.status != Status::timed_out) shown.status_alone = evidence.result.status;
  std::erase(shown.notes, not_alone_note);
  if (!is_failure(evidence.result.status)) shown.notes.emplace_back(not_alone_note);
  if (fault.shrunk && shown.id != original.id) {
    const auto elements = [](const CaseResult& r) { return input_elements(CaseSpec::parse(r.id)); };
    shown.notes.push_back(text("shrunk from {} input elements to {} in {} trials and {:.2f} s{}",
                               elements(original), elements(shown), fault.shrunk->trials,
                               fault.shrunk->seconds,
                               fault.shrunk->minimal ? "" : ", when the time was up"));
  }
  shown.replay = inquiry.replay(shown);
  if (inquiry.reproducers.empty()) return;
  const std::filesystem::path folder = inquiry.reproducers / folder_name(shown);
  write_reproducer(folder, evidence, shown, inquiry.options);
  group.reproducer = folder;
} catch (const std::exception& error) {
  group.shrunk.notes.push_back(text("has no reproducer: {}", error.what()));
}

// Each that was shrunk gets a reproducer too.
void add_variants(const Inquiry& inquiry, const Fault& fault, FailureGroup& group) {
  for (const Fault& variant : fault.variants) {
    FailureGroup own{.shrunk = variant.example()};
    if (variant.shrunk) document(inquiry, variant, own);
    group.shrunk.notes.push_back(text("also, in {}: {}: {}", counted(variant.count(), "case"),
                                      variant.needs.symptom.words, own.shrunk.id));
  }
}

std::vector<Fault> investigate(const Census& census, const std::map<std::string, Passes>& passes,
                               const RunOptions& options) {
  Ordinary ordinary;
  for (const auto& [op, sample] : passes) {
    if (sample.size() < least_passes) continue;
    Traits& usual = ordinary[op] = sample.begin()->second;
    for (const auto& [hash, traits] : sample) usual = shared_by(usual, traits);
    usual = only(usual, {Trait::Kind::setting, Trait::Kind::form, Trait::Kind::size});
  }
  Laboratory laboratory(options);
  return find_faults(census, ordinary,
                     {std::bind_front(&Laboratory::shrink, &laboratory),
                      std::bind_front(&Laboratory::without, &laboratory), options.jobs});
}

}  // namespace

Grouping group_failures(const Inquiry& inquiry) {
  if (inquiry.sample.empty()) return {.group_of = [](const CaseResult&) { return 0; }};
  Census census;
  inquiry.cases([&](const StoredCase& stored) {
    if (is_failure(stored.status)) add_to_census(stored.whole(), census);
  });
  std::map<std::string, Passes> passes = sample_passes(inquiry.cases, census);
  const std::vector<Fault> faults = investigate(census, passes, inquiry.options);

  Grouping grouping;
  std::map<Likeness, int> numbers;
  for (const Fault& fault : faults) {
    FailureGroup& group = grouping.groups.emplace_back(describe_group(fault, passes));
    group.shrunk.replay = inquiry.replay(group.shrunk);
    for (const auto* member : fault.members) numbers[member->first] = std::ssize(grouping.groups);
  }
  in_parallel(faults.size(), inquiry.options.jobs, [&](std::size_t i) {
    document(inquiry, faults[i], grouping.groups[i]);
    add_variants(inquiry, faults[i], grouping.groups[i]);
  });
  grouping.group_of = [numbers = std::move(numbers)](const CaseResult& result) {
    const auto found = numbers.find(likeness_of(result));
    return found == numbers.end() ? 0 : found->second;
  };
  return grouping;
}

}  // namespace plumb
