#pragma once

// What changed between two runs.

#include "reports/report_file.h"

namespace plumb {

// The regressions come first.
enum class Change : std::uint8_t {
  new_failure,
  newly_unsupported,
  newly_inconclusive,
  slower,
  missing,
  fixed,
  newly_passing,
  newly_known,
  other_status,
  added,
  drift,
};

inline constexpr std::array<std::string_view, 11> change_names{"new failures",
                                                               "newly unsupported",
                                                               "newly inconclusive",
                                                               "slower",
                                                               "missing",
                                                               "fixed",
                                                               "newly passing",
                                                               "new but known failures",
                                                               "other status",
                                                               "new cases",
                                                               "drift in bound used"};

inline bool is_regression(Change change) { return change <= Change::missing; }

struct ChangedCase {
  std::string id;
  std::string transition;  // "passed -> failed", or "0.12 -> 0.53" for drift.
  std::string reason;
  std::string replay;
  double rank = 0;  // The lowest is shown first: the smallest case, or the largest rise.
};

struct Diff {
  struct OfOperator {
    std::int64_t count = 0;
    std::vector<ChangedCase> examples;  // A few.
  };

  struct OfKind {
    std::int64_t count = 0;
    std::map<std::string, OfOperator> by_operator;
  };

  std::string baseline;            // When that run started.
  std::vector<std::string> notes;  // What differs between the runs themselves.
  std::array<OfKind, change_names.size()> changes;

  [[nodiscard]] std::int64_t regressions() const;
};

struct DiffOptions {
  bool is_partial = false;  // Then the cases that the run lacks are not missing.
  std::function<void(Change, const std::string& id)> each;
};

// Throws if a run on an emulator is held against one on real hardware.
void expect_comparable(const ReportFile& baseline, const Report& report);

// Holds 24 bytes for each case of the baseline. Goes through `cases` once.
Diff compare(const ReportFile& baseline, const Report& report, const CaseStream& cases,
             const DiffOptions& options = {});

}  // namespace plumb
