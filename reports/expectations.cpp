#include "reports/expectations.h"

#include <fnmatch.h>

#include <algorithm>

#include "models/error.h"
#include "models/text_file.h"

namespace plumb {
namespace {

constexpr std::string_view blanks = " \t";
constexpr std::size_t most_named_passes = 3;

// Takes the first word off the line. A backslash keeps a blank inside it.
std::string take_word(std::string_view& line) {
  line.remove_prefix(std::min(line.find_first_not_of(blanks), line.size()));
  std::size_t end = 0;
  while (end < line.size() && !blanks.contains(line[end])) end += line[end] == '\\' ? 2 : 1;
  std::string word(line.substr(0, end));
  line.remove_prefix(word.size());
  return word;
}

// What a pattern spells out before its first wildcard, and whether that is all of it.
std::pair<std::string, bool> literal_start(std::string_view pattern) {
  std::string literal;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    if (std::string_view("*?[").contains(pattern[i])) return {literal, false};
    if (pattern[i] == '\\' && i + 1 < pattern.size()) ++i;
    literal += pattern[i];
  }
  return {literal, true};
}

std::string up_to_dash(std::string_view words) {
  return std::string(words.substr(0, words.find('-') + 1));
}

Status kind_named(std::string_view name) {
  const auto* const found = std::ranges::find(status_names, lower_case(name));
  const auto status = static_cast<Status>(found - status_names.begin());
  if (found == status_names.end() || !is_failure(status)) {
    fail("the kind is failed, crashed, timed_out or error, not '{}'", name);
  }
  return status;
}

Expectations::Entry parse_entry(std::string_view line, int number) {
  Expectations::Entry entry{number, take_word(line), take_word(line), one_line(line)};
  // A zero byte would end the pattern early, and excuse more than was meant.
  if (std::ranges::any_of(entry.pattern, [](unsigned char c) { return c < ' ' && c != '\t'; })) {
    fail("its pattern holds a control character");
  }
  if (entry.reason.empty() && (entry.pattern + entry.kinds).contains("\u00A0")) {
    fail("it has a no-break space where a plain one should be");
  }
  if (entry.kinds.empty()) fail("it needs a pattern, a kind of failure and a reason");
  for (const auto name : split(entry.kinds, ',')) entry.statuses.push_back(kind_named(name));
  if (entry.reason.empty()) fail("it needs a reason after the kind of failure");
  return entry;
}

}  // namespace

bool Expectations::Entry::expects(Status status) const {
  return std::ranges::contains(statuses, status);
}

Expectations::Expectations(std::string_view contents, const std::filesystem::path& path) {
  int number = 1;
  try {
    contents.remove_prefix(utf8_start(contents));
    for (; !contents.empty(); ++number) {
      const std::string& line =
          lines_.emplace_back(contents.substr(0, contents.find_first_of("\r\n")));
      contents.remove_prefix(line.size());
      if (contents.starts_with('\r')) contents.remove_prefix(1);
      if (contents.starts_with('\n')) contents.remove_prefix(1);
      const std::size_t first = line.find_first_not_of(blanks);
      if (first == std::string::npos || line[first] == '#') continue;
      const auto [literal, whole] =
          literal_start(entries_.emplace_back(parse_entry(line, number)).pattern);
      (whole ? names_[literal] : globs_[up_to_dash(literal)]).push_back(entries_.size() - 1);
    }
  } catch (const Error& error) {
    fail("{}, line {}: {}", path.string(), number, error.what());
  }
}

std::vector<std::size_t> Expectations::matching(const std::string& id,
                                                const std::string& op) const {
  std::vector<std::size_t> places;
  for (const std::string* name : {&id, &op}) {
    if (const auto found = names_.find(*name); found != names_.end()) {
      places.append_range(found->second);
    }
  }
  for (const std::string& start : {up_to_dash(id), std::string()}) {
    const auto found = globs_.find(start);
    if (found == globs_.end()) continue;
    for (const std::size_t i : found->second) {
      if (fnmatch(entries_[i].pattern.c_str(), id.c_str(), 0) == 0) places.push_back(i);
    }
  }
  std::ranges::sort(places);
  places.erase(std::ranges::unique(places).begin(), places.end());
  return places;
}

void Expectations::mark(CaseResult& result) const {
  result.known.clear();
  for (const std::size_t i : matching(result.id, result.op)) {
    if (!entries_[i].expects(result.status)) continue;
    result.known = entries_[i].reason;
    return;
  }
}

std::vector<ExpectationRecord> Expectations::audit(const CaseStream& cases) const {
  std::vector<ExpectationRecord> records;
  records.reserve(entries_.size());
  for (const Entry& entry : entries_) {
    records.push_back({entry.line, entry.pattern, entry.kinds, entry.reason});
  }
  if (records.empty()) return records;
  cases([&](const StoredCase& stored) {
    for (const std::size_t i : matching(stored.id, stored.op)) {
      ExpectationRecord& record = records[i];
      ++record.matched;
      if (entries_[i].expects(stored.status)) ++record.failed;
      if (stored.status != Status::passed) continue;
      ++record.passed;
      if (record.passes.size() < most_named_passes) record.passes.push_back(stored.id);
    }
  });
  return records;
}

std::string_view stem_of(std::string_view id) {
  const std::size_t dash = id.find('-');
  const std::size_t slash = id.find('/');
  return slash != std::string_view::npos && dash < slash ? id.substr(0, dash + 1) : "";
}

std::string literal_pattern(std::string_view words) {
  std::string pattern;
  for (const char c : words) {
    if (std::string_view("*?[\\# ").contains(c)) pattern += '\\';
    pattern += static_cast<unsigned char>(c) < ' ' ? '?' : c;
  }
  return pattern;
}

}  // namespace plumb
