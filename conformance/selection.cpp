#include "conformance/selection.h"

#include <algorithm>

#include "conformance/cases/build.h"
#include "conformance/cases/folder.h"
#include "conformance/parallel.h"
#include "conformance/sharding.h"
#include "models/error.h"
#include "models/ir/ir.h"
#include "models/onnx_io.h"

namespace plumb {
namespace fs = std::filesystem;
namespace {

// A generator has no other way to be stopped.
struct ListingStopped : std::exception {};

std::vector<ElementType> types_named(std::span<const std::string> names) {
  std::vector<ElementType> types;
  types.reserve(names.size());
  for (const std::string& name : names) types.push_back(type_from_name(lower_case(one_line(name))));
  return types;
}

// A model has the type of its first input.
ElementType type_of_folder(const fs::path& folder) try {
  const Graph graph = read_any_model(model_file(folder)).graph;
  return graph.inputs.empty() ? ElementType::undefined : graph.inputs.front().type;
} catch (const Unsupported&) {
  return ElementType::undefined;
}

std::int64_t elements_in_folder(const fs::path& folder) {
  std::uintmax_t bytes = 0;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file()) bytes += entry.file_size();
  }
  return static_cast<std::int64_t>(bytes / sizeof(float));
}

// An id that a user wrote or edited must be refused here, not blamed on a device later.
void expect_valid(const CaseSpec& spec) try {
  Case test = build_case(spec, 0);
  test.declare_outputs(test.evaluate(reference::profiles().front()));
  check_structure(test.model);
} catch (const Error& error) {
  fail("'{}' is not a valid case: {}", spec.id(), error.what());
}

std::int64_t elements_in_data_sets(const CaseSpec& node, std::size_t data_sets) {
  std::int64_t elements = 0;
  for (const Operand& operand : node.operands) {
    for (std::size_t set = 0; set < data_sets && !operand.shapes.empty(); ++set) {
      elements += element_count(operand.shape(set));
    }
  }
  for (const CaseSpec& next : node.then) elements += elements_in_data_sets(next, data_sets);
  return elements;
}

bool builds_container(const CaseSpec& node) {
  return node.op == "SequenceConstruct" || node.op == "SequenceEmpty" || node.op == "Optional";
}

// A chain belongs to its first node that does more than prepare an operand, or else to its last.
const std::string& subject_of(const CaseSpec& spec) {
  const auto prepares = [](const CaseSpec& node) {
    constexpr std::array views{"Pad", "Slice", "Transpose", "DequantizeLinear"};
    return builds_container(node) || std::ranges::contains(views, node.op);
  };
  if (spec.then.empty() || !prepares(spec)) return spec.op;
  return std::find_if_not(spec.then.begin(), spec.then.end() - 1, prepares)->op;
}

std::string suite_of(const CaseSpec& spec) {
  if (!spec.then.empty() && !builds_container(spec)) return "fusion";
  return spec.is_dynamic() ? "dynamic" : "single-layer";
}

CaseRef generated_ref(const CaseSpec& spec, std::string id) {
  return {.id = std::move(id),
          .op = subject_of(spec),
          .suite = suite_of(spec),
          .type = spec.type(),
          .opset = spec.opset,
          .elements = elements_in_data_sets(spec, spec.fills.size())};
}

void generate(const Generator& generator, Level level, const std::function<void(CaseRef)>& visit) {
  Cases sink(generator.op, level, [&](const CaseSpec& spec, std::string id) {
    visit(generated_ref(spec, std::move(id)));
  });
  generator.generate(sink);
}

std::vector<CaseRef> folder_cases(const Selection& selection) {
  if (!selection.suites.empty()) fail("--suite selects generated cases, which --cases replaces");
  std::vector<CaseRef> cases;
  for (const fs::path& folder : find_case_folders(selection.cases)) {
    std::vector<std::string> operators = read_case_operators(folder);
    if (operators.size() > 1) std::erase(operators, "Constant");
    const fs::path name = folder == selection.cases ? fs::canonical(folder) : folder;
    CaseRef& ref = cases.emplace_back(name.filename().string(), join(operators, "+"), folder);
    if (!selection.types.empty()) ref.type = type_of_folder(folder);
    if (selection.shard.count > 1) ref.elements = elements_in_folder(folder);
  }
  return cases;
}

std::vector<CaseRef> given_cases(const Selection& selection) {
  if (!selection.cases.empty()) return folder_cases(selection);
  std::vector<CaseRef> cases;
  for (const auto& source : selection.sources) cases.append_range(source());
  return cases;
}

std::vector<std::string> names_in(std::span<const CaseRef> cases) {
  std::vector<std::string> names;
  for (const CaseRef& ref : cases) names.insert(names.end(), {ref.id, ref.op});
  return names;
}

bool uses_generators(const Selection& selection) {
  return selection.cases.empty() && !selection.sources_only;
}

}  // namespace

Case CaseRef::load(std::uint64_t seed) const {
  if (build) return build(seed);
  if (run) fail("{} is not a model with data", id);
  return folder.empty() ? build_case(CaseSpec::parse(id), seed) : read_case_folder(folder);
}

std::vector<CaseRef> Selection::resolve() const {
  std::vector<CaseRef> all;
  CaseList(*this).for_each([&](CaseRef ref) {
    all.push_back(std::move(ref));
    return true;
  });
  return all;
}

CaseList::CaseList(Selection selection)
    : selection_(std::move(selection)),
      types_(types_named(selection_.types)),
      given_(given_cases(selection_)),
      filter_(selection_.filters, names_in(given_)) {
  if (uses_generators(selection_)) {
    for (const std::string& id : filter_.ids()) expect_valid(CaseSpec::parse(id));
    for (const Generator& generator : generators()) {
      if (filter_.may_select(generator)) generators_.push_back(&generator);
    }
  }
  // This level is a sample of the next, so listing it takes about as long as running it.
  if (selection_.level == Level::smoke) {
    smoke_cases_.resize(generators_.size());
    in_parallel(generators_.size(), core_count(), [&](std::size_t i) {
      generate(*generators_[i], Level::smoke,
               [&](CaseRef ref) { smoke_cases_[i].push_back(std::move(ref)); });
    });
  }
  // Only as far as it takes to know that every term means something.
  Filter filter = filter_;
  bool any = false;
  list(filter, [&](const CaseRef&) {
    any = true;
    return !filter.all_matched();
  });
  filter.expect_all_matched();
  if (!any) fail("no case is left by the filter, the types and the suites together");
}

CaseList::Extent CaseList::for_each(const std::function<bool(CaseRef)>& visit) const {
  Filter filter = filter_;
  ShardDealer dealer(selection_.shard.count);
  Extent extent;
  list(filter, [&](CaseRef ref) {
    const std::uint64_t hash = Random(stable_hash(ref.id)).bits();
    extent.digest = Random(extent.digest ^ hash).bits();
    ref.position = extent.count++;
    return dealer.deal(hash, ref.elements) != selection_.shard.index || visit(std::move(ref));
  });
  return extent;
}

bool CaseList::has_wanted_kind(const CaseRef& ref) const {
  return (types_.empty() || std::ranges::contains(types_, ref.type)) &&
         (selection_.suites.empty() || std::ranges::contains(selection_.suites, ref.suite));
}

void CaseList::list(Filter& filter, const std::function<bool(CaseRef)>& visit) const try {
  const auto offer = [&](CaseRef ref) {
    if (!filter.selects(ref.op, ref.id) || !has_wanted_kind(ref)) return;
    if (!visit(std::move(ref))) throw ListingStopped();
  };
  if (uses_generators(selection_)) {
    std::vector<std::string> unlisted = filter.ids();
    const auto offer_listed = [&](CaseRef ref) {
      std::erase(unlisted, ref.id);
      offer(std::move(ref));
    };
    for (std::size_t i = 0; i < generators_.size(); ++i) {
      if (smoke_cases_.empty()) {
        generate(*generators_[i], selection_.level, offer_listed);
      } else {
        std::ranges::for_each(smoke_cases_[i], offer_listed);
      }
    }
    while (!unlisted.empty()) {
      const std::string id = unlisted.front();
      std::erase(unlisted, id);
      offer(generated_ref(CaseSpec::parse(id), id));
    }
  }
  for (const CaseRef& ref : given_) offer(ref);
} catch (const ListingStopped&) {
  return;
}

}  // namespace plumb
