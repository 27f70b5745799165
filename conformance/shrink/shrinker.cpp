#include "conformance/shrink/shrinker.h"

#include <algorithm>
#include <cmath>
#include <unordered_set>
#include <utility>

#include "conformance/shrink/moves.h"
#include "conformance/shrink/symptom.h"
#include "models/text.h"

namespace plumb {
namespace {

// Spelled-out data makes long ids: the most to start from, and the most to show a user.
constexpr std::int64_t most_given_elements = 1 << 17;
constexpr std::int64_t most_shown_elements = 256;

constexpr int trials_without_trait = 2;

// Compared field by field. Each accepted move lowers it, so the search ends.
struct Complexity {
  std::size_t nodes = 0;
  std::size_t data_sets = 0;
  std::size_t empty_axes = 0;
  std::int64_t elements = 0;
  std::size_t parts = 0;  // Axes, operands, attributes, outputs, and all that is not plain.
  double magnitude = 0;
  std::size_t letters = 0;

  auto operator<=>(const Complexity&) const = default;
};

std::size_t oddness(ElementType type) {
  return type == ElementType::f32 ? 0 : type == ElementType::i32 ? 1 : 2;
}

Complexity complexity_of(const CaseSpec& spec, const std::string& id) {
  Complexity sum{node_count(spec), spec.fills.size(), 0, input_elements(spec)};
  const auto add = [&](std::span<const std::int64_t> numbers) {
    for (const std::int64_t number : numbers) {
      sum.magnitude += std::log1p(std::abs(static_cast<double>(number)));
    }
  };
  sum.parts = later_opsets(spec).size();
  for (const Fill fill : spec.fills) {
    sum.parts += std::min<std::size_t>(std::to_underlying(fill), 2);
  }
  for_each_node(spec, [&](const CaseSpec& node) {
    sum.parts +=
        node.operands.size() + node.attributes.size() + node.outputs + (node.exposed ? 1 : 0);
    for (const auto& [name, value] : node.attributes) {
      if (const auto* list = std::get_if<Integers>(&value)) add(*list);
      if (const auto* number = std::get_if<std::int64_t>(&value)) add({number, 1});
    }
  });
  for_each_operand(spec, [&](const Operand& operand, bool setting) {
    sum.parts += operand.shape().size() + oddness(operand.type) + (operand.constant ? 1 : 0) +
                 (operand.fill ? 1 : 0);
    std::ranges::for_each(operand.shapes, add);
    for (const Shape& shape : operand.shapes) sum.empty_axes += std::ranges::count(shape, 0);
    if (setting) std::ranges::for_each(operand.values, add);
  });
  sum.letters = id.size();
  return sum;
}

class Search {
 public:
  Search(const Shrinker& shrinker, const CaseResult& failure)
      : shrinker_(shrinker),
        symptom_(Symptom::of(failure)),
        validity_(shrinker.vet(failure.id)),
        spec_(CaseSpec::parse(failure.id)),
        result_(failure),
        complexity_(complexity_of(spec_, failure.id)) {}

  // The coupled moves are many, and get their turn only when the others have none left.
  bool descend() {
    if (!validity_.valid) return false;
    do {
      while (sweep(&Search::propose_simple)) {
      }
    } while (sweep(&Search::propose_coupled));
    return !shrinker_.out_of_time();
  }

  bool shed(const Trait& trait) {
    const int last_trial = trials_ + trials_without_trait;
    for (const Move& move : validity_.valid ? propose_simple() : Moves()) {
      if (trials_ >= last_trial || shrinker_.out_of_time()) break;
      if (attempt(move, &trait)) return true;
    }
    return false;
  }

  // Takes the spec if it fails in the same way, however complex it is.
  bool adopt(const CaseSpec& spec, const std::string& id) {
    if (!tried_.insert(stable_hash(id)).second) return false;
    const Validity validity = shrinker_.vet(id);
    if (!validity.no_worse_than(validity_)) return false;
    ++trials_;
    CaseResult result = shrinker_.run(id);
    if (result.status == Status::passed) {
      std::ranges::set_difference(traits_of(spec_), traits_of(spec),
                                  std::inserter(proven_, proven_.end()));
    }
    if (!is_failure(result.status) || result.status == Status::error) return false;
    Symptom symptom = Symptom::of(result);
    // A wrong shape makes the next node refuse its operands, or misread them.
    const bool is_source = node_count(spec) < node_count(spec_) &&
                           symptom.kind == Symptom::Kind::shape && symptom_.may_follow_from_shape();
    if (!is_source && !symptom_.persists_in(symptom)) return false;
    symptom_ = std::move(symptom);
    validity_ = validity;
    spec_ = spec;
    result_ = std::move(result);
    complexity_ = complexity_of(spec_, id);
    return true;
  }

  [[nodiscard]] const CaseSpec& spec() const { return spec_; }
  [[nodiscard]] const CaseResult& result() const { return result_; }
  [[nodiscard]] const Traits& proven() const { return proven_; }
  [[nodiscard]] int trials() const { return trials_; }

 private:
  [[nodiscard]] Moves propose_simple() const {
    Moves moves;
    propose_nodes(spec_, shrinker_.seed, moves);
    propose_parts(spec_, moves);
    propose_axes(spec_, moves);
    propose_numbers(spec_, moves);
    propose_values(spec_, moves);
    return moves;
  }

  [[nodiscard]] Moves propose_coupled() const {
    Moves moves;
    propose_coupled_numbers(spec_, moves);
    return moves;
  }

  // After a success it goes on from the same place, since the moves before it have just failed.
  bool sweep(Moves (Search::*propose)() const) {
    bool progress = false;
    Moves moves = (this->*propose)();
    for (std::size_t next = 0; next < moves.size() && !shrinker_.out_of_time();) {
      if (!attempt(moves[next])) {
        ++next;
        continue;
      }
      if (propose == &Search::propose_coupled) return true;
      progress = true;
      moves = (this->*propose)();
    }
    return progress;
  }

  bool attempt(const Move& move, const Trait* unwanted = nullptr) {
    CaseSpec edited = spec_;
    std::string id;
    try {
      move(edited);
      id = edited.id();
      if (complexity_of(edited, id) >= complexity_) return false;
      if (unwanted != nullptr && traits_of(edited).contains(*unwanted)) return false;
    } catch (const std::exception&) {
      return false;
    }
    return adopt(edited, id);
  }

  const Shrinker& shrinker_;
  Symptom symptom_;
  Validity validity_;
  CaseSpec spec_;
  CaseResult result_;
  Complexity complexity_;
  std::unordered_set<std::uint64_t> tried_;
  Traits proven_;
  int trials_ = 0;
};

// `given`, but drawn wherever `drawn` is.
CaseSpec with_drawn_data(CaseSpec given, const CaseSpec& drawn) {
  std::vector<std::string> names;
  for_each_operand(drawn, [&](const Operand& operand) {
    if (operand.is_drawn()) names.push_back(operand.name);
  });
  for_each_operand(given, [&](Operand& operand) {
    if (!std::ranges::contains(names, operand.name)) return;
    operand.values.clear();
    operand.reals.clear();
  });
  given.fills = drawn.fills;
  return given;
}

// Each edit draws the data afresh, which loses a fault that needs one rare value, and keeps a part
// that only happens to draw the right one. So the search goes on with the data spelled out.
void spell_out_data(Search& search, std::uint64_t seed, Shrunk& best) {
  const std::size_t set = failing_data_set(best.result).value_or(0) % best.essence.fills.size();
  const CaseSpec given = with_given_data(best.essence, set, seed);
  if (!search.adopt(given, given.id())) return;
  search.descend();
  if (input_elements(search.spec()) > most_shown_elements) return;
  const std::string drawn = best.essence.id();
  best.essence.fills = {best.essence.fills[set]};
  best.essence = with_drawn_data(search.spec(), best.essence);
  best.kept = only(traits_of(search.spec()), {Trait::Kind::setting, Trait::Kind::data});
  if (best.essence.id() != drawn || best.essence.fills.front() != Fill::ints) {
    best.result = search.result();
  }
}

}  // namespace

Shrunk Shrinker::shrink(const CaseResult& failure) const {
  Search search(*this, failure);
  const bool minimal = search.descend();
  Shrunk best{search.result(), search.spec(), minimal};
  if (minimal && input_elements(best.essence) <= most_given_elements) {
    spell_out_data(search, seed, best);
  }
  best.trials = search.trials();
  best.kept.merge(traits_of(best.essence));
  best.proven = shared_by(best.kept, search.proven());
  return best;
}

std::optional<CaseResult> Shrinker::without(const CaseResult& failure, const Traits& traits) const {
  Search search(*this, failure);
  for (const Trait& trait : traits) {
    if (search.shed(trait)) return search.result();
  }
  return std::nullopt;
}

}  // namespace plumb
