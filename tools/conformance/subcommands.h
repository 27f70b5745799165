#pragma once

#include "tools/conformance/arguments.h"

namespace plumb {

struct Subcommand {
  std::string_view name;
  Arguments::Command command;
  std::string_view help;
  std::string shared_options;  // Those of a plain run that apply to it too, parted by spaces.
  std::string_view examples;

  [[nodiscard]] bool takes(std::string_view option) const;
};

const std::vector<Subcommand>& subcommands();

// The end of --help for a plain run.
std::string_view run_examples();

}  // namespace plumb
