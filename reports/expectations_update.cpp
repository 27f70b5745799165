#include "reports/expectations_update.h"

#include <algorithm>
#include <unordered_set>

#include "models/text.h"
#include "models/text_file.h"
#include "reports/patterns.h"

namespace plumb {
namespace {

constexpr std::string_view heading = "# Known failures: PATTERN  KIND  REASON\n";
constexpr std::string_view no_reason = "not yet explained";

// The ids of one stem, and the failures among them that need a new entry.
struct Stem {
  std::vector<std::string> ids;

  // By the entry that used to expect them, or one past the last, and by kind.
  std::map<std::pair<std::size_t, Status>, std::vector<int>> uncovered;
};

class Updater {
 public:
  Updater(const Expectations& old, const CaseStream& cases) : old_(old), cases_(cases) {
    for (const ExpectationRecord& record : old.audit(cases)) {
      // What matches nothing here may belong to another level, folder or model.
      kept_.push_back(record.matched == 0 || (record.failed > 0 && record.passed == 0));
    }
  }

  void gather(const std::function<void(const VisitId&)>& existing) {
    const std::hash<std::string> hash;
    std::unordered_set<std::size_t> ran;
    cases_([&](const StoredCase& stored) {
      ran.insert(hash(stored.id));
      if (is_failure(stored.status)) stems_[std::string(stem_of(stored.id))];
    });
    existing([&](const std::string& id, const std::string& op) {
      if (ran.contains(hash(id))) return;
      for (const std::size_t entry : old_.matching(id, op)) kept_[entry] = true;
      if (Stem* stem = stem_for(id)) stem->ids.push_back(id);
    });
    cases_([&](const StoredCase& stored) { add(stored); });
  }

  [[nodiscard]] ExpectationsUpdate result() const {
    ExpectationsUpdate update;
    const auto& entries = old_.entries();
    std::vector<std::string> replacements(entries.size() + 1);
    for (const auto& [name, stem] : stems_) {
      if (stem.uncovered.empty()) continue;
      const PatternFinder finder(stem.ids);
      for (const auto& [key, places] : stem.uncovered) {
        const auto [entry, status] = key;
        for (const std::string& pattern : finder.cover(places)) {
          replacements[entry] += text("{}  {}  {}\n", pattern, name_of(status),
                                      entry < entries.size() ? entries[entry].reason : no_reason);
          ++update.added;
        }
      }
    }
    if (old_.lines().empty()) update.contents = heading;
    std::size_t entry = 0;
    int number = 0;
    for (const std::string& line : old_.lines()) {
      ++number;
      const bool is_entry = entry < entries.size() && entries[entry].line == number;
      if (is_entry) ++entry;
      if (!is_entry || kept_[entry - 1]) {
        update.contents += line + '\n';
      } else {
        update.contents += replacements[entry - 1];
        update.removed.push_back(line);
      }
    }
    update.contents += replacements.back();
    return update;
  }

 private:
  Stem* stem_for(const std::string& id) {
    const auto found = stems_.find(stem_of(id));
    return found == stems_.end() ? nullptr : &found->second;
  }

  void add(const StoredCase& stored) {
    Stem* stem = stem_for(stored.id);
    if (stem == nullptr) return;
    if (is_failure(stored.status)) {
      std::vector<std::size_t> entries = old_.matching(stored.id, stored.op);
      std::erase_if(entries, [&](auto i) { return !old_.entries()[i].expects(stored.status); });
      // A new pattern is free to overlap with one that stays.
      if (std::ranges::any_of(entries, [&](auto i) -> bool { return kept_[i]; })) return;
      stem->uncovered[{entries.empty() ? kept_.size() : entries.front(), stored.status}].push_back(
          static_cast<int>(stem->ids.size()));
    }
    stem->ids.push_back(stored.id);
  }

  const Expectations& old_;
  const CaseStream& cases_;
  std::vector<bool> kept_;
  std::map<std::string, Stem, std::less<>> stems_;
};

}  // namespace

ExpectationsUpdate update_expectations(const Expectations& old, const CaseStream& cases,
                                       const std::function<void(const VisitId&)>& existing) {
  Updater updater(old, cases);
  updater.gather(existing);
  ExpectationsUpdate update = updater.result();
  // Or the first line's own bytes could be read as a byte-order mark.
  if (update.contents.find_first_of("\xEF\xFE\xFF") == 0)
    update.contents.insert(0, byte_order_mark);
  return update;
}

}  // namespace plumb
