#pragma once

#include <mutex>

#include "conformance/selection.h"

namespace plumb {

// Tells a device that has died, although it still opens, from one that breaks on many cases in a
// row: only the second still runs a case that it has passed.
class Canary {
 public:
  // Runs a case, and the smallest that has passed if that one breaks. Once the device is dead this
  // throws DeviceUnavailable, so that only the first case that broke is held against it.
  CaseResult watch(const CaseRef& ref, const std::function<CaseResult(const CaseRef&)>& run);

  [[nodiscard]] bool is_alive();

 private:
  void expect_alive() const;

  std::mutex mutex_;
  std::string verdict_;
  std::optional<CaseRef> passed_;
};

}  // namespace plumb
