#include "fuzz/target.h"

namespace plumb::fuzz {
namespace {

std::vector<std::string> seeds(const Folder& folder) {
  std::vector<std::string> all = layers_target().seeds(folder);
  all.append_range(ids_target().seeds(folder));
  return all;
}

bool run(std::string_view input, const Folder& folder) {
  return (input.contains('<') ? layers_target() : ids_target()).run(input, folder);
}

}  // namespace

Target text_target() { return {"text", seeds, run}; }

}  // namespace plumb::fuzz
