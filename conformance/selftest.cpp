#include "conformance/selftest.h"

#include <algorithm>
#include <deque>

#include "conformance/judge/compare.h"
#include "conformance/parallel.h"
#include "conformance/runner/trial.h"

namespace plumb {
namespace {

constexpr std::size_t failures_kept = 5;
constexpr Worker::Seconds wait_for_planted_hang{3};

DeviceSettings faulty_device(Properties properties) {
  DeviceSettings settings;
  settings.name = "FAULTY";
  settings.threads = 1;
  settings.properties = std::move(properties);
  return settings;
}

bool touches(const Variant& variant, const CaseRef& ref) {
  const std::vector<std::string_view> own = split(ref.op, '+');
  return std::ranges::any_of(variant.operators, [&](const std::string& op) {
    return std::ranges::contains(own, op) ||
           (ref.suite == "fusion" && ref.id.contains("/then=" + op + "/"));
  });
}

// As ONNX's own runner judges: one run of each data set, against the stored outputs.
bool fails_by_own_tolerance(WorkerPool& workers, const RunOptions& run, const CaseRef& ref) {
  std::vector<std::vector<Tensor>> runs;
  const CaseResult result = Trial{workers, *run.profile, run.seed, &runs}.run(ref);
  if (runs.empty()) return is_failure(result.status);
  const Case test = ref.load(run.seed);
  for (std::size_t set = 0; set < test.data_sets.size(); ++set) {
    if (test.data_sets[set].stored.empty()) continue;
    std::vector<reference::Value> answers;
    for (const Tensor& output : runs[set]) {
      if (output.type() == ElementType::undefined) return true;
      answers.emplace_back(reference::Value::of(output)).verbatim = false;
    }
    const Comparison comparison{.expected = answers,
                                .actual = test.data_sets[set].stored,
                                .relative_slack = test.stored_tolerance.relative,
                                .absolute_slack = test.stored_tolerance.absolute};
    if (!comparison.verdict().passed()) return true;
  }
  return false;
}

void record(Finding& finding, std::uint64_t seed, CaseResult result) {
  finding.totals.add(result.status);
  if (is_failure(result.status) && finding.failures.size() < failures_kept) {
    finding.failures.emplace_back(seed, std::move(result));
  }
}

// The cases that any of the findings touches.
std::vector<CaseRef> cases_for(const std::vector<Finding*>& findings, const Selection& selection) {
  std::vector<CaseRef> cases;
  if (findings.empty()) return cases;
  CaseList(selection).for_each([&](CaseRef ref) {
    const auto wants = [&](const Finding* finding) { return touches(finding->variant, ref); };
    if (std::ranges::any_of(findings, wants)) cases.push_back(std::move(ref));
    return true;
  });
  return cases;
}

Selection generated_at(Level level, Selection selection) {
  selection.level = level;
  selection.cases.clear();
  selection.sources.clear();
  return selection;
}

// A result for each device. They share the case's data and the reference's answer.
std::vector<CaseResult> run_on_all(std::deque<WorkerPool>& devices, const CaseRef& ref,
                                   const reference::Profile& profile, std::uint64_t seed) {
  std::vector<CaseResult> results(devices.size(), {ref.id, ref.op, Status::error});
  try {
    Case test = ref.load(seed);
    const auto truth = test.evaluate(profile);
    test.declare_outputs(truth);
    const Judge judge{test, truth, profile};
    for (std::size_t i = 0; i < devices.size(); ++i) {
      Trial{devices[i], profile, seed}.examine(test, truth, std::bind_front(&Judge::decide, judge),
                                               results[i]);
    }
  } catch (const Error& error) {
    std::ranges::fill(results,
                      CaseResult{.id = ref.id, .status = Status::error, .reason = error.what()});
  }
  return results;
}

class Examination {
 public:
  explicit Examination(const RunOptions& run) : run_(run) {}

  // Each finding gets a process of its own, which meets its cases in the order of the list.
  void for_each(const std::vector<Finding*>& findings, const Selection& selection,
                const std::function<void(Finding&, WorkerPool&, const CaseRef&)>& visit) const {
    const std::vector<CaseRef> cases = cases_for(findings, selection);
    in_parallel(findings.size(), run_.jobs, [&](std::size_t i) {
      const Variant& variant = findings[i]->variant;
      WorkerPool workers(faulty_device({{variant.property, variant.name}}),
                         variant.name.ends_with("-hangs") ? wait_for_planted_hang : run_.timeout,
                         1);
      for (const CaseRef& ref : cases) {
        if (touches(variant, ref)) visit(*findings[i], workers, ref);
      }
    });
  }

  void try_faults(const std::vector<Finding*>& faults, const Selection& selection) const {
    for (Finding* fault : faults) *fault = {fault->variant, selection.level};
    for_each(faults, selection, [&](Finding& fault, WorkerPool& workers, const CaseRef& ref) {
      // One hang is proof enough.
      if (fault.totals.of(Status::timed_out) > 0) return;
      record(fault, run_.seed, Trial{workers, *run_.profile, run_.seed}.run(ref));
    });
  }

  // All modes have kernels for the same operators, and keep nothing from case to case.
  void try_modes(const std::vector<Finding*>& modes, const Selection& selection, int seeds) const {
    std::deque<WorkerPool> devices;
    for (Finding* mode : modes) {
      mode->level = selection.level;
      devices.emplace_back(faulty_device({{mode->variant.property, mode->variant.name}}),
                           run_.timeout, run_.jobs);
    }
    const std::vector<CaseRef> cases = cases_for(modes, selection);
    std::mutex mutex;
    in_parallel(cases.size() * seeds, run_.jobs, [&](std::size_t i) {
      const std::uint64_t seed = run_.seed + i / cases.size();
      auto results = run_on_all(devices, cases[i % cases.size()], *run_.profile, seed);
      const std::scoped_lock lock(mutex);
      for (std::size_t k = 0; k < modes.size(); ++k) record(*modes[k], seed, std::move(results[k]));
    });
  }

  // A test counts only if the device passes it without the fault.
  void try_node_tests(const std::vector<Finding*>& findings, const Selection& selection) const {
    WorkerPool sound(faulty_device({}), run_.timeout, 1);
    for_each(findings, {.cases = selection.cases},
             [&](Finding& finding, WorkerPool& workers, const CaseRef& ref) {
               if (fails_by_own_tolerance(workers, run_, ref) &&
                   !fails_by_own_tolerance(sound, run_, ref)) {
                 ++finding.node_tests;
               }
             });
  }

 private:
  const RunOptions& run_;
};

}  // namespace

std::vector<Variant> faulty_variants(const RunOptions& run, std::span<const std::string> only) {
  const Worker device(faulty_device({{"CATALOG", "YES"}}), run.timeout);
  std::vector<Variant> variants;
  std::vector<std::string> known;
  for (const auto& [key, value] : device.description()) {
    const std::vector<std::string_view> setting = split(key, '=');
    const std::vector<std::string_view> fields = split(value, '|');
    if (setting.size() != 2 || fields.size() != 3) continue;
    const std::vector<std::string_view> operators = split(fields[1], ',');
    Variant variant{std::string(setting[0]),
                    std::string(setting[1]),
                    std::string(fields[0]),
                    {operators.begin(), operators.end()},
                    std::string(fields[2])};
    const std::array names{variant.name, lower_case(variant.kind), lower_case(setting[0]) + "s"};
    known.append_range(names);
    const auto names_it = [&](const std::string& word) {
      return std::ranges::contains(names, lower_case(word));
    };
    if (only.empty() || std::ranges::any_of(only, names_it)) variants.push_back(std::move(variant));
  }
  for (const std::string& word : only) {
    if (std::ranges::contains(known, lower_case(word))) continue;
    fail("no fault, kind or mode is called '{}'{}", word, suggestion(word, known));
  }
  std::ranges::stable_sort(variants, {}, &Variant::kind);
  return variants;
}

std::vector<Finding> selftest(const SelftestOptions& options, const Selection& selection,
                              const RunOptions& run) {
  std::vector<Finding> findings;
  for (Variant& variant : faulty_variants(run, options.only))
    findings.push_back({std::move(variant)});
  std::vector<Finding*> faults;
  std::vector<Finding*> modes;
  for (Finding& finding : findings)
    (finding.variant.is_fault() ? faults : modes).push_back(&finding);

  // Before the long part, since a wrong folder is bad usage.
  if (!selection.cases.empty()) const CaseList checked({.cases = selection.cases});
  const Examination examination(run);
  std::vector<Finding*> missed = faults;
  for (const Level level : {Level::smoke, Level::standard, Level::nightly}) {
    if (level > selection.level) break;
    examination.try_faults(missed, generated_at(level, selection));
    std::erase_if(missed, [](const Finding* finding) { return finding->caught() > 0; });
  }
  if (!selection.cases.empty()) examination.try_node_tests(faults, selection);
  examination.try_modes(modes, generated_at(options.modes_level, selection), options.seeds);
  return findings;
}

}  // namespace plumb
