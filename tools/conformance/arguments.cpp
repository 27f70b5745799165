#include "tools/conformance/arguments.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>

#include "tools/conformance/completion.h"
#include "tools/conformance/raw_options.h"
#include "tools/conformance/subcommands.h"

namespace plumb {
namespace {

CLI::Validator one_of(std::span<const std::string_view> names) {
  return CLI::IsMember(std::vector<std::string>(names.begin(), names.end()), CLI::ignore_case);
}

// An unset shell variable must not quietly turn into the default.
CLI::Validator not_empty() {
  return {[](const std::string& value) { return value.empty() ? "the value is empty" : ""; }, ""};
}

void add_selection_options(CLI::App& app, Arguments& arguments, RawOptions& raw) {
  Selection& selection = arguments.selection;
  const auto list = [&](const char* name, std::vector<std::string>& values, const char* help) {
    return app.add_option(name, values, help)->allow_extra_args(false);
  };
  list("--filter", selection.filters,
       "Families, operators, case ids or globs over ids. Commas join, and a leading - excludes");
  list("--type", selection.types, "Only these element types, such as f32,f16")->delimiter(',');
  list("--suite", selection.suites, "Only these suites")
      ->delimiter(',')
      ->transform(one_of(suite_names));
  app.add_option("--level", raw.level, "How many cases")
      ->transform(one_of(level_names))
      ->capture_default_str();
  app.add_option("--cases", selection.cases,
                 "A folder of ONNX test cases, in place of generated ones")
      ->check(not_empty());
  app.add_option("--model", arguments.model.file,
                 "An .onnx or IR .xml model, judged node by node and as a whole")
      ->check(not_empty())
      ->excludes("--cases");
  list("--input", arguments.model.inputs.files, "An input of the model: NAME=FILE, .npy or .pb")
      ->needs("--model");
  list("--dim", arguments.model.inputs.dimensions,
       "A dimension of its drawn inputs: batch=8, or image=1x3x64x64")
      ->needs("--model");
  // The limit keeps the seed exact for every reader of JSON.
  app.add_option("--seed", arguments.run.seed, "Changes the data, not the cases")
      ->check(CLI::Range(std::int64_t{0}, std::int64_t{1} << 53).description(""))
      ->capture_default_str();
  app.add_option("--shard", raw.shard, "Only part I of N, as I/N, counting from 1");
  app.add_flag("--list", raw.list, "Print the ids of the selected cases, and run none");
}

void add_run_options(CLI::App& app, Arguments& arguments, RawOptions& raw) {
  RunOptions& run = arguments.run;
  app.add_option("--device", run.device.name,
                 "REFERENCE, CPU, GPU, GPU.1, MULTI:CPU,GPU, HETERO:GPU,CPU, or a plugin's name");
  app.add_option("--config", raw.config, "A property of the device, as KEY=VALUE")
      ->allow_extra_args(false);
  app.add_option("--plugin", run.device.plugins, "A device library to load")
      ->allow_extra_args(false);
  app.add_option("--extension", run.device.extensions,
                 "An operator library, or a file of ONNX functions")
      ->allow_extra_args(false)
      ->check(not_empty());
  app.add_option("--profile", raw.profile,
                 "What the device may do: default, tf32, f16-accumulate, winograd or fast-math");
  app.add_option("--jobs", run.jobs, "Cases at a time; by default one for each core")
      ->check(CLI::Range(1, 1024));
  app.add_option("--instances", run.instances, "Spread over GPU.0, GPU.1...: 0,1 or all")
      ->delimiter(',')
      ->allow_extra_args(false);
  app.add_option("--timeout", raw.timeout, "Seconds that the device may take for one case")
      ->check(CLI::PositiveNumber)
      ->capture_default_str();
  app.add_flag("--check-damage", run.device.checks_damage,
               "Run each case twice on a checked heap, to find those that spoil their process");
  app.add_option("--shrink", raw.shrink,
                 "Seconds to spend on shrinking failures; 0 also writes no reproducers")
      ->check(CLI::NonNegativeNumber.description(""))
      ->capture_default_str();
  app.add_option("--report", arguments.report,
                 "The JSON report; by default a new file in plumbline-reports/")
      ->check(not_empty());
  app.add_flag("--resume", arguments.resume, "Keep the cases that the report's last run finished")
      ->needs("--report");
}

void add_result_options(CLI::App& app, Arguments& arguments) {
  const auto file = [&](const char* name, std::filesystem::path& path, const char* help) {
    app.add_option(name, path, help)->check(not_empty());
  };
  file("--junit", arguments.junit, "Also write JUnit XML");
  file("--html", arguments.html, "Also write a self-contained page");
  file("--markdown", arguments.markdown, "Also write a summary for a pull request or a job");
  file("--expect", arguments.expect, "Known failures, which do not fail the run");
  app.add_flag("--update-expect", arguments.update_expect, "Rewrite that file from this run")
      ->needs("--expect");
  file("--baseline", arguments.baseline, "An earlier report; only regressions fail the run");
}

void add_file_operands(CLI::App& app, Arguments& arguments) {
  app.get_subcommand("export")
      ->add_option("--to", arguments.export_folder, "The folder")
      ->required()
      ->check(not_empty());
  CLI::App* converter = app.get_subcommand("convert");
  converter->add_option("IN", arguments.conversion.from, "An .onnx or .xml file, or test folders")
      ->required();
  converter->add_option("OUT", arguments.conversion.to, "An .xml or .onnx file, or a folder")
      ->required()
      ->check(not_empty());
  converter->add_flag("--compress", arguments.conversion.compress, "Store f32 weights as f16");
  app.get_subcommand("merge")
      ->add_option("IN", arguments.reports, "The shards' reports")
      ->required();
  CLI::App* diff = app.get_subcommand("diff");
  diff->add_option("REPORTS", arguments.reports, "The old one and the new one")
      ->required()
      ->expected(2);
  diff->add_flag("--list", arguments.list_changes, "Print every change and its id, one a line");
  CLI::App* dashboard = app.get_subcommand("dashboard");
  dashboard->add_option("DIR", arguments.reports, "The folder of reports")->required()->expected(1);
  dashboard->add_option("--to", arguments.site, "Its folder; by default DIR/dashboard")
      ->check(not_empty());
}

void add_selftest_options(CLI::App& selftest, SelftestOptions& options, RawOptions& raw) {
  selftest.add_option("--only", options.only, "Faults, modes or kinds; or 'faults' or 'modes'")
      ->delimiter(',')
      ->allow_extra_args(false);
  selftest.add_option("--modes-level", raw.modes_level, "The cases that the right modes run")
      ->transform(one_of(level_names))
      ->capture_default_str();
  selftest.add_option("--seeds", options.seeds, "How many seeds the right modes run")
      ->check(CLI::Range(1, 1000));
}

void add_bench_options(CLI::App& bench, RunOptions& run, RawOptions& raw) {
  bench.add_option("--time", raw.time, "Seconds for which each case is repeated")
      ->check(CLI::PositiveNumber.description(""))
      ->capture_default_str();
  bench.add_option("--against", run.against.name, "A second device, to give ratios")
      ->check(not_empty());
  bench.add_option("--against-config", raw.against_config, "A property of that one, as KEY=VALUE")
      ->allow_extra_args(false)
      ->needs("--against");
}

// The options of a plain run may stand on either side of a subcommand that takes them.
void declare(CLI::App& app, Arguments& arguments, RawOptions& raw) {
  app.set_version_flag("--version", PLUMB_VERSION, "Print the version and exit");
  app.require_subcommand(0, 1)->fallthrough();
  add_run_options(app, arguments, raw);
  add_selection_options(app, arguments, raw);
  add_result_options(app, arguments);
  for (const Subcommand& subcommand : subcommands()) {
    app.add_subcommand(std::string(subcommand.name), std::string(subcommand.help));
  }
  add_file_operands(app, arguments);
  add_selftest_options(*app.get_subcommand("selftest"), arguments.selftest, raw);
  add_bench_options(*app.get_subcommand("bench"), arguments.run, raw);
}

const Subcommand* find_subcommand(std::string_view name) {
  const auto found = std::ranges::find(subcommands(), name, &Subcommand::name);
  return found == subcommands().end() ? nullptr : &*found;
}

std::vector<const CLI::Option*> shared_options(const CLI::App& app, const Subcommand& subcommand) {
  return app.get_options(
      [&](const CLI::Option* option) { return subcommand.takes(option->get_name()); });
}

// Or each subcommand would list all options of a plain run as its own.
void separate_subcommands(CLI::App& app) {
  for (CLI::App* subcommand : app.get_subcommands({})) subcommand->fallthrough(false);
}

// CLI11 would rewrap the examples.
void finish_help(const CLI::App& app, const Subcommand* subcommand) {
  if (subcommand != nullptr && !subcommand->shared_options.empty()) {
    std::cout << CLI::Formatter().make_group("AS IN A PLAIN RUN", false,
                                             shared_options(app, *subcommand));
  }
  std::cout << "\nEXAMPLES:\n"
            << (subcommand == nullptr ? run_examples() : subcommand->examples) << '\n';
}

std::vector<OptionSummary> summaries(const CLI::App& app, const Subcommand* subcommand) {
  std::vector<const CLI::Option*> options = app.get_options();
  if (subcommand != nullptr) {
    options = std::as_const(*app.get_subcommand(std::string(subcommand->name))).get_options();
    options.append_range(shared_options(app, *subcommand));
  }
  std::vector<OptionSummary> result;
  for (const CLI::Option* option : options) {
    if (option->get_positional()) continue;
    result.emplace_back(option->get_name(), option->get_description(),
                        option->get_expected_min() > 0);
  }
  return result;
}

void complete(const CLI::App& app, const std::vector<std::string>& words) {
  const Subcommand* subcommand = find_subcommand(subcommand_among(words, summaries(app, nullptr)));
  std::cout << completions(words, summaries(app, subcommand), subcommand != nullptr);
}

void refuse_foreign_options(const CLI::App& app, const Subcommand& subcommand) {
  for (const CLI::Option* option : app.get_options()) {
    if (option->count() == 0 || subcommand.takes(option->get_name())) continue;
    fail("{0} takes no {1}; 'conformance {0} --help' lists its options", subcommand.name,
         option->get_name());
  }
}

}  // namespace

Arguments parse_arguments(int argc, const char* const* argv) {
  using Command = Arguments::Command;
  Arguments arguments;
  RawOptions raw;
  CLI::App app("Checks a neural-network runtime's operators against a reference.", "conformance");
  declare(app, arguments, raw);
  if (argc > 1 && argv[1] == complete_command) {
    separate_subcommands(app);
    complete(app, {argv + 2, argv + argc});
    return {.command = Command::none};
  }
  const auto chosen = [&] {
    const auto parsed = app.get_subcommands();
    return parsed.empty() ? nullptr : find_subcommand(parsed.front()->get_name());
  };
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    separate_subcommands(app);
    app.exit(request);
    if (request.get_name() == "CallForHelp") finish_help(app, chosen());
    return {.command = Command::none};
  }
  if (const Subcommand* subcommand = chosen()) {
    refuse_foreign_options(app, *subcommand);
    arguments.command = subcommand->command;
  }
  raw.apply(arguments);
  if (app.got_subcommand("bench")) raw.apply_bench(app.count("--jobs") > 0, arguments.run);
  if (raw.list) {
    arguments.command =
        arguments.command == Command::selftest ? Command::list_variants : Command::list;
  }
  if (arguments.command == Command::run && arguments.run.device.name.empty()) {
    fail("choose a device with --device; 'conformance devices' lists them");
  }
  return arguments;
}

}  // namespace plumb
