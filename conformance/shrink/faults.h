#pragma once

// Sorts failures by their likely cause. One failure is shrunk, and what its smallest form still
// needs explains every failure that has the same. Then the smallest of the rest has its turn.

#include "conformance/shrink/shrinker.h"
#include "conformance/shrink/symptom.h"
#include "conformance/shrink/traits.h"

namespace plumb {

// All by which failures are told apart.
struct Likeness {
  bool known = false;
  Symptom symptom;
  std::string op;
  Traits traits;  // Without remarks.

  [[nodiscard]] bool has_message() const { return symptom.kind == Symptom::Kind::message; }

  auto operator<=>(const Likeness&) const = default;
};

// The failures of one likeness.
struct Kin {
  CaseResult smallest;
  bool generated = false;  // Its id spells out its case.
  std::int64_t count = 0;
  Traits shared;  // With remarks.
};

using Census = std::map<Likeness, Kin>;

// Nothing if the id does not spell out a case.
std::optional<Traits> spelled_traits(const CaseResult& failure);

Likeness likeness_of(const CaseResult& failure);
void add_to_census(const CaseResult& failure, Census& census);

struct Fault {
  const Census::value_type* origin;
  std::optional<Shrunk> shrunk;
  Likeness needs;  // Those of the shrunk case, as far as it was shrunk.
  std::vector<const Census::value_type*> members;

  // Of the shrunk case, as in Shrunk. For one that was not shrunk, they are guesses.
  Traits kept;
  Traits proven;

  // Those that were found apart and probably have the same cause. Their members are among its own.
  std::vector<Fault> variants;

  [[nodiscard]] bool is_tested() const { return shrunk && shrunk->minimal; }
  [[nodiscard]] bool needs_the_same_as(const Fault& other) const;
  [[nodiscard]] std::int64_t count() const;
  [[nodiscard]] const CaseResult& example() const {
    return shrunk ? shrunk->result : origin->second.smallest;
  }
};

// Each is called from several threads at once, and may give nothing.
struct Experiments {
  std::function<std::optional<Shrunk>(const CaseResult&)> shrink;
  std::function<std::optional<CaseResult>(const CaseResult&, const Traits&)> without;
  int threads = 1;
};

// By operator, the traits that even its passing cases all have.
using Ordinary = std::map<std::string, Traits>;

// Every kin is a member of one fault. The faults with the most failures come first.
std::vector<Fault> find_faults(const Census& census, const Ordinary& ordinary,
                               const Experiments& experiments);

// Makes each fault a variant of a simpler one with the same likely cause, if there is one.
std::vector<Fault> merged(std::vector<Fault> faults);

// "Conv, ConvTranspose: wrong values with auto_pad SAME". It holds no count.
std::string title_of(const Fault& fault);

// What sets its failures apart from these cases of the same operators, which passed.
std::vector<std::string> common_ground(const Fault& fault, std::vector<const Traits*> passed);

}  // namespace plumb
