#pragma once

// The records of report.h as JSON. The readers throw Error.

#include <filesystem>

#include "models/error.h"
#include "reports/report.h"

namespace plumb {

// What StoredCase::whole throws.
struct DamagedCase : Error {
  using Error::Error;
};

Status status_named(std::string_view name);

// On one line.
std::string to_json(const CaseResult& result);

// Its text, which a file that was laid out anew has spread over lines.
std::string json_line(const StoredCase& stored);

// An object without the cases, on one line.
std::string to_json(const Report& report);

// Without the totals by operator, version and type, which Report::count sets.
Report report_from_json(std::string_view json);

// With quotes. Bytes that are not UTF-8 become U+FFFD.
std::string json_string(std::string_view words);

// Likewise, without quotes or escapes.
std::string valid_utf8(std::string_view words);

// The text that a string with quotes and escapes stands for.
std::string from_json_string(std::string_view quoted);

// Replaces the file whole or not at all. Each case gets a line, so that line tools work on it.
void write_report(const std::filesystem::path& path, const Report& report, const CaseStream& cases);

}  // namespace plumb
