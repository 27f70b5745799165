#pragma once

#include <chrono>
#include <functional>

#include "conformance/shrink/traits.h"
#include "conformance/shrink/validity.h"
#include "reports/report.h"

namespace plumb {

struct Shrunk {
  CaseResult result;

  // The same case with drawn data, of the plainest kind that showed the fault.
  CaseSpec essence;
  bool minimal = false;  // No move was left when the time ended.
  bool recurred = true;  // If not, the result is the original.
  int trials = 0;
  double seconds = 0;

  Traits kept;    // Those of the essence, and of the data that it was last seen to fail on.
  Traits proven;  // Those among them without which a valid case was seen to pass.
};

// Searches for the simplest valid case that fails as a given one does.
struct Shrinker {
  std::function<Validity(const std::string& id)> vet;
  std::function<CaseResult(const std::string& id)> run;
  std::function<bool()> out_of_time;
  std::uint64_t seed = 0;

  [[nodiscard]] Shrunk shrink(const CaseResult& failure) const;

  // A case like it that lacks one of the traits and still fails, if a few trials find one.
  [[nodiscard]] std::optional<CaseResult> without(const CaseResult& failure,
                                                  const Traits& traits) const;
};

}  // namespace plumb
