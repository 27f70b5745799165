#pragma once

#include <mutex>

#include "conformance/selection.h"

namespace plumb {

// Tells a device that has died, although it still opens, from one that breaks on many cases in a
// row: only the second still runs a case that it has passed.
class Canary {
 public:
  void note(const CaseRef& ref, const CaseResult& result);

  // Runs that case again if the last few all broke. Throws DeviceUnavailable.
  void check(const std::function<CaseResult(const CaseRef&)>& run);

 private:
  std::mutex mutex_;  // Held during a check, which keeps other threads from starting cases.
  std::string verdict_;
  std::optional<CaseRef> passed_;
  int breaks_in_a_row_ = 0;
};

}  // namespace plumb
