#pragma once

#include "tools/conformance/arguments.h"
#include "tools/conformance/levels.h"

namespace plumb {

// The options that need more than CLI11's own conversion.
struct RawOptions {
  std::string level{name_of(Level::standard)};
  std::string modes_level{name_of(Level::smoke)};
  std::string profile{reference::profiles().front().name};
  std::vector<std::string> config;
  std::vector<std::string> against_config;
  double time = 0.01;
  double timeout = RunOptions().timeout.count();
  std::string shard = "1/1";
  double shrink = RunOptions().shrink_budget.count();
  bool list = false;

  // Also loads the extensions. Both throw on bad usage.
  void apply(Arguments& arguments) const;
  void apply_bench(bool jobs_given, RunOptions& run) const;
};

}  // namespace plumb
