#pragma once

// What a run found. report.schema.json describes each field.

#include <array>
#include <cstdint>
#include <functional>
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

// A coarse picture of one output. Each cell is a digit: 0 if all its elements are right, and from
// 1 to 9 with the share that is wrong.
struct HeatMap {
  std::string down;  // What the rows stand for.
  std::string across;
  std::vector<std::string> rows;
};

// Repeated runs of one compiled model on one data set.
struct Timing {
  std::int64_t runs = 0;  // 0 if it was not timed.
  double seconds = 0;     // The median.
  double fastest = 0;
  double device_seconds = 0;  // The median without transfers. 0 if the device does not tell.
  double first_seconds = 0;   // From the start of compilation to the first result.
};

struct Speed {
  Timing own;
  Timing against;
  double operations = 0;
  double bytes = 0;

  // Billions a second, by the device's own time if it tells that.
  [[nodiscard]] double rate(double amount) const {
    return amount / (own.device_seconds > 0 ? own.device_seconds : own.seconds) / 1e9;
  }

  // Above 1 if the device is faster than the other, and 0 without one.
  [[nodiscard]] double ratio() const { return against.seconds / own.seconds; }
};

// Of the extra result that a run gets when its device does not close properly.
inline constexpr std::string_view closing_id = "(close)";
inline constexpr std::int64_t no_position = INT64_MAX;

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
  std::string type;
  int opset = 0;
  std::int64_t position = no_position;  // In the selection, before it is cut into shards.
  int group = 0;                        // Counts from 1 in Report::groups.
  std::string known;                    // Why this failure is expected. Empty if it is not.
  std::string instance;                 // Which of several devices it failed on.
  HeatMap heat_map;
  std::optional<Speed> speed;
};

// A case as a file holds it. Only what every pass over a million of them needs is parsed.
struct StoredCase {
  std::string id;
  std::string op;
  std::string type;
  int opset = 0;
  Status status = Status::error;
  std::optional<double> bound_used;
  std::int64_t position = no_position;
  std::int64_t elements = 0;
  int group = 0;
  bool known = false;
  bool timed = false;
  std::string_view json;

  // Reads the case that the text starts with, or throws. `json` then points into the text.
  void read(std::string_view source);

  [[nodiscard]] CaseResult whole() const;
};

using VisitStored = std::function<void(const StoredCase&)>;

// Goes through a run's cases in order, as often as it is called, and holds one at a time.
using CaseStream = std::function<void(const VisitStored&)>;

// Failures that seem to have one cause.
struct FailureGroup {
  std::string title;
  std::vector<std::string> common;  // What its cases have in common.
  CaseResult shrunk;                // The smallest case that shows it, with its id and replay.
  std::string reproducer;           // A folder that holds that case.
  std::int64_t count = 0;           // Report::count sets these two.
  std::int64_t known = 0;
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

struct Tally {
  Totals totals;
  std::optional<double> bound_used;  // The largest among the cases that passed.

  void add(const StoredCase& stored);
  void add(const Tally& other);
};

using Tallies = std::map<std::string, Tally>;

struct DeviceRecord {
  std::string name;
  std::string hardware;
  std::string driver;
  bool emulated = false;
  std::map<std::string, std::string> properties;
};

struct Shard {
  int index = 1;
  int count = 1;

  bool operator==(const Shard&) const = default;
};

struct RunRecord {
  std::string version;
  std::string started;
  double seconds = 0;
  std::uint64_t seed = 0;
  std::string level;
  std::string profile;
  std::map<std::string, std::string> config;
  std::string host;
  std::string selection;                     // The options that narrowed it, as on a command line.
  std::map<std::string, std::string> files;  // A digest of each thing that it read, by name.
  Shard shard;
  std::int64_t listed = 0;  // The cases of all shards together, and a digest of their ids.
  std::string digest;
  double timed_seconds = 0;  // For each case of a benchmark.
  std::string against;       // The device that a benchmark compares with.
};

struct Timings {
  std::map<std::string, double> by_operator;
  std::vector<std::pair<double, std::string>> slowest;  // Seconds and id, the slowest first.

  void add(const std::string& op, const std::string& id, double seconds);
  void add(const Timings& other);
};

// How one line of --expect fared.
struct ExpectationRecord {
  int line = 0;
  std::string pattern;
  std::string kinds;
  std::string reason;
  std::int64_t matched = 0;
  std::int64_t failed = 0;  // In a way that it expects.
  std::int64_t passed = 0;
  std::vector<std::string> passes;  // The first few ids.
};

// All of a report but its cases.
struct Report {
  bool complete = false;
  DeviceRecord device;
  RunRecord run;
  Timings timings;
  std::vector<FailureGroup> groups;
  std::vector<ExpectationRecord> expectations;

  Tally all;
  std::int64_t known_failures = 0;
  Tallies by_operator;
  Tallies by_version;  // Such as "Conv-22".
  Tallies by_type;

  // Sets every total afresh, those of the groups too.
  void count(const CaseStream& cases);
};

// "A=1 B=2".
std::string describe(const std::map<std::string, std::string>& config);

// GPU for GPU.1.
std::string without_instance(const std::string& device);

// By name, what must be equal for two runs to be parts of one.
std::vector<std::pair<std::string_view, std::string>> conditions(const Report& report);

struct Difference {
  std::string_view condition;
  std::string first;
  std::string second;
};

std::vector<Difference> differences(const Report& first, const Report& second);

// Why the cases of two runs cannot go into one report: "seed 1, not 0". Empty if they can.
std::string mismatch(const Report& found, const Report& wanted);

}  // namespace plumb
