#include "reports/json.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>
#include <utility>

#include "models/error.h"
#include "models/output_file.h"
#include "reports/json_fields.h"
#include "reports/scanner.h"

namespace plumb {
namespace {

using Json = nlohmann::ordered_json;

constexpr int schema_version = 1;
constexpr std::int64_t most_cases = std::int64_t{1} << 40;

// Names and messages come from files and devices, and need not be valid UTF-8.
std::string dump(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

// JSON has no infinity.
double finite(double number) { return std::fmin(number, std::numeric_limits<double>::max()); }

double rounded_seconds(double seconds) { return std::round(seconds * 1e6) / 1e6; }

auto into(Json& json) {
  return [&json](const char* key, const auto& value) { json[key] = value; };
}

auto unless_empty_into(Json& json) {
  return [&json]<class T>(const char* key, const T& value) {
    if (value != T()) json[key] = value;
  };
}

// Without the library's own prefix, and its position in a text that the user has never seen.
std::string cause_of(const std::exception& error) {
  std::string_view message = error.what();
  if (message.starts_with("[json")) message.remove_prefix(message.find(' ') + 1);
  if (message.starts_with("parse error")) message.remove_prefix(message.find(": ") + 2);
  return std::string(message);
}

// The library would cut a number down to its type without a word.
template <class T>
void read_value(const Json& json, T& value) {
  if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
    // Some tools write 3 back as 3.0.
    const double real = json.is_number_float() ? json.get<double>() : 0.5;
    if (real == std::trunc(real) && std::abs(real) < 0x1p53) {
      return read_value(Json(static_cast<std::int64_t>(real)), value);
    }
    const bool fits = json.is_number_unsigned()
                          ? std::in_range<T>(json.get<std::uint64_t>())
                          : json.is_number_integer() && std::in_range<T>(json.get<std::int64_t>());
    if (!fits) fail("{} is not an integer in its range", dump(json));
    value = json.get<T>();
  } else if constexpr (std::is_same_v<T, std::vector<std::int64_t>>) {
    for (const Json& item : json) read_value(item, value.emplace_back());
  } else {
    json.get_to(value);
  }
}

auto from(const Json& json) {
  return [&json](const char* key, auto& value) {
    try {
      if (const auto found = json.find(key); found != json.end()) read_value(*found, value);
    } catch (const std::exception& error) {
      fail("in '{}': {}", key, cause_of(error));
    }
  };
}

const Json& member(const Json& json, const char* key) {
  static const Json absent;
  return json.contains(key) ? json[key] : absent;
}

Json speed_json(const Speed& speed) {
  Json json;
  speed_fields(speed, into(json));
  json["gflops"] = speed.rate(speed.operations);
  json["gbytes_per_second"] = speed.rate(speed.bytes);
  if (speed.against.runs == 0) return json;
  timing_fields(speed.against, into(json["against"]));
  json["ratio"] = speed.ratio();
  return json;
}

Json case_json(const CaseResult& result) {
  Json json{{"id", result.id}, {"op", result.op}, {"status", name_of(result.status)}};
  if (result.bound_used) json["bound_used"] = finite(*result.bound_used);
  case_fields(result, unless_empty_into(json));
  for (WrongElement element : result.examples) {
    element.allowed = finite(element.allowed);
    example_fields(element, into(json["examples"].emplace_back()));
  }
  if (!result.heat_map.rows.empty()) heat_map_fields(result.heat_map, into(json["heat_map"]));
  if (result.status_alone) json["status_alone"] = name_of(*result.status_alone);
  if (result.speed) json["speed"] = speed_json(*result.speed);
  json["elements"] = result.elements;
  if (result.position != no_position) json["position"] = result.position;
  return json;
}

CaseResult case_from(const Json& json) {
  CaseResult result{json.at("id"), json.at("op"),
                    status_named(json.at("status").get<std::string>())};
  if (member(json, "bound_used").is_number()) result.bound_used = json["bound_used"].get<double>();
  case_fields(result, from(json));
  for (const Json& element : member(json, "examples")) {
    example_fields(result.examples.emplace_back(), from(element));
  }
  heat_map_fields(result.heat_map, from(member(json, "heat_map")));
  if (json.contains("status_alone")) {
    result.status_alone = status_named(json["status_alone"].get<std::string>());
  }
  if (json.contains("speed")) {
    Speed& speed = result.speed.emplace();
    speed_fields(speed, from(json["speed"]));
    timing_fields(speed.against, from(member(json["speed"], "against")));
  }
  from(json)("elements", result.elements);
  from(json)("position", result.position);
  return result;
}

Json totals_json(const Totals& totals) {
  Json json{{"total", totals.total()}};
  for (std::size_t i = 0; i < status_names.size(); ++i) json[status_names[i]] = totals.counts[i];
  return json;
}

Json tallies_json(const Tallies& tallies) {
  Json json = Json::object();
  for (const auto& [name, tally] : tallies) {
    Json& row = json[name] = totals_json(tally.totals);
    if (tally.bound_used) row["bound_used"] = *tally.bound_used;
  }
  return json;
}

Json timings_json(const Timings& timings) {
  Json json{{"by_operator", Json::object()}, {"slowest", Json::array()}};
  for (const auto& [op, seconds] : timings.by_operator) {
    json["by_operator"][op] = rounded_seconds(seconds);
  }
  for (const auto& [seconds, id] : timings.slowest) {
    json["slowest"].push_back({{"id", id}, {"seconds", rounded_seconds(seconds)}});
  }
  return json;
}

Json header_json(const Report& report) {
  Json json{{"schema_version", schema_version}, {"complete", report.complete}};
  device_fields(report.device, into(json["device"]));
  run_fields(report.run, into(json["run"]));
  json["summary"] = totals_json(report.all.totals);
  json["known_failures"] = report.known_failures;
  json["by_operator"] = tallies_json(report.by_operator);
  json["by_version"] = tallies_json(report.by_version);
  json["by_type"] = tallies_json(report.by_type);
  json["timings"] = timings_json(report.timings);
  Json& expectations = json["expectations"] = Json::array();
  for (const ExpectationRecord& entry : report.expectations) {
    expectation_fields(entry, into(expectations.emplace_back()));
  }
  Json& groups = json["groups"] = Json::array();
  for (const FailureGroup& group : report.groups) {
    Json& entry = groups.emplace_back();
    group_fields(group, into(entry));
    entry["shrunk"] = case_json(group.shrunk);
  }
  return json;
}

}  // namespace

Status status_named(std::string_view name) {
  const auto* const found = std::ranges::find(status_names, name);
  if (found == status_names.end()) fail("'{}' is not a status", name);
  return static_cast<Status>(found - status_names.begin());
}

std::string to_json(const CaseResult& result) { return dump(case_json(result)); }
std::string to_json(const Report& report) { return dump(header_json(report)); }
std::string json_string(std::string_view words) { return dump(words); }

std::string from_json_string(std::string_view quoted) try {
  return Json::parse(quoted);
} catch (const Json::exception& error) {
  fail("{}", cause_of(error));
}

std::string json_line(const StoredCase& stored) {
  return stored.json.contains('\n') ? to_json(stored.whole()) : std::string(stored.json);
}

std::string valid_utf8(std::string_view words) {
  if (std::ranges::all_of(words, [](unsigned char c) { return c < 128; }))
    return std::string(words);
  return Json::parse(dump(words));
}

Report report_from_json(std::string_view header) try {
  JsonScanner(header).value();
  const Json json = Json::parse(header);
  for (const char* key : {"schema_version", "complete", "device", "summary"}) {
    if (!json.contains(key)) fail("it is not a report: it has no '{}'", key);
  }
  if (json["schema_version"] != schema_version) {
    fail("its schema_version is {}, not {}", dump(json["schema_version"]), schema_version);
  }
  Report report;
  from(json)("complete", report.complete);
  device_fields(report.device, from(json["device"]));
  run_fields(report.run, from(member(json, "run")));
  for (std::size_t i = 0; i < status_names.size(); ++i) {
    from(json["summary"])(std::string(status_names[i]).c_str(), report.all.totals.counts[i]);
    if (const std::int64_t count = report.all.totals.counts[i]; count < 0 || count > most_cases) {
      fail("its summary counts {} cases as {}", count, status_names[i]);
    }
  }
  if (const Shard& shard = report.run.shard; shard.index < 1 || shard.index > shard.count) {
    fail("it calls itself shard {}/{}", shard.index, shard.count);
  }
  from(json)("known_failures", report.known_failures);
  const Json& timings = member(json, "timings");
  from(timings)("by_operator", report.timings.by_operator);
  for (const Json& slow : member(timings, "slowest")) {
    report.timings.slowest.emplace_back(slow.at("seconds").get<double>(), slow.at("id"));
  }
  for (const Json& entry : member(json, "expectations")) {
    expectation_fields(report.expectations.emplace_back(), from(entry));
  }
  for (const Json& entry : member(json, "groups")) {
    FailureGroup& group = report.groups.emplace_back();
    group_fields(group, from(entry));
    group.shrunk = case_from(entry.at("shrunk"));
  }
  return report;
} catch (const Json::exception& error) {
  fail("{}", cause_of(error));
}

CaseResult StoredCase::whole() const try {
  return case_from(Json::parse(json));
} catch (const std::bad_alloc&) {
  throw;
} catch (const std::exception& error) {
  fail<DamagedCase>("the case {} is damaged: {}", id, cause_of(error));
}

void write_report(const std::filesystem::path& path, const Report& report,
                  const CaseStream& cases) {
  OutputFile file(path);
  file << "{\n";
  const Json header = header_json(report);
  for (const auto& [key, value] : header.items()) file << dump(key) << ":" << dump(value) << ",\n";
  file << "\"cases\":[";
  std::string_view separator = "\n";
  cases([&](const StoredCase& stored) {
    file << std::exchange(separator, ",\n");
    file << json_line(stored);
  });
  file << "\n]}\n";
  file.sync();
  file.commit();
}

}  // namespace plumb
