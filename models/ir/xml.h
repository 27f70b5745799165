#pragma once

#include <filesystem>

#include "models/ir/net.h"
#include "models/output_file.h"

namespace plumb::ir {

// The file of weights is read only if there is a constant.
Net parse_net(std::string_view xml, const std::filesystem::path& weights);

// Returns the XML. Leaves out the layers that nothing uses.
std::string print_net(const Net& net, OutputFile& weights);

// What the names of the elements of a layer's bodies start with.
inline std::vector<std::string> body_prefixes(const Layer& layer) {
  if (layer.is("If")) return {"then_", "else_"};
  if (layer.is("Loop") || layer.is("TensorIterator")) return {""};
  return {};
}

}  // namespace plumb::ir
