#include "conformance/selection.h"

#include <algorithm>

#include "conformance/cases/build.h"
#include "conformance/cases/folder.h"
#include "conformance/filter.h"
#include "models/error.h"
#include "models/onnx_io.h"

namespace plumb {
namespace fs = std::filesystem;
namespace {

class TypeFilter {
 public:
  explicit TypeFilter(std::span<const std::string> names) {
    for (const std::string& name : names) {
      types_.push_back(type_from_name(lower_case(one_line(name))));
    }
  }

  [[nodiscard]] bool selects(ElementType type) const {
    return types_.empty() || std::ranges::contains(types_, type);
  }

  // A model has the type of its first input.
  [[nodiscard]] bool selects(const fs::path& folder) const try {
    if (types_.empty()) return true;
    const Graph graph = read_model(folder / "model.onnx").graph;
    return !graph.inputs.empty() && selects(graph.inputs.front().type);
  } catch (const Unsupported&) {
    return false;
  }

 private:
  std::vector<ElementType> types_;
};

// An id that a user wrote or edited must be refused here, not blamed on a device later.
void expect_valid(const CaseSpec& spec) try {
  Case test = build_case(spec, 0);
  test.declare_outputs(test.evaluate(reference::profiles().front()));
  check_structure(test.model);
} catch (const Error& error) {
  fail("'{}' is not a valid case: {}", spec.id(), error.what());
}

std::vector<CaseRef> generated_cases(const Selection& selection) {
  Filter filter(selection.filters, {});
  const TypeFilter types(selection.types);
  std::vector<CaseRef> cases;
  const auto offer = [&](const CaseSpec& spec, std::string id) {
    const std::string_view suite = suite_names[spec.is_dynamic() ? 1 : 0];
    if (filter.selects(spec.op, id) && types.selects(spec.type()) &&
        (selection.suites.empty() || std::ranges::contains(selection.suites, suite))) {
      cases.push_back({std::move(id), spec.op});
    }
  };
  for (const Generator& generator : generators()) {
    if (!filter.may_select(std::string(generator.op))) continue;
    Cases sink(generator.op, selection.level, offer);
    generator.generate(sink);
  }
  for (const std::string& id : filter.ids()) {
    if (std::ranges::contains(cases, id, &CaseRef::id)) continue;
    const CaseSpec spec = CaseSpec::parse(id);
    expect_valid(spec);
    offer(spec, id);
  }
  filter.expect_all_matched();
  return cases;
}

std::vector<CaseRef> folder_cases(const Selection& selection) {
  if (!selection.suites.empty()) fail("--suite selects generated cases, which --cases replaces");
  std::vector<CaseRef> cases;
  std::vector<std::string> names;
  for (const fs::path& folder : find_case_folders(selection.cases)) {
    std::vector<std::string> operators = read_operators(folder / "model.onnx");
    if (operators.size() > 1) std::erase(operators, "Constant");
    const fs::path name = folder == selection.cases ? fs::canonical(folder) : folder;
    const CaseRef& found =
        cases.emplace_back(name.filename().string(), join(operators, "+"), folder);
    names.insert(names.end(), {found.id, found.op});
  }
  Filter filter(selection.filters, names);
  const TypeFilter types(selection.types);
  std::erase_if(cases, [&](const CaseRef& ref) {
    return !filter.selects(ref.op, ref.id) || !types.selects(ref.folder);
  });
  filter.expect_all_matched();
  return cases;
}

}  // namespace

Case CaseRef::load(std::uint64_t seed) const {
  return folder.empty() ? build_case(CaseSpec::parse(id), seed) : read_case_folder(folder);
}

std::vector<CaseRef> Selection::resolve() const {
  std::vector<CaseRef> selected = cases.empty() ? generated_cases(*this) : folder_cases(*this);
  if (selected.empty()) fail("no case is left by the filter, the types and the suites together");
  return selected;
}

}  // namespace plumb
