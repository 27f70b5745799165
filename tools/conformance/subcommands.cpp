#include "tools/conformance/subcommands.h"

#include <algorithm>

namespace plumb {
namespace {

std::vector<Subcommand> make_subcommands() {
  using Command = Arguments::Command;
  const std::string device = "--device --config --plugin --extension --timeout ";
  const std::string narrowing = "--filter --type --suite --level --shard --seed --profile ";
  const std::string sources = "--cases --model --input --dim --extension ";
  const std::string results =
      "--report --junit --html --markdown --expect --update-expect --baseline ";
  return {
      {"devices", Command::devices, "List the devices and their hardware", device,
       "  conformance devices\n"
       "  conformance devices --device GPU\n"
       "  conformance devices --plugin mine.so"},
      {"operators", Command::operators,
       "List the operators, with their families, versions and types", "",
       "  conformance operators | grep Pooling"},
      {"bench", Command::run, "Judge the selected cases, and time those that pass",
       device + narrowing + sources + results +
           "--jobs --instances --check-damage --shrink --resume --list",
       "  conformance bench --device GPU --filter MatMul --type f32 --level smoke\n"
       "  conformance bench --device CPU --against ONNXRUNTIME --filter Softmax --level smoke"},
      {"export", Command::export_cases, "Write the selected cases in ONNX's test-folder layout",
       narrowing + "--model --input --dim --extension --list",
       "  conformance export --filter DeformConv --level smoke --to cases\n"
       "  conformance export --model resnet50.onnx --to layers"},
      {"convert", Command::convert, "Translate between ONNX and OpenVINO's IR", "--extension",
       "  conformance convert model.onnx model.xml --compress\n"
       "  conformance convert cases ir-cases"},
      // To update expectations, it must know which cases exist.
      {"merge", Command::merge, "Join the shards of a run into the one report of --report",
       results + sources,
       "  conformance merge --report whole.json shard-*.json --html whole.html\n"
       "  conformance merge --report /dev/null run.json --expect known.txt --update-expect"},
      {"diff", Command::diff, "Show what changed between two reports", "--expect --html --markdown",
       "  conformance diff yesterday.json today.json\n"
       "  conformance diff yesterday.json today.json --list"},
      {"dashboard", Command::dashboard, "Build a site from many nights' reports", "",
       "  conformance dashboard nights --to site"},
      {"selftest", Command::selftest, "Check that planted faults fail and right kernels pass",
       narrowing + "--cases --jobs --timeout --list",
       "  conformance selftest --list\n"
       "  conformance selftest --only K07,softplus-overflows"},
      {"serve", Command::serve, "Run cases for the GoogleTest adapter",
       device + narrowing + sources + "--expect --check-damage",
       "  echo 0 | conformance serve --device CPU --filter Relu --level smoke"},
  };
}

}  // namespace

bool Subcommand::takes(std::string_view option) const {
  return std::ranges::contains(split(shared_options, ' '), option);
}

const std::vector<Subcommand>& subcommands() {
  static const std::vector<Subcommand> table = make_subcommands();
  return table;
}

std::string_view run_examples() {
  return R"(  conformance --device GPU --filter Convolution
  conformance --device CPU --filter 'Conv,-*auto_pad*' --type f16,bf16
  conformance --device GPU --model resnet50.onnx --input image.npy
  conformance --plugin mine.so --device MINE --cases path/to/onnx/node
  conformance merge --help

Exit status: 0 if something passed and nothing failed; 1 if a case failed,
crashed, timed out or was in error; 2 for bad usage, an unreadable file, a
missing device, or if nothing was judged.)";
}

}  // namespace plumb
