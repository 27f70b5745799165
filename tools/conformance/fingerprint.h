#pragma once

#include "tools/conformance/arguments.h"

namespace plumb {

// A digest of each thing that a run reads and its options only name: the program, the devices'
// libraries, the extensions, and the model with its weights and inputs or the cases' folders.
// Throws if one of the run's outputs would replace such a file.
std::map<std::string, std::string> fingerprint(const Arguments& arguments, const CaseList& cases);

}  // namespace plumb
