#pragma once

#include <filesystem>

#include "conformance/cases/case.h"
#include "conformance/filter.h"
#include "conformance/generators/generator.h"
#include "reports/report.h"

namespace plumb {

struct Trial;

// Enough to build or read a case when its turn comes.
struct CaseRef {
  std::string id;
  std::string op;
  std::filesystem::path folder;  // Of a case that is read from one.
  std::string suite;
  ElementType type = ElementType::undefined;
  int opset = 0;
  std::int64_t elements = 0;  // A guess at its size, by which shards are balanced.
  std::int64_t position = 0;  // CaseList sets it.

  // For a case that is neither spelled out by its id nor in a folder.
  std::function<Case(std::uint64_t seed)> build;

  // For a case that is no model with data, and reaches its verdict by itself.
  std::function<CaseResult(const Trial&)> run;

  [[nodiscard]] Case load(std::uint64_t seed) const;
};

inline constexpr std::array<std::string_view, 5> suite_names{"single-layer", "fusion", "dynamic",
                                                             "extension", "api"};

// The options that say which cases to run.
struct Selection {
  std::vector<std::string> filters;  // Each holds terms joined by commas.
  std::vector<std::string> types;
  std::vector<std::string> suites;
  Level level = Level::standard;
  std::filesystem::path cases;  // A folder to take the place of the generators.
  Shard shard;

  // More cases, which follow the generated ones. Each source is called once. The filters, types
  // and suites are applied to what it returns, and know its ids and operators.
  std::vector<std::function<std::vector<CaseRef>()>> sources;
  bool sources_only = false;

  // All at once, which suits a small selection only.
  [[nodiscard]] std::vector<CaseRef> resolve() const;
};

// The cases of a selection. Beyond the smoke level, generated ones are made as they are asked for,
// and never held.
class CaseList {
 public:
  // Of all shards together.
  struct Extent {
    std::int64_t count = 0;
    std::uint64_t digest = 0;  // Of the ids, in their order.
  };

  // Throws when a term means nothing, or no case is left.
  explicit CaseList(Selection selection);

  // Visits this shard's cases in order, until `visit` returns false. Several threads may each do
  // so.
  Extent for_each(const std::function<bool(CaseRef)>& visit) const;

 private:
  void list(Filter& filter, const std::function<bool(CaseRef)>& visit) const;
  [[nodiscard]] bool has_wanted_kind(const CaseRef& ref) const;

  Selection selection_;
  std::vector<ElementType> types_;
  std::vector<CaseRef> given_;  // From folders and sources.
  Filter filter_;
  std::vector<const Generator*> generators_;
  std::vector<std::vector<CaseRef>> smoke_cases_;  // Of each generator.
};

}  // namespace plumb
