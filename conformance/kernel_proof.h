#pragma once

#include <set>

#include "reports/report.h"

namespace plumb {

// Follows whether a user's kernels ran. If a layer's name matches no operator, built-in kernels
// pass every case, and that must not look like a pass of the user's.
class KernelProof {
 public:
  explicit KernelProof(const DeviceRecord& device);

  [[nodiscard]] bool is_wanted() const { return !layers_.empty(); }
  // Whether such a case is to be added.
  [[nodiscard]] bool concerns(std::string_view id) const;

  void add(const CaseResult& result);

  [[nodiscard]] bool any_ran() const { return !cases_by_kernel_.empty(); }

  // The user asked for kernels, and cases ran, but none of those kernels did.
  [[nodiscard]] bool is_missing() const { return configured_ && any_case_ && !any_ran(); }

  // Which kernels ran with which types, and what was left unchecked; or why none ran.
  [[nodiscard]] std::string summary() const;

 private:
  [[nodiscard]] std::string refusals() const;

  std::string layers_;
  bool configured_ = false;
  bool any_case_ = false;
  std::map<std::string, std::int64_t> cases_by_kernel_;
  std::map<std::string, std::int64_t> cases_by_refusal_;
  std::set<std::string> idle_;  // The layers that have yet to run.
  std::int64_t passed_without_ = 0;
};

}  // namespace plumb
