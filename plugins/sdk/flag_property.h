#pragma once

#include "models/error.h"
#include "plugins/sdk/device.h"

namespace plumb::sdk {

// A property that holds "true" or "false".
inline bool flag_property(const OpenOptions& options, const std::string& key, bool otherwise) {
  if (!options.properties.contains(key)) return otherwise;
  const std::string given = options.property(key);
  if (given != "true" && given != "false") fail("{} must be true or false, not '{}'", key, given);
  return given == "true";
}

}  // namespace plumb::sdk
