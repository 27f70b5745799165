#pragma once

// What a run found. report.schema.json describes each field.

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace plumb {

enum class Status : std::uint8_t {
  passed,
  failed,
  crashed,
  timed_out,
  unsupported,
  inconclusive,
  error,
};

inline constexpr std::array<std::string_view, 7> status_names{
    "passed", "failed", "crashed", "timed_out", "unsupported", "inconclusive", "error"};

inline std::string_view name_of(Status status) {
  return status_names[static_cast<std::size_t>(status)];
}

// Whether a case with this status makes the run fail.
inline bool is_failure(Status status) {
  return status != Status::passed && status != Status::unsupported &&
         status != Status::inconclusive;
}

// The numbers are text, since JSON has no NaN and its readers round 64-bit integers.
struct WrongElement {
  std::vector<std::int64_t> index;
  std::string expected;
  std::string actual;
  double allowed;
};

struct CaseResult {
  std::string id;
  std::string op;
  Status status = Status::error;
  std::optional<double> bound_used;
  std::string reason;
  std::string stage;
  std::vector<std::string> where;
  std::vector<WrongElement> examples;
  std::vector<std::string> notes;
  std::vector<std::string> kernels;
  std::optional<Status> status_alone;
  std::string replay;
  std::int64_t elements = 0;
};

struct Totals {
  std::array<std::int64_t, status_names.size()> counts{};

  void add(Status status) { ++counts[static_cast<std::size_t>(status)]; }
  [[nodiscard]] std::int64_t of(Status status) const {
    return counts[static_cast<std::size_t>(status)];
  }
  [[nodiscard]] std::int64_t total() const;
  [[nodiscard]] std::int64_t failures() const;
};

struct DeviceRecord {
  std::string name;
  std::string hardware;
  std::string driver;
  bool emulated = false;
  std::map<std::string, std::string> properties;
};

struct RunRecord {
  std::string version;
  std::string started;
  double seconds = 0;
  std::uint64_t seed = 0;
  std::string level;
  std::string profile;
  std::map<std::string, std::string> config;
};

struct Report {
  bool complete = false;
  DeviceRecord device;
  RunRecord run;
  std::vector<CaseResult> cases;

  [[nodiscard]] Totals totals() const;
};

// One line for each case, so that line tools work on it.
std::string to_json(const Report& report);

}  // namespace plumb
