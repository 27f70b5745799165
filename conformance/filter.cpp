#include "conformance/filter.h"

#include <fnmatch.h>
#include <strings.h>
#include <functional>

#include <algorithm>

#include "conformance/generators/generator.h"
#include "models/error.h"
#include "models/ir/names.h"
#include "models/schema.h"

namespace plumb {
namespace {

bool same_name(const std::string& a, const std::string& b) {
  return strcasecmp(a.c_str(), b.c_str()) == 0;
}

std::vector<std::string> names_of(const std::string& op) {
  std::vector<std::string> names{op};
  if (const Generator* generator = find_generator(op)) {
    names.emplace_back(generator->family);
    if (op.contains('.')) names.push_back(split_full_op(op).second);
    for (const auto name : split(generator->ir_names, ',')) names.emplace_back(name);
    names.append_range(ir_types(op));
  }
  return names;
}

void expect_known(const std::string& name, std::span<const std::string> other_names) {
  std::vector<std::string> known(other_names.begin(), other_names.end());
  for (const Generator& generator : generators()) {
    if (!generator.family.empty()) known.append_range(names_of(std::string(generator.op)));
  }
  if (std::ranges::none_of(known, std::bind_front(same_name, name))) {
    fail("no family, operator or case is called '{}'{}", name, suggestion(name, known));
  }
}

}  // namespace

Filter::Filter(std::span<const std::string> arguments, std::span<const std::string> other_names) {
  for (const std::string& argument : arguments) {
    const std::size_t before = terms_.size();
    // A folder's name may hold anything, commas too.
    if (std::ranges::contains(other_names, argument)) {
      terms_.push_back({argument, Term::Kind::name, false});
      continue;
    }
    for (const auto part : split(argument, ',')) {
      std::string pattern = one_line(part);
      if (pattern.empty()) continue;
      const bool excludes = pattern.starts_with('-');
      if (excludes) pattern.erase(0, 1);
      const auto kind = std::ranges::contains(other_names, pattern)         ? Term::Kind::name
                        : pattern.find_first_of("*?[") != std::string::npos ? Term::Kind::glob
                        : pattern.contains('/')                             ? Term::Kind::id
                                                                            : Term::Kind::name;
      if (kind == Term::Kind::name) expect_known(pattern, other_names);
      if (kind == Term::Kind::id) pattern = CaseSpec::parse(pattern).id();
      terms_.push_back({pattern, kind, excludes});
    }
    if (terms_.size() == before) fail("the filter is empty: give a family, an operator or a glob");
  }
  only_excludes_ = std::ranges::all_of(terms_, &Term::excludes);
}

bool Filter::Term::matches(std::span<const std::string> names, const std::string& id) const {
  if (kind == Kind::glob) return fnmatch(pattern.c_str(), id.c_str(), FNM_CASEFOLD) == 0;
  if (kind == Kind::id) return pattern == id;
  return same_name(pattern, id) ||
         std::ranges::any_of(names, std::bind_front(same_name, std::cref(pattern)));
}

bool Filter::may_select(const Generator& generator) const {
  const std::vector<std::string> names = names_of(std::string(generator.op));
  return only_excludes_ || std::ranges::any_of(terms_, [&](const Term& term) {
           return !term.excludes && (term.kind == Term::Kind::glob || term.matches(names, "") ||
                                     (term.kind == Term::Kind::name && generator.family.empty()));
         });
}

bool Filter::selects(const std::string& op, const std::string& id) {
  if (names_.empty() || names_.front() != op) names_ = names_of(op);
  bool included = only_excludes_;
  bool excluded = false;
  for (Term& term : terms_) {
    if (!term.matches(names_, id)) continue;
    term.matched = true;
    (term.excludes ? excluded : included) = true;
  }
  return included && !excluded;
}

std::vector<std::string> Filter::ids() const {
  std::vector<std::string> ids;
  for (const Term& term : terms_) {
    if (term.kind == Term::Kind::id && !term.excludes) ids.push_back(term.pattern);
  }
  return ids;
}

bool Filter::all_matched() const {
  return std::ranges::all_of(terms_,
                             [](const Term& term) { return term.excludes || term.matched; });
}

void Filter::expect_all_matched() const {
  for (const Term& term : terms_) {
    if (!term.excludes && !term.matched) fail("no case matches the filter '{}'", term.pattern);
  }
}

}  // namespace plumb
