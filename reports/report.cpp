#include "reports/report.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>
#include <numeric>

namespace plumb {
namespace {

using Json = nlohmann::ordered_json;

constexpr int schema_version = 1;

// Names and messages come from files and devices, and need not be valid UTF-8.
std::string dump(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

// JSON has no infinity.
double finite(double number) { return std::fmin(number, std::numeric_limits<double>::max()); }

Json case_json(const CaseResult& result) {
  Json json{{"id", result.id}, {"op", result.op}, {"status", name_of(result.status)}};
  const auto put = [&](const char* key, const auto& value) {
    if (!value.empty()) json[key] = value;
  };
  if (result.bound_used) json["bound_used"] = finite(*result.bound_used);
  put("reason", result.reason);
  put("stage", result.stage);
  put("where", result.where);
  for (const WrongElement& element : result.examples) {
    json["examples"].push_back({{"index", element.index},
                                {"expected", element.expected},
                                {"actual", element.actual},
                                {"allowed", finite(element.allowed)}});
  }
  put("notes", result.notes);
  put("kernels", result.kernels);
  if (result.status_alone) json["status_alone"] = name_of(*result.status_alone);
  put("replay", result.replay);
  json["elements"] = result.elements;
  return json;
}

Json totals_json(const Totals& totals) {
  Json json{{"total", totals.total()}};
  for (std::size_t i = 0; i < status_names.size(); ++i) json[status_names[i]] = totals.counts[i];
  return json;
}

}  // namespace

std::int64_t Totals::total() const { return std::reduce(counts.begin(), counts.end()); }

std::int64_t Totals::failures() const {
  std::int64_t sum = 0;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    if (is_failure(static_cast<Status>(i))) sum += counts[i];
  }
  return sum;
}

Totals Report::totals() const {
  Totals totals;
  for (const CaseResult& result : cases) totals.add(result.status);
  return totals;
}

std::string to_json(const Report& report) {
  const auto& [complete, device, run, cases] = report;
  const Json header{{"schema_version", schema_version},
                    {"complete", complete},
                    {"device",
                     {{"name", device.name},
                      {"hardware", device.hardware},
                      {"driver", device.driver},
                      {"emulated", device.emulated},
                      {"properties", device.properties}}},
                    {"run",
                     {{"version", run.version},
                      {"started", run.started},
                      {"seconds", run.seconds},
                      {"seed", run.seed},
                      {"level", run.level},
                      {"profile", run.profile},
                      {"config", run.config}}},
                    {"summary", totals_json(report.totals())}};
  std::string json = "{\n";
  for (const auto& [key, value] : header.items()) json += dump(key) + ":" + dump(value) + ",\n";
  json += "\"cases\":[";
  for (const CaseResult& result : cases) {
    json += &result == cases.data() ? "\n" : ",\n";
    json += dump(case_json(result));
  }
  json += "\n]}\n";
  return json;
}

}  // namespace plumb
