#pragma once

// The build tree and an installed one both have lib/ beside the program's folder.

#include "models/files.h"

namespace plumb {

inline std::filesystem::path library_folder() {
  return path_of_this_binary().parent_path().parent_path() / "lib";
}

// Of the devices that ship.
inline std::filesystem::path device_folder() { return library_folder() / "plumbline"; }

}  // namespace plumb
